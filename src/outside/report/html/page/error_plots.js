// The plots of `compare --accuracy`: the error along the model, and the time saved against the error added.

import { axes, linear, plot } from "./chart.js";
import { colourOf, swatch } from "./colours.js";
import { card, el, svg } from "./dom.js";
import { commas, duration, errorPercent, instant, known, plural } from "./format.js";
import { labelsNote } from "./names.js";
import { dotLabels } from "./roofline_labels.js";
import { chosenBlock, isInChosenBlock } from "./selection.js";

const narrowestColumn = 4;
const widestErrorBar = 28;
const mostDecades = 10;
const namedErrorDots = 4;

/** @type {(values: Maybe[]) => number[]} */
const positives = (values) => values.filter(known).filter((value) => value > 0);

/**
 * A scale that is logarithmic from about `low` to `high`, and linear below that, so that it has a place for 0.
 * @type {(low: number, high: number, box: Box) => Scale}
 */
const errorScale = (low, high, box) => {
  const last = Math.log10(high) + 0.15;
  const first = Math.floor(Math.max(Math.min(Math.log10(low), last - 1), last - mostDecades));
  const [least, foot] = [10 ** first, box.bottom - 20];
  const exponent = linear(first, last, foot, box.top, 28);
  const factors = last - first < 3 ? [1, 2, 5] : [1];
  const ticks = exponent.ticks.flatMap((power) => factors.map((factor) => factor * 10 ** power));
  return Object.assign(
    (/** @type {number} */ error) =>
      error < least ? box.bottom + ((foot - box.bottom) * error) / least : exponent(Math.log10(error)),
    { ticks: [0, ...ticks.filter((tick) => Math.log10(tick) <= last)] },
  );
};

/** @type {(layer: ChangedLayer) => string[]} */
const errorTip = (layer) => [
  layer.name,
  layer.problem ?? `adds ${errorPercent(layer.added_error)} · its output is ${errorPercent(layer.relative_error)} off`,
  layer.saturated ? `${errorPercent(layer.saturated)} of its values saturate their range` : "",
  layer.is_advised ? "The advice is to leave it in float." : "",
];

/** @type {(look: string, text: string) => HTMLElement} */
const legendKey = (look, text) => el("li", "", el("i", `swatch ${look}`), text);

const fadedNote = () => (chosenBlock ? ` Layers outside ${chosenBlock.title} are faint.` : "");

/**
 * Neighbouring layers share a column where there is no room for each. The column stands for the one that matters most.
 * @type {(layers: ChangedLayer[], perColumn: number) => {start: number, layer: ChangedLayer, all: ChangedLayer[]}[]}
 */
const errorColumns = (layers, perColumn) => {
  /** @type {Map<number, ChangedLayer[]>} */
  const columns = new Map();
  for (const layer of layers) {
    const start = Math.floor((layer.position ?? 0) / perColumn) * perColumn;
    if (!columns.get(start)?.push(layer)) columns.set(start, [layer]);
  }
  const weight = (/** @type {ChangedLayer} */ layer) =>
    layer.is_worst ? Infinity : layer.is_first_nonfinite ? Number.MAX_VALUE : (layer.added_error ?? -1);
  return [...columns].map(([start, all]) => ({
    start,
    all,
    layer: all.reduce((most, layer) => (weight(layer) > weight(most) ? layer : most)),
  }));
};

/**
 * The line breaks at a layer whose error is unknown. Each stretch starts with a dot, so a lone layer is seen too.
 * @type {(layers: ChangedLayer[], x: (layer: ChangedLayer) => number, y: Scale) => Element}
 */
const errorLine = (layers, x, y) => {
  const steps = layers.map((layer, i) => {
    if (!known(layer.relative_error)) return "";
    const point = `${x(layer).toFixed(1)} ${y(layer.relative_error).toFixed(1)}`;
    return known(layers[i - 1]?.relative_error) ? `L${point}` : `M${point}h0`;
  });
  return svg("path", { class: "carried", d: steps.join("") });
};

/** @type {(text: string, x: number, line: number, box: Box) => Element} */
const errorFlag = (text, x, line, box) => {
  const isLeft = x < (box.left + box.right) / 2;
  const y = box.top - 6 - 14 * line;
  return svg(
    "g",
    "guide flag",
    svg("line", { x1: x, x2: x, y1: y - 9, y2: box.bottom }),
    svg("text", { x: x + (isLeft ? 5 : -5), y, "text-anchor": isLeft ? "start" : "end" }, text),
  );
};

/** @type {(found: Comparison, all: ChangedLayer[]) => HTMLElement | false} */
export const errorPathCard = (found, all) => {
  const layers = all.filter(({ position }) => known(position)).sort((a, b) => Number(a.position) - Number(b.position));
  const carried = positives(layers.map((layer) => layer.relative_error));
  const added = positives(layers.map((layer) => layer.added_error));
  const errors = [...carried, ...added];
  if (errors.length === 0 && !layers.some((layer) => layer.problem || layer.is_first_nonfinite)) return false;
  const count = found.compared_layer_count;
  // Rounding in the layers that stayed in float would stretch the scale until all other bars look alike.
  const low = Math.min(...carried, added.length > 0 ? Math.max(...added) / 10 : 1);
  const high = errors.length > 0 ? Math.max(...errors) : 1;
  const firstWords = `first ${found.accuracy?.first_nonfinite?.value === "nan" ? "NaN" : "infinity"}`;
  const flagged = layers.filter((layer) => layer.is_worst || layer.is_first_nonfinite);
  const flagWords = (/** @type {ChangedLayer} */ layer) =>
    [layer.is_worst && "worst layer", layer.is_first_nonfinite && firstWords].filter(Boolean).join(", ");

  const drawn = plot("Error along the model", 300, (whole, mark) => {
    const box = { ...whole, top: whole.top + (flagged.length > 1 ? 14 : 0) };
    // The axis counts from 1, and each layer has the unit around its number.
    const x = linear(0.5, count + 0.5, box.left, box.right, 70);
    const y = errorScale(low, high, box);
    const middleOf = (/** @type {ChangedLayer} */ layer) => x(Number(layer.position) + 1);
    const perColumn = Math.ceil((count * narrowestColumn) / (box.right - box.left));
    const columns = errorColumns(layers, perColumn).map((column) => {
      const left = x(column.start + 0.5);
      return { ...column, left, width: x(Math.min(column.start + perColumn, count) + 0.5) - left };
    });
    /** @type {(column: columns[0], look: string) => Element} */
    const band = ({ left, width }, look) =>
      svg("rect", { class: look, x: left, width, y: box.top, height: box.bottom - box.top });
    const bars = columns.map(({ layer, all: shared, left, width: room }) => {
      const most = Math.max(0, ...positives(shared.map((own) => own.added_error)));
      const [width, height] = [Math.min(room * 0.75, widestErrorBar), Math.max(box.bottom - y(most), 1)];
      const look = `added${layer.is_worst ? " worst" : ""}${shared.some(isInChosenBlock) ? "" : " elsewhere"}`;
      const place = { x: left + (room - width) / 2, width, y: box.bottom - height, height };
      return most > 0 && svg("rect", { class: look, ...place });
    });
    const targets = columns.map((column) => {
      const { layer, all: shared } = column;
      const among = shared.length > 1 ? `, the worst of ${commas(shared.length)} in this bar` : "";
      const place = `layer ${commas(Number(layer.position) + 1)} of ${commas(count)}${among}`;
      return mark(band(column, "column"), [...errorTip(layer), place], layer.id);
    });
    return [
      ...columns.map((column) => column.all.some((own) => !known(own.added_error)) && band(column, "unmeasured")),
      ...targets,
      axes(box, x, commas, y, errorPercent),
      ...flagged.map((layer, line) => errorFlag(flagWords(layer), middleOf(layer), line, box)),
      ...bars,
      errorLine(layers, middleOf, y),
    ];
  });
  const leftOut = found.layer_count - count;
  return card(
    "error-path",
    "Error along the model",
    "The layers are in the order in which they run, and the scale is logarithmic." +
      (leftOut > 0 ? ` It leaves out ${plural(leftOut, "layer")} whose output was not compared.` : "") +
      (layers.length < count ? ` Only the ${commas(layers.length)} listed layers are drawn.` : "") +
      fadedNote(),
    drawn,
    el(
      "ul",
      "legend",
      legendKey("carried", "the error in the layer's output"),
      legendKey("added", "the error that the layer adds by itself"),
      layers.some((layer) => !known(layer.added_error)) &&
        legendKey("unmeasured", layers.some((layer) => layer.problem) ? "unknown: NaN or infinity" : "unknown"),
    ),
  );
};

/** @type {(found: Comparison, all: ChangedLayer[], prefix: string) => HTMLElement | false} */
export const errorCostCard = (found, all, prefix) => {
  const saver = found.accuracy?.advice?.side === "a" ? "A" : "B";
  const dots = all
    .filter((layer) => known(layer.added_error))
    .map((layer) => ({ layer, error: Number(layer.added_error), saved: saver === "B" ? -layer.ns : layer.ns }))
    .sort((a, b) => b.error - a.error);
  const errors = positives(dots.map((dot) => dot.error));
  if (errors.length === 0) return false;
  const savings = [0, ...dots.map((dot) => dot.saved)];
  const [least, most] = [Math.min(...savings), Math.max(...savings)];
  const isCrowded = dots.length > 500;
  const spare = Math.max((most - least) * 0.04, 1);

  const drawn = plot("Time saved against error added", 340, (box, mark) => {
    const x = linear(least - spare, most + spare, box.left, box.right, 90);
    const y = errorScale(Math.max(errors[errors.length - 1], errors[0] / 100), errors[0], box);
    const step = x.ticks.length > 1 ? x.ticks[1] - x.ticks[0] : 1;
    const showX = (/** @type {number} */ ns) => instant(ns, step, Math.max(most, -least)).replace("-", "−");
    const r = isCrowded ? 2.5 : 4.5;
    const spots = dots.map((dot) => ({ ...dot, cx: x(dot.saved), cy: y(dot.error), r }));
    const inside = spots.filter(({ layer }) => isInChosenBlock(layer));
    /** @type {(spot: spots[0], look: string) => Element} */
    const circle = ({ layer, cx, cy }, look) =>
      svg("circle", { class: look, cx, cy, r, fill: `var(${colourOf(layer)})` });
    const circles = inside.map((spot) => {
      const time = `${saver} ${spot.saved < 0 ? "loses" : "saves"} ${duration(Math.abs(spot.saved))}`;
      return mark(circle(spot, "dot"), [...errorTip(spot.layer), time], spot.layer.id);
    });
    const advised = inside.filter(({ layer }) => layer.is_advised);
    const named = [...new Set([...inside.slice(0, namedErrorDots), ...advised])]
      .filter(({ error }) => error > 0)
      .map(({ layer, error, cx, cy }) => ({
        layer: { id: layer.id, title: layer.name, kind: layer.kind, level: "operator", byDevice: false },
        ...{ ns: error, cx, cy, r: r + 3 },
      }));
    return [
      axes(box, x, showX, y, errorPercent),
      svg("g", "axes", svg("line", { class: "edge", x1: x(0), x2: x(0), y1: box.top, y2: box.bottom })),
      ...spots.filter(({ layer }) => !isInChosenBlock(layer)).map((spot) => circle(spot, "elsewhere")),
      ...circles.reverse(), // The keys start at the largest error, and its dot lies on top.
      ...advised.map(({ cx, cy }) => svg("circle", { class: "advised", cx, cy, r: r + 3 })),
      dotLabels(named, box, prefix),
    ];
  });
  drawn.classList.toggle("crowded", isCrowded);
  const kinds = new Map(dots.map(({ layer }) => [layer.kind, colourOf(layer)]));
  return card(
    "error-cost",
    "Time saved against error added",
    `Each dot is a layer. The higher it is, the more error it adds; the further right, the more time ${saver} saves ` +
      `in it.${fadedNote()}${labelsNote(prefix)}`,
    drawn,
    el(
      "ul",
      "legend",
      ...[...kinds].map(([kind, colour]) => el("li", "", swatch(colour), kind)),
      dots.some(({ layer }) => layer.is_advised) && legendKey("advised", "advised to leave in float"),
    ),
  );
};
