// The top of the page of `run --runtime all`: the runtimes in order, and the blocks where each is fastest.

import { bar, card, el, warningList } from "./dom.js";
import { bytes, change, changeRange, digits, duration, over, plural } from "./format.js";
import { table } from "./table.js";

/** @type {(point: Profile) => string} */
const runtimeOf = (point) => point.varied?.runtime ?? "";

/**
 * The largest relative error of a runtime's outputs. It is infinite if one differs in a way that has no measure.
 * @type {(point: Profile) => Maybe}
 */
const outputErrorOf = ({ outputs = [] }) =>
  outputs.length > 0 ? Math.max(...outputs.map((output) => output.relative_error ?? Infinity)) : undefined;

/** @type {(result: Sweep, ranking: Ranking, buttons: Map<Profile, HTMLElement>) => Child} */
const standingsCard = ({ sweep: points, warnings }, ranking, buttons) => {
  const longest = Math.max(...points.map((point) => point.latency?.median_ns ?? 0));
  const isRanked = ranking.fastest.length > 0;
  const isReference = (/** @type {Profile} */ point) => isRanked && runtimeOf(point) === ranking.reference;
  const method =
    `Timed in ${plural(ranking.pairs, "pair")} of processes. Outputs are compared with those of ${ranking.reference}` +
    `${ranking.made_up_inputs ? ", on made-up inputs" : ""}. `;
  return card(
    "ranking",
    "Ranking",
    `${isRanked ? method : ""}Choose a runtime to see its profile below.`,
    el("p", "conclusion", ranking.conclusion),
    table(points, [
      { title: "Runtime", style: "name", value: runtimeOf, show: (_, point) => buttons.get(point) },
      { title: "Rank", value: (point) => point.rank },
      {
        title: "Median",
        value: (point) => point.latency?.median_ns,
        show: (ns) => el("span", "share long", bar(over(ns, longest), "--accent"), duration(ns)),
      },
      {
        title: "Time",
        value: (point) => point.ratio,
        show: (ratio, point) => (point === points[0] ? "–" : change(ratio)),
      },
      {
        title: "95% interval",
        value: (point) => point.interval?.[0],
        show: (_, point) => (point === points[0] ? "–" : changeRange(point.interval)),
      },
      { title: "Load", value: (point) => point.latency?.load_ns, show: duration },
      { title: "Memory", value: (point) => point.memory?.peak_bytes, show: bytes },
      {
        title: "Outputs differ by",
        value: (point) => (isReference(point) ? 0 : outputErrorOf(point)),
        show: (error, point) => (isReference(point) ? "–" : error === Infinity ? "?" : `${digits(100 * error)}%`),
      },
    ]),
    warningList(warnings),
  );
};

/** @type {(points: Profile[], ranking: Ranking) => Child} */
const winsCard = (points, { blocks }) =>
  blocks.length > 0 &&
  card(
    "wins",
    "Where each wins",
    "Times are for one run, and cover all repeats. Only blocks in which one runtime clearly leads are listed.",
    table(blocks, [
      { title: "Block", style: "name", value: (block) => block.path },
      { title: "Fastest", style: "words", value: (block) => block.fastest },
      ...points.map(runtimeOf).map((runtime) => ({
        title: runtime,
        value: (/** @type {BlockTimes} */ block) => block.times_ns[runtime],
        show: (/** @type {number} */ ns, /** @type {BlockTimes} */ block) =>
          block.fastest === runtime ? el("b", "good", duration(ns)) : duration(ns),
      })),
    ]),
  );

/** @type {(result: Sweep, ranking: Ranking, buttons: Map<Profile, HTMLElement>) => Child[]} */
export const rankingCards = (result, ranking, buttons) => [
  standingsCard(result, ranking, buttons),
  winsCard(result.sweep, ranking),
];
