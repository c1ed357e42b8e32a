// The page of `compare`.

import { accuracyCard, agreementPercent, errorFacts, errorTableColumns } from "./accuracy.js";
import { colourOf, swatch } from "./colours.js";
import { namedCores } from "./cores.js";
import { bar, beside, card, el, heading, warningList } from "./dom.js";
import { errorCostCard, errorPathCard } from "./error_plots.js";
import {
  change,
  changeRange,
  commas,
  digits,
  duration,
  errorPercent,
  fixed,
  known,
  modelWords,
  over,
  percent,
  plural,
  signedDuration,
  significant,
  sum,
} from "./format.js";
import { changedBlocksCard, changedBlocksOf } from "./compare_blocks.js";
import { hasBlocks } from "./layers.js";
import { commonPrefix, prefixNote, wrappedName } from "./names.js";
import { followingBlock, isInChosenBlock, useLayers } from "./selection.js";
import { table } from "./table.js";
import { sidesCard, verdictCard } from "./verdict.js";

const stepsShown = 12;

/** @type {(found: Comparison) => [string, string]} */
const verdictWords = ({ verdict, ratio = 1, interval, margin }) => {
  if (verdict === "same") return ["Same", `B is within ${percent(margin)} of A`];
  if (verdict === "faster")
    return [
      "Faster",
      ratio > 0.5
        ? `B takes ${percent(1 - ratio)} less time than A`
        : `B is ${fixed(1 / ratio, 2)} times as fast as A`,
    ];
  if (verdict === "slower")
    return [
      "Slower",
      ratio < 2 ? `B takes ${percent(ratio - 1)} more time than A` : `B takes ${fixed(ratio, 2)} times as long as A`,
    ];
  return ["Unsure", interval ? "The difference may be noise" : "There are too few samples to tell"];
};

/**
 * Says why the verdict is not the ratio of the two medians, where a reader would see that they differ.
 * text/difference.cc has the same rule.
 * @param {Comparison} found
 */
function noteOnMedians({ a, b, ratio, verdict, pairs }) {
  const medians = over(b.latency?.median_ns, a.latency?.median_ns);
  if (!medians || !known(ratio)) return false;
  const isApart = medians > ratio * 1.01 || ratio > medians * 1.01;
  const contradicts = (verdict === "faster" && medians > 1) || (verdict === "slower" && medians < 1);
  if ((!isApart && !contradicts) || change(medians) === change(ratio)) return false;
  const sizesDiffer = (a.model?.examples ?? 0) > 1 && a.model?.inputs?.some(({ type, shape }) => type && !shape);
  const what =
    pairs && sizesDiffer
      ? "the times for the whole set of examples, in which the long ones weigh more"
      : (pairs ? "each run of B with the run of A beside it" : "every stretch of B's runs with every one of A's") +
        ", while drift or a mix of input sizes can move one median more than the other";
  return `The verdict's ${change(ratio)} is not the medians' ${change(medians)} because it compares ${what}.`;
}

/** @type {(found: Comparison, layers: ChangedLayer[], prefix: string) => HTMLElement} */
const waterfallCard = (found, layers, prefix) => {
  const shown = layers.slice(0, stepsShown);
  /** @type {{name: string, ns: number, id?: number}[]} */
  const steps = [...shown];
  if (found.layer_count > shown.length) {
    const ns = found.difference_ns - found.remainder_ns - sum(shown, (layer) => layer.ns);
    steps.push({ name: plural(found.layer_count - shown.length, "other layer"), ns });
  }
  steps.push({ name: "remainder", ns: found.remainder_ns });
  const edges = [0];
  for (const step of steps) edges.push(edges[edges.length - 1] + step.ns);
  const least = Math.min(...edges);
  const width = Math.max(...edges) - least || 1;
  /** @type {(step: steps[0], from: number) => HTMLElement} */
  const row = ({ name, ns, id }, from) => {
    const drawn = bar(Math.abs(ns) / width, ns > 0 ? "--bad" : "--good", (Math.min(from, from + ns) - least) / width);
    drawn.style.setProperty("--zero", `${(-least / width) * 100}%`);
    const cells = [el("span", "name", wrappedName({ title: name }, prefix)), drawn, el("b", "", signedDuration(ns))];
    return el(
      "li",
      "",
      id === undefined
        ? el("div", "", ...cells)
        : el("button", { type: "button", "data-layer": id, title: name }, ...cells),
    );
  };
  return card(
    "waterfall",
    "What changed",
    `Each bar starts where the one above ends, so they add up to the change in one run.${prefixNote(prefix)}`,
    el(
      "ul",
      "waterfall",
      ...steps.map((step, i) => row(step, edges[i])),
      row({ name: "whole run", ns: found.difference_ns }, 0),
    ),
  );
};

/** @param {Comparison} found */
function outputsCard({ outputs, made_up_inputs: madeUp }) {
  if (outputs.length === 0) return false;
  const hint = outputs.every((output) => output.max_abs_diff === 0)
    ? "They are identical."
    : "How far B's are from A's, on the same inputs.";
  const hasProblems = outputs.some((output) => output.problem);
  // A problem names its own example, and an output that is identical has no worst one.
  const worstExample = (/** @type {outputs[0]} */ output) => (output.relative_error && output.example) || "";
  const hasExamples = outputs.some(worstExample);
  return card(
    "outputs",
    "Outputs",
    madeUp ? `${hint} The inputs were made up; --input gives real ones.` : hint,
    table(outputs, [
      { title: "Output", style: "name", value: (output) => output.name },
      { title: "Cosine", value: (output) => output.cosine, show: (cosine) => cosine.toFixed(6) },
      { title: "Largest difference", value: (output) => output.max_abs_diff, show: digits },
      { title: "Relative", value: (output) => output.relative_error, show: errorPercent },
      {
        title: "Worst on",
        style: "words",
        value: (output) => (hasExamples ? worstExample(output) : null),
        show: (example) => el("span", "wrap", example),
      },
      { title: "Predictions", value: (output) => output.predictions, show: commas },
      { title: "Top-1 agrees", value: (output) => output.top1_agreement, show: agreementPercent },
      { title: "KL divergence", value: (output) => output.kl_divergence, show: (value) => significant(value, 2) },
      {
        title: "Problem",
        style: "words",
        value: (output) => (hasProblems ? (output.problem ?? "") : null),
        show: (text) => el("span", "wrap", text),
      },
    ]),
  );
}

/** @type {(found: Comparison, layers: ChangedLayer[], prefix: string) => HTMLElement} */
const changesCard = ({ of_benchmarks: ofBenchmarks }, layers, prefix) => {
  const otherNames = (/** @type {Change} */ layer) =>
    layer.a_ns != null && String(layer.a_layers) !== String(layer.b_layers) ? layer.b_layers.join(" + ") : "";
  const isRenamed = layers.some(otherNames);
  /** @type {(title: string, field: "a_ns" | "b_ns") => Column<ChangedLayer>} */
  const side = (title, field) => ({
    title,
    value: (layer) => layer[field] ?? -1,
    show: (ns) => (ns < 0 ? "–" : duration(ns)),
  });
  return card(
    "layers",
    ofBenchmarks ? "Benchmarks" : "Layers",
    `Times are for one run. A dash means that only the other side has it.${prefixNote(prefix)}`,
    table(
      layers,
      [
        {
          title: "Name",
          style: "name",
          value: (layer) => layer.name,
          show: (name, layer) => el("span", "", swatch(colourOf(layer)), wrappedName({ title: name }, prefix)),
        },
        {
          title: "Change",
          value: (layer) => layer.ns,
          show: (ns) => el("b", ns > 0 ? "bad" : ns < 0 ? "good" : "", signedDuration(ns)),
        },
        ...errorTableColumns(layers),
        side("A", "a_ns"),
        side("B", "b_ns"),
        {
          title: "B over A",
          value: (layer) => layer.ratio ?? over(layer.b_ns, layer.a_ns) ?? -1,
          show: (ratio) => (ratio < 0 ? "–" : change(ratio)),
        },
        { title: "Interval", value: (layer) => layer.interval?.[0], show: (_, layer) => changeRange(layer.interval) },
        { title: "Verdict", style: "words", value: (layer) => layer.verdict },
        { title: "Kind", style: "words", value: (layer) => (ofBenchmarks ? null : layer.kind) },
        { title: "In B", style: "words", value: (layer) => (isRenamed ? otherNames(layer) : null) },
      ],
      {
        layerOf: (layer) => layer.id,
        isListed: hasBlocks(layers) ? isInChosenBlock : undefined,
        textOf: (layer) => [layer.name, layer.kind, ...layer.a_layers, ...layer.b_layers].join(" "),
      },
    ),
  );
};

/** @typedef {NonNullable<Comparison["gate"]>} Gate */
/** @typedef {{failed: boolean, unsure?: boolean, reason: string}} GateOutcome */

/** @type {(gate: Gate) => GateOutcome} */
const timeGateOutcome = ({ limit, unsure, ...gate }) => {
  const failed = gate.time_failed ?? gate.failed;
  if (limit == null) return { failed, reason: failed ? "the verdict is unsure" : "there is a verdict" };
  const how = unsure ? "may or may not be" : failed ? "is surely" : "is surely not";
  return { failed, unsure, reason: `B ${how} more than ${percent(limit)} slower` };
};

/** @type {(gate: Gate) => GateOutcome} */
const errorGateOutcome = ({ error_limit: limit = 0, error_failed: failed = false, error_unsure: unsure, ...gate }) => {
  if (gate.outputs_mismatch) return { failed, reason: "the outputs do not match" };
  const allowed = `${significant(limit * 100, 6)}%`;
  const how = unsure ? "were not all compared" : failed ? `are more than ${allowed} off` : `are within ${allowed}`;
  return { failed, unsure, reason: `the outputs ${how}` };
};

/** @type {(found: Comparison) => Child[]} */
const gateLines = ({ gate, has_time_gate: hasTimeGate, large_error: isLarge }) => {
  if (!gate) return [];
  /** @type {(name: string, outcome: GateOutcome) => HTMLElement} */
  const line = (name, { failed, unsure, reason }) =>
    el(
      "b",
      failed ? "bad" : unsure || isLarge || gate.failed ? "" : "good",
      `The ${name} ${failed ? "failed" : unsure ? "is unsure" : "passed"}: ${reason}.`,
    );
  if (!known(gate.error_limit)) return [line("gate", timeGateOutcome(gate))];
  return [hasTimeGate && line("time gate", timeGateOutcome(gate)), line("error gate", errorGateOutcome(gate))];
};

/**
 * If the outputs differ much, the verdict on time does not stand alone, and loses its reassuring colour.
 * @param {Comparison} found
 */
function comparisonVerdict(found) {
  const { verdict, pairs, large_error: isLarge, largest_error: error } = found;
  const [word, time] = verdictWords(found);
  const joint = verdict === "faster" || verdict === "same" ? "but" : "and";
  const whose = verdict === "unsure" ? "B's" : "its";
  const outputs = `${whose} outputs ${known(error) ? `are ${errorPercent(error)} off` : "do not match"}`;
  const drawn = verdictCard(
    word,
    isLarge ? el("span", "", `${time}, `, el("span", "bad", `${joint} ${outputs}`)) : time,
    found,
    found.margin,
    (found.of_benchmarks ? "The geometric mean. " : "") +
      (pairs ? `From ${plural(pairs, "pair")} of processes.` : "Drift is not controlled.") +
      (isLarge && found.made_up_inputs ? " The outputs were compared on made-up inputs." : ""),
    noteOnMedians(found),
    ...gateLines(found),
  );
  drawn.classList.toggle("inexact", !!isLarge);
  return drawn;
}

/** @type {(found: Comparison) => Child[]} */
export const compareViews = (found) => {
  const { a, b } = found;
  const layers = found.layers.map((layer, id) => ({ ...layer, id, ns: (layer.b_ns ?? 0) - (layer.a_ns ?? 0) }));
  const prefix = commonPrefix(layers.map(({ name }) => ({ title: name })));
  const tree = changedBlocksOf(found);
  useLayers((id) => {
    const { name, kind, ns, a_ns: before, b_ns: after, a_layers: inA, b_layers: inB } = layers[id];
    const time = (/** @type {Maybe} */ own) => (own == null ? "absent" : duration(own));
    return {
      title: name,
      facts: [
        ["Change", signedDuration(ns)],
        ["A", time(before)],
        ["B", time(after)],
        ["Kind", kind],
        ...(found.accuracy ? errorFacts(layers[id]) : []),
        ["Layers in A", inA.join(", ")],
        ["Layers in B", inB.join(", ")],
      ],
    };
  }, tree);
  const [nameA, nameB] = [a, b].map((side) => side.name?.split("/").pop() ?? "?");
  /** @type {(letter: string, side: Side, other: Side) => HTMLElement} */
  const sideLine = (letter, side, other) =>
    el(
      "ul",
      "chips side",
      el("li", "letter", letter),
      el("li", "", nameA === nameB && a.name !== b.name ? side.name : letter === "A" ? nameA : nameB),
      side.format && el("li", "", `${side.format} profile`),
      ...modelWords(side.model).map((word) => el("li", modelWords(other.model).includes(word) ? "" : "differs", word)),
      side.cores && el("li", String(side.cores) === String(other.cores) ? "" : "differs", namedCores(side.cores)),
    );
  const top = heading(nameA === nameB ? `${nameA}: B against A` : `${nameB} against ${nameA}`, []);
  top.append(sideLine("A", a, b), sideLine("B", b, a));
  return [
    top,
    comparisonVerdict(found),
    warningList(found.warnings),
    accuracyCard(found, layers),
    followingBlock(() => errorPathCard(found, layers)),
    followingBlock(() => errorCostCard(found, layers, prefix)),
    changedBlocksCard(found, tree),
    layers.length > 0 && !found.of_benchmarks && waterfallCard(found, layers, prefix),
    beside(sidesCard(["A", "B"], a, b), outputsCard(found)),
    layers.length > 0 && changesCard(found, layers, prefix),
  ];
};
