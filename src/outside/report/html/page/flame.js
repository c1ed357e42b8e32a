// What --sample found: a flame graph from block to operator to function, and the time outside operators.

import { button, card, el, whenResized } from "./dom.js";
import { commas, duration, over, percent } from "./format.js";
import { table } from "./table.js";

/** @type {(parent: Flame, name: string, ns: number) => Flame} */
const flameChild = (parent, name, ns) => {
  const child = parent.children.get(name) ?? { name, ns: 0, parent, children: new Map() };
  parent.children.set(name, child);
  child.ns += ns;
  return child;
};

/** @type {(code: OutsideCode) => string} */
const outsideName = (code) => (code.function ? `${code.function} (${code.file})` : code.file);

/**
 * An operator's measured time is divided among its functions by their samples.
 * @type {(profile: Profile) => Flame}
 */
const flameOf = ({ ops = [], outside = [] }) => {
  /** @type {Flame} */
  const root = { name: "All", ns: 0, children: new Map() };
  const level = ops.some((row) => row.level === "operator") ? "operator" : "kernel";
  for (const row of ops.filter((one) => one.level === level)) {
    const ns = row.self_ns ?? 0;
    const operator = flameChild(flameChild(root, row.block ?? "(in no block)", ns), row.type ?? row.name ?? "?", ns);
    for (const { name, library, share } of row.code?.functions ?? []) flameChild(operator, name ?? library, share * ns);
    root.ns += ns;
  }
  for (const code of outside) {
    const caller = flameChild(flameChild(root, "(outside operators)", code.time_ns), outsideName(code), code.time_ns);
    if (code.line) flameChild(caller, `line ${code.line}`, code.time_ns);
    root.ns += code.time_ns;
  }
  return root;
};

/** @type {(root: Flame) => HTMLElement} */
const flameView = (root) => {
  const crumbs = el("div", { class: "crumbs", role: "group", "aria-label": "The parts above" });
  const graph = el("div", { class: "icicle", "aria-hidden": "true" });
  let top = root;

  /** @type {(flame: Flame, level: number, left: number) => HTMLElement[]} */
  const cellsUnder = (flame, level, left) =>
    [...flame.children.values()]
      .sort((a, b) => b.ns - a.ns)
      .flatMap((child) => {
        const size = (child.ns / top.ns) * (graph.clientWidth + 2);
        const start = (left += size) - size;
        if (!(size >= 3)) return [];
        const share = percent(child.ns / root.ns);
        // The paths of blocks begin alike, so their ends are shown.
        const name = flame === root ? child.name.replace(/^.+[./](?=[^./]+[./][^./]+$)/, "…") : child.name;
        const label = size > 40 ? [el("span", "", name), el("b", "", share)] : [];
        const cell = el("div", { title: `${child.name}\n${share}` }, ...label);
        cell.style.cssText = `left: ${start}px; width: ${size - 2}px; --level: ${level}`;
        cell.addEventListener("click", () => draw(child.children.size > 0 ? child : flame));
        return [cell, ...cellsUnder(child, level + 1, start)];
      });

  /** @param {Flame} chosen */
  function draw(chosen) {
    top = chosen;
    /** @type {Flame[]} */
    const above = [];
    for (let /** @type {Flame | undefined} */ up = top; up; up = up.parent) above.unshift(up);
    crumbs.replaceChildren(...above.map((flame) => button(flame.name, () => draw(flame))));
    crumbs.lastElementChild?.setAttribute("aria-current", "true");
    graph.style.setProperty("--levels", String(4 - above.length));
    graph.replaceChildren(...cellsUnder(top, 0, 0));
  }

  whenResized(graph, () => draw(top));
  return el("div", "tree", crumbs, graph);
};

/** @type {(shares?: Record<string, number>) => string | undefined} */
const largestShares = (shares = {}) =>
  Object.entries(shares)
    .filter(([name, share]) => name !== "computing" && share >= 0.05)
    .sort((a, b) => b[1] - a[1])
    .map(([name, share]) => `${percent(share)} ${name.replace("_", " ")}`)
    .join(", ");

/** @type {(profile: Profile, layers: Layer[]) => Child} */
export const codeCard = (profile, layers) => {
  const sampled = layers.filter((layer) => layer.code);
  return (
    profile.sampling &&
    card(
      "code",
      "Code",
      "From block to operator to function. Click a part to zoom in.",
      flameView(flameOf(profile)),
      sampled.length > 0 &&
        table(
          sampled,
          [
            { title: "Layer", style: "name", value: (layer) => layer.title },
            { title: "Samples", value: (layer) => layer.code?.samples, show: commas },
            { title: "Instructions", style: "words", value: (layer) => largestShares(layer.code?.instructions) },
            { title: "Besides computing", style: "words", value: (layer) => largestShares(layer.code?.activities) },
            { title: "Mostly in", style: "name", value: (layer) => layer.main_function },
          ],
          { textOf: (layer) => layer.title },
        ),
    )
  );
};

/** @type {(profile: Profile) => Child} */
export const outsideCard = ({ outside = [], sampling }) =>
  outside.length > 0 &&
  card(
    "outside",
    "Outside operators",
    `In all runs and between them. opscope's own code took about ${duration(sampling?.profiler_ns)} more.`,
    table(
      outside,
      [
        { title: "Function", style: "name", value: outsideName },
        { title: "Line", value: (code) => code.line, show: String },
        { title: "Time", value: (code) => code.time_ns, show: duration },
        { title: "In runs", value: (code) => over(code.inside_runs_ns, code.time_ns), show: percent },
        { title: "Waiting for the lock", value: (code) => code.lock_wait_ns || undefined, show: duration },
      ],
      { textOf: outsideName },
    ),
  );
