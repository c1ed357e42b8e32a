// The card of a comparison's blocks: the time of each on both sides, its change, and the error that it adds.

import { bar, card, el } from "./dom.js";
import { change, commas, duration, errorPercent, over, plural, signedDuration, sum } from "./format.js";
import { treeOf, treeView } from "./tree.js";

/** @type {(branch: Branch) => number} */
const changeOf = ({ block, children }) => (block ? (block.b_ns ?? 0) - (block.a_ns ?? 0) : sum(children, changeOf));

/** @type {(ns: Maybe) => string} */
const sideTime = (ns) => (ns == null ? "–" : duration(ns));

/** @type {WeakMap<Branch, number>} */
const reaches = new WeakMap();

/**
 * All the changes in a block, even if they cancel out. It is kept, because every row asks for that of the top block.
 * @type {(branch: Branch) => number}
 */
const reachOf = (branch) => {
  const reach = reaches.get(branch) ?? Math.max(Math.abs(changeOf(branch)), sum(branch.children, reachOf));
  reaches.set(branch, reach);
  return reach;
};

/**
 * The tree of a comparison's blocks. A block weighs by its change in time or by the error that it adds, each as a share
 * of the largest, as in the text. It weighs no less than the blocks in it together.
 * @type {(found: Comparison) => Tree}
 */
export const changedBlocksOf = ({ blocks = [], accuracy }) => {
  const { root, branches } = treeOf(blocks, () => 0);
  const mostTime = Math.max(1, ...branches.map((branch) => Math.abs(changeOf(branch))));
  const mostError = Math.max(1e-3, ...blocks.map((block) => block.added_error ?? 0));
  const ownWeight = (/** @type {Branch} */ branch) =>
    Math.max(Math.abs(changeOf(branch)) / mostTime, (branch.block?.added_error ?? 0) / mostError);
  for (const branch of [root, ...root.children.filter(({ block }) => !block), ...branches].reverse()) {
    branch.weight = Math.max(ownWeight(branch), sum(branch.children, (child) => child.weight));
    branch.children.sort((a, b) => ownWeight(b) - ownWeight(a));
  }
  /** @type {Tree["factsOf"]} */
  const factsOf = (branch) => [
    ["Change", signedDuration(changeOf(branch))],
    ["A", sideTime(branch.block?.a_ns)],
    ["B", sideTime(branch.block?.b_ns)],
    ["B over A", !!branch.block?.a_ns && !!branch.block.b_ns && change(over(branch.block.b_ns, branch.block.a_ns))],
    ["Adds error", !!accuracy && !!branch.block && errorPercent(branch.block.added_error)],
    ["Repeats", (branch.block?.repeats ?? 1) > 1 && commas(branch.block?.repeats)],
  ];
  return { root, branches, factsOf };
};

/** @type {(found: Comparison, tree: Tree) => Child} */
export const changedBlocksCard = (found, { root, branches }) => {
  if (branches.length === 0) return false;
  const whole = (/** @type {Branch} */ top) => (top === root ? found.difference_ns : changeOf(top));
  /** @type {(ns: number, top: Branch, block?: Block) => Child[]} */
  const figures = (ns, top, block) => {
    const size = Math.min(Math.abs(ns) / Math.max(reachOf(top), Math.abs(whole(top)), 1), 1) / 2;
    return [
      bar(size, ns > 0 ? "--bad" : "--good", ns > 0 ? 0.5 : 0.5 - size),
      el("span", "spare", block && sideTime(block.a_ns)),
      el("span", "spare", block && sideTime(block.b_ns)),
      el("b", ns > 0 ? "bad" : ns < 0 ? "good" : "", signedDuration(ns)),
      found.accuracy && el("span", "", block && errorPercent(block.added_error)),
    ];
  };
  const tree = treeView(root, {
    header: el(
      "div",
      { class: "titles", "aria-hidden": "true" },
      ...[el("span", "name", "Block"), el("span", "spare"), el("span", "spare", "A"), el("span", "spare", "B")],
      el("span", "", "Change"),
      found.accuracy && el("span", "", "Adds error"),
    ),
    figure: (branch) => signedDuration(changeOf(branch)),
    cells: (branch, top) => figures(changeOf(branch), top, branch.block),
    rests: (top, listed) => {
      const inChildren = sum(top.children, changeOf);
      /** @type {[string, number][]} */
      const rests = [
        [plural(top.children.length - listed.length, "more block"), inChildren - sum(listed, changeOf)],
        [top === root ? "outside the blocks" : "its own layers", whole(top) - inChildren],
      ];
      return rests.filter(([, ns]) => ns !== 0).map(([name, ns]) => [el("span", "name", name), ...figures(ns, top)]);
    },
  });
  tree.classList.add("diverging");
  tree.classList.toggle("with-errors", !!found.accuracy);
  const hint = "Times are for one run, and cover all repeats. Choose a block to zoom in, and to list only its layers.";
  return card("blocks", "Changes by block", hint, tree);
};
