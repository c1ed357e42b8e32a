// What `compare --accuracy` found, in words and as columns. text/parts/accuracy.cc has the same rules.

import { card, codeBlock, el } from "./dom.js";
import { duration, errorPercent, known, plural, significant } from "./format.js";
import { wrappedName } from "./names.js";

// Float32's rounding stays below this, so a layer that adds less does no damage.
const negligibleError = 1e-4;

/** @type {(share: Maybe) => string} */
export const agreementPercent = (share) => (known(share) ? `${significant(share * 100, 4)}%` : "?");

/** @type {(layer: ChangedLayer) => HTMLElement} */
const layerLink = ({ id, name }) => el("button", { type: "button", "data-layer": id }, wrappedName({ title: name }));

/** @type {(label: string, ...words: Child[]) => HTMLElement} */
const accuracyLine = (label, ...words) => el("div", "", el("dt", "", label), el("dd", "", ...words));

/** @param {ChangedLayer} [worst] */
function worstLine(worst) {
  if (!worst) return accuracyLine("Layers", "None that was compared adds any error.");
  const { added_error: added, saturated, problem } = worst;
  if (!known(added)) return accuracyLine("Worst layer", layerLink(worst), problem && `: ${problem}.`);
  if (added < negligibleError)
    return accuracyLine("Layers", `None that was compared adds an error above ${errorPercent(added)}.`);
  return accuracyLine(
    "Worst layer",
    layerLink(worst),
    " adds an error of ",
    el("b", "", errorPercent(added)),
    saturated ? `, and ${errorPercent(saturated)} of its values saturate their range.` : ".",
  );
}

/** @type {(first: NonNullable<Accuracy["first_nonfinite"]>, layer?: ChangedLayer) => HTMLElement} */
const nonfiniteLine = ({ value, side, layer: name, example }, layer) =>
  accuracyLine(
    value === "nan" ? "NaN" : "Infinity",
    `The first is in ${side.toUpperCase()}, in `,
    layer ? layerLink(layer) : name,
    example ? `, on ${example}.` : ".",
  );

/** @type {(undone: Accuracy["undone_delegates"][0]) => HTMLElement} */
const delegateLine = ({ side, output_error: error, outputs_agree: agree }) =>
  accuracyLine(
    "Observed",
    `${side.toUpperCase()}'s layers ran without its delegate. Its outputs `,
    known(error) ? `${agree ? "still agree, within" : "change by"} ${errorPercent(error)}.` : "change.",
  );

/** @type {(output: Comparison["outputs"][0]) => HTMLElement} */
const choicesLine = ({ predictions, top1_agreement: agreement, kl_divergence: divergence }) =>
  accuracyLine(
    "Choices",
    "The top one agrees in ",
    el("b", "", agreementPercent(agreement)),
    ` of ${plural(predictions ?? 0, "prediction")}`,
    known(divergence) ? `, and the KL divergence is ${significant(divergence, 2)}.` : ".",
  );

/** @type {(advice: NonNullable<Accuracy["advice"]>) => HTMLElement} */
const adviceLine = ({ side, layers, error, expected_error: expected, cost_ns: cost, code }) =>
  accuracyLine(
    "Advice",
    el("b", "", `Leave ${plural(layers.length, "layer")} of ${side.toUpperCase()} in float`),
    ", and keep the quantizer's other options",
    `: the outputs' error should ${known(error) ? `fall from ${errorPercent(error)} to` : "be"} about `,
    `${errorPercent(expected)}, and a run should take ${cost > 0 ? `about ${duration(cost)} longer` : "no longer"}.`,
    codeBlock(code),
  );

/** @type {(found: Comparison, layers: ChangedLayer[]) => Child} */
export const accuracyCard = ({ accuracy, outputs, made_up_inputs: madeUp, worst_layer: worst }, layers) => {
  if (!accuracy) return false;
  const scores = outputs.find((output) => known(output.top1_agreement));
  const first = layers.find((layer) => layer.is_first_nonfinite);
  return card(
    "accuracy",
    "Accuracy",
    madeUp
      ? "The inputs were made up, so these errors prove little; --inputs gives real ones."
      : `Each layer's output was compared on ${plural(accuracy.examples, "example")}.`,
    el(
      "dl",
      "statements",
      worstLine(layers.find((layer) => layer.is_worst) ?? (worst && { ...worst, id: -1, ns: 0 })),
      accuracy.first_nonfinite && nonfiniteLine(accuracy.first_nonfinite, first),
      scores && choicesLine(scores),
      ...accuracy.undone_delegates.map(delegateLine),
      accuracy.advice && adviceLine(accuracy.advice),
      accuracy.error_is_spread &&
        accuracyLine(
          "Advice",
          "On these inputs, leaving a few layers in float would not clearly lower the outputs' error.",
        ),
    ),
  );
};

/** @type {(layer: Change) => Fact[]} */
export const errorFacts = (layer) => [
  ["Adds error", errorPercent(layer.added_error)],
  ["Error in its output", errorPercent(layer.relative_error)],
  ["Saturated", known(layer.saturated) && errorPercent(layer.saturated)],
  ["Problem", layer.problem],
  ["Advice", layer.is_advised && "leave it in float"],
  ["Tensor in A", layer.a_tensor],
  ["Tensor in B", layer.b_tensor],
];

/**
 * The error columns of the layers' table. A NaN or an infinity is sorted as the largest error.
 * @type {(layers: ChangedLayer[]) => Column<ChangedLayer>[]}
 */
export const errorTableColumns = (layers) => {
  const isSaturated = layers.some((layer) => layer.saturated);
  return [
    {
      title: "Adds error",
      value: (layer) => layer.added_error,
      show: (error, layer) => (layer.is_worst ? el("b", "", errorPercent(error)) : errorPercent(error)),
    },
    {
      title: "Error",
      value: (layer) => (layer.problem ? Number.MAX_VALUE : layer.relative_error),
      show: (error, { problem }) =>
        problem ? el("b", { class: "bad", title: problem }, "not finite") : errorPercent(error),
    },
    {
      title: "Saturated",
      // A layer that was compared and has no such share is not quantized, which is not the same as unknown.
      value: (layer) => (isSaturated ? (layer.saturated ?? (known(layer.position) ? -1 : null)) : null),
      show: (share) => (share < 0 ? "" : errorPercent(share)),
    },
  ];
};
