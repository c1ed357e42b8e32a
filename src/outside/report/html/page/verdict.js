// What `compare` and `tune` both show: a verdict with its interval, and two sides' figures.

import { card, el } from "./dom.js";
import { bytes, change, changeRange, duration, known, over, percent } from "./format.js";

/** @type {(judged: Judged, margin: number) => Child} */
const intervalPlot = ({ ratio, interval }, margin) => {
  if (!known(ratio) || ratio <= 0) return false;
  const [low, high] = interval ?? [ratio, ratio];
  // The scale is logarithmic, so that half the time and twice the time are equally far from the middle.
  const log = (/** @type {number} */ value) => Math.log(Math.max(value, 1e-3));
  const reach = 1.3 * Math.max(...[low, high, 1 + 2 * margin, 1.005].map((value) => Math.abs(log(value))));
  const x = (/** @type {number} */ value) => 50 + (50 * log(value)) / reach;
  /** @type {(name: string, from: number, to: number, text?: string) => HTMLElement} */
  const piece = (name, from, to, text) =>
    el("span", { class: name, style: `left: ${x(from)}%; width: ${x(to) - x(from)}%` }, text);
  return el(
    "figure",
    "interval",
    el(
      "div",
      { "aria-hidden": "true" },
      piece("margin", 1 - margin, 1 + margin),
      piece("zero", 1, 1),
      interval && piece("whisker", low, high),
      piece("estimate", ratio, ratio),
      piece("figure", ratio, ratio, change(ratio)),
    ),
    el(
      "p",
      { "aria-hidden": "true" },
      el("span", "", "← faster"),
      el("span", "", margin > 0 ? `same, ±${percent(margin)}` : "same"),
      el("span", "", "slower →"),
    ),
    el(
      "figcaption",
      "",
      interval ? `95% interval: ${changeRange(interval)}` : "There are too few samples for an interval.",
    ),
  );
};

/** @type {(word: string, sentence: Child, judged: Judged, margin: number, ...notes: Child[]) => HTMLElement} */
export const verdictCard = (word, sentence, judged, margin, ...notes) =>
  el(
    "section",
    { id: "verdict", class: `card verdict ${judged.verdict ?? ""}`, tabindex: -1 },
    el("div", "", el("h2", "", word), el("strong", "", sentence), ...notes.map((note) => note && el("p", "", note))),
    intervalPlot(judged, margin),
  );

/** @type {(names: [string, string], a: Side, b: Side) => Child} */
export const sidesCard = (names, a, b) => {
  /** @type {[string, (side: Side) => Maybe, (value: Maybe) => string][]} */
  const figures = [
    ["Median", (side) => side.latency?.median_ns, duration],
    ["Mean", (side) => side.latency?.mean_ns, duration],
    ["p90", (side) => side.latency?.p90_ns, duration],
    ["p99", (side) => side.latency?.p99_ns, duration],
    ["CPU time", (side) => side.latency?.cpu_ns, duration],
    ["Load", (side) => side.latency?.load_ns, duration],
    ["Memory", (side) => side.peak_bytes, bytes],
  ];
  const rows = figures
    .filter(([, value]) => known(value(a)) || known(value(b)))
    .map(([title, value, show]) =>
      el(
        "tr",
        "",
        el("td", "words", title),
        el("td", "", show(value(a))),
        el("td", "", show(value(b))),
        el("td", "", el("b", "", change(over(value(b), value(a))))),
      ),
    );
  return (
    rows.length > 0 &&
    card(
      "sides",
      "Side by side",
      "",
      el(
        "table",
        "plain",
        el(
          "thead",
          "",
          el("tr", "", el("td"), ...[...names, "Change"].map((name) => el("th", { scope: "col" }, name))),
        ),
        el("tbody", "", ...rows),
      ),
    )
  );
};
