// Formats numbers as the command's text output does. An unknown value is written as "?".

/** @type {(value: Maybe) => value is number} */
export const known = (value) => typeof value === "number" && Number.isFinite(value);

/**
 * Divides a by b. The result is undefined if either is unknown, or if b is not positive.
 * @type {(a: Maybe, b: Maybe) => number | undefined}
 */
export const over = (a, b) => (known(a) && known(b) && b > 0 ? a / b : undefined);

/** @type {<T>(items: T[], value: (item: T) => Maybe) => number} */
export const sum = (items, value) => items.reduce((total, item) => total + (value(item) ?? 0), 0);

/**
 * As toFixed, but an exact tie goes to the even digit, as it does in the text.
 * @type {(value: number, decimals: number) => string}
 */
export const fixed = (value, decimals) => {
  const [, kept] = /^(.*[02468])\.?50{29}$/.exec(value.toFixed(decimals + 30)) ?? [];
  return kept ?? value.toFixed(decimals);
};

/** @type {(step: number, units: string[]) => (value: Maybe) => string} */
const scaled = (step, units) => (value) => {
  if (!known(value)) return "?";
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; ++unit) value /= step;
  const size = Math.abs(value);
  const decimals = unit === 0 || size >= 99.95 ? 0 : size < 9.995 ? 2 : 1;
  return (size > 0 && size < 1 ? value.toPrecision(2) : fixed(value, decimals)).replace("-", "−") + units[unit];
};

export const duration = scaled(1000, [" ns", " µs", " ms", " s"]);
export const bytes = scaled(1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
export const amount = scaled(1000, ["", " k", " M", " G", " T", " P"]);

/** @type {(value: Maybe, unit: string) => string} */
export const rate = (value, unit) => (known(value) ? `${amount(value)}${value < 999.5 ? " " : ""}${unit}/s` : "?");

/** @type {(value: Maybe) => string} */
export const commas = (value) => (known(value) ? value.toLocaleString("en-US", { maximumFractionDigits: 2 }) : "?");

/** @type {(count: Maybe, noun: string) => string} */
export const plural = (count, noun) => `${commas(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(value: Maybe) => string} */
export const digits = (value) => (known(value) ? String(Number(value.toPrecision(3))) : "?");

/** @param {Maybe} share */
export function percent(share) {
  if (!known(share)) return "?";
  const size = Math.abs(share);
  return `${share <= -0.0005 ? "−" : ""}${fixed(size * 100, size < 0.0995 ? 1 : 0)}%`;
}

/**
 * Writes a number with at most `count` significant digits, as printf's %g does.
 * @type {(value: number, count: number) => string}
 */
export const significant = (value, count) => {
  const [lead, power] = value.toExponential(count - 1).split("e");
  if (Number(power) >= -4 && Number(power) < count) return String(Number(`${lead}e${power}`));
  return `${Number(lead)}e${power[0]}${power.slice(1).padStart(2, "0")}`;
};

/**
 * A relative error, which keeps two digits however small it is.
 * @param {Maybe} error
 */
export function errorPercent(error) {
  if (!known(error)) return "?";
  return error < 0.1 || error >= 1e4 ? `${significant(error * 100, 2)}%` : percent(error);
}

/** @param {Maybe} ratio */
export function change(ratio) {
  if (!known(ratio)) return "?";
  return ratio >= 2 ? `×${fixed(ratio, 2)}` : (ratio >= 1.0005 ? "+" : "") + percent(ratio - 1);
}

/** @type {(interval?: number[]) => string} */
export const changeRange = (interval) => (interval ? `${change(interval[0])} to ${change(interval[1])}` : "?");

/**
 * Lists the known times, as in "p90 3.10 ms · max 4.00 ms". A line breaks only between two of them.
 * @type {(times: Record<string, Maybe>) => string}
 */
export const namedTimes = (times) =>
  Object.entries(times)
    .filter(([, ns]) => known(ns))
    .map(([name, ns]) => `${name} ${duration(ns)}`.replace(/ /g, "\u00a0"))
    .join(" · ");

/** @type {(ns: number) => string} */
export const signedDuration = (ns) => (ns > 0 ? "+" : "") + duration(ns);

/**
 * Formats a time for an axis that ends at `largest`, with enough digits to tell apart two times `step` apart.
 * @type {(ns: number, step: number, largest: number) => string}
 */
export const instant = (ns, step, largest) => {
  const unit = Math.min(Math.floor(Math.log10(Math.max(largest, 1)) / 3), 3);
  const decimals = Math.max(0, Math.min(3 * unit - Math.floor(Math.log10(step) + 1e-9), 9));
  return `${(ns / 1000 ** unit).toFixed(decimals)} ${["ns", "µs", "ms", "s"][unit]}`;
};

/**
 * An axis whose size varies is written as in "1×8..128×64". If the number of axes varies too, the shape is "varies".
 * @param {Tensor} tensor
 */
export function shape({ shape: sizes, shape_range: range }) {
  if (!range) return sizes ? sizes.join("×") || "scalar" : "?";
  const { min, max } = range;
  if (!min || !max) return "varies";
  return min.map((least, axis) => (least === max[axis] ? least : `${least}..${max[axis]}`)).join("×");
}

/** @type {(settings?: Settings) => string[]} */
export const settingWords = (settings = {}) =>
  Object.entries(settings).map(([key, value]) => (value === "" ? `${key} unset` : `${key}=${value}`));

/** @param {Model} [model] */
export function modelWords(model) {
  if (!model) return [];
  return [
    [model.runtime, model.runtime_version].join(" ").trim(),
    [...new Set(model.inputs?.map(shape))].slice(0, 3).join(", "),
    known(model.threads) ? plural(model.threads, "thread") : "",
    ...settingWords(model.settings),
  ].filter(Boolean);
}
