// The page of a sweep: how its runs scale or its runtimes rank, and the profile of the one that is chosen.

import { useWorkloads } from "./colours.js";
import { bar, button, card, el, heading } from "./dom.js";
import { bytes, duration, modelWords, over, percent, rate, settingWords } from "./format.js";
import { profileViews } from "./profile.js";
import { rankingCards } from "./ranking.js";
import { table } from "./table.js";

/** @type {(point: Profile) => string} */
const nameOfPoint = (point) => settingWords(point.varied).join(" ");

/** @type {(points: Profile[], buttons: Map<Profile, HTMLElement>) => Child} */
const scalingCard = (points, buttons) => {
  const median = (/** @type {Profile | undefined} */ point) => point?.latency?.median_ns;
  const ofThreads = points[0]?.varied?.threads !== undefined;
  const others = (/** @type {Profile} */ point) => JSON.stringify({ ...point.varied, threads: "" });
  const baseOf = (/** @type {Profile} */ point) => points.find((other) => others(other) === others(point));
  const gain = (/** @type {Profile} */ point) => (ofThreads ? over(median(baseOf(point)), median(point)) : undefined);
  const longest = Math.max(...points.map((point) => median(point) ?? 0));
  const times = (/** @type {number} */ ratio) => `×${ratio.toFixed(2)}`;
  return card(
    "scaling",
    "Scaling",
    "Choose a run to see its profile below.",
    table(points, [
      { title: "Run", style: "name", value: nameOfPoint, show: (_, point) => buttons.get(point) },
      {
        title: "Median",
        value: median,
        show: (ns) => el("span", "share long", bar(over(ns, longest), "--accent"), duration(ns)),
      },
      { title: "Speed-up", value: gain, show: times },
      {
        title: "Efficiency",
        value: (point) => over(gain(point), over(point.model?.threads, baseOf(point)?.model?.threads)),
        show: percent,
      },
      { title: "Time", value: (point) => (ofThreads ? null : over(median(point), median(points[0]))), show: times },
      { title: "p90", value: (point) => point.latency?.p90_ns, show: duration },
      { title: "CPU", value: (point) => point.latency?.cpu_ns, show: duration },
      { title: "Memory", value: (point) => point.memory?.peak_bytes, show: bytes },
      {
        title: "Speed",
        value: (point) => over(point.macs_per_run, median(point)),
        show: (macs) => rate(macs * 1e9, "MAC"),
      },
    ]),
  );
};

/** @type {(result: Sweep) => Child[]} */
export const sweepViews = (result) => {
  const { sweep: points, ranking } = result;
  const nameOf = (/** @type {Profile} */ point) => (ranking && point.varied?.runtime) || nameOfPoint(point);
  const chosen = el("div", { id: "chosen", class: "views" });
  const buttons = new Map(points.map((point) => [point, button(nameOf(point), () => choose(point))]));
  /** @param {Profile} point */
  const choose = (point) => {
    buttons.forEach((node, own) => node.setAttribute("aria-pressed", String(own === point)));
    useWorkloads(point.workloads);
    chosen.replaceChildren(el("h2", "point", nameOf(point)));
    for (const view of profileViews(point)) if (view) chosen.append(view);
  };
  if (points.length > 0) choose(points[0]);

  const shared = modelWords(points[0]?.model).filter((word) =>
    points.every((point) => modelWords(point.model).includes(word)),
  );
  return [
    heading(points[0]?.model?.name?.split("/").pop() ?? "Sweep", [...shared, points[0]?.machine?.processor]),
    ...(ranking ? rankingCards(result, ranking, buttons) : [scalingCard(points, buttons)]),
    chosen,
  ];
};
