// Plots the processor's frequency and temperature, on the time axis of the runs.

import { axes, linear, plot, timeTicks } from "./chart.js";
import { el, factList, svg } from "./dom.js";
import { amount, digits, duration, known } from "./format.js";

/** @type {(value: number) => string} */
const hertz = (value) => `${amount(value)}Hz`;

/** @type {(value: number) => string} */
const degrees = (value) => `${Math.round(value)} °C`;

/** @type {(value: number) => string} */
const joules = (value) => (value < 1 ? `${digits(value * 1000)} mJ` : `${digits(value)} J`);

/**
 * The scale spans at least `leastSpan`, so that a steady sensor's jitter does not look like a trend.
 * @param {{ title: string, tone: string, show: (value: number) => string, leastSpan: number }} sensor
 * @param {number[][]} points each is a time and a value
 * @param {(box: Box) => Scale} timeScale
 */
const sensorPlot = ({ title, tone, show, leastSpan }, points, timeScale) => {
  const low = Math.min(...points.map(([, value]) => value));
  const high = Math.max(...points.map(([, value]) => value));
  const margin = Math.max((high - low) * 0.1, (leastSpan - (high - low)) / 2);
  const style = `--tone: var(${tone})`;
  const drawn = plot(`${title} over time`, 130, (box, mark) => {
    const x = timeScale(box);
    const y = linear(low - margin, high + margin, box.bottom, box.top, 16);
    // The last sample is taken just after the last run, and so is drawn at the axis's end.
    const placed = points.map(([ns, value]) => [Math.min(Math.max(x(ns), box.left), box.right), y(value)]);
    const dots = placed.map(([cx, cy], i) =>
      mark(svg("circle", { class: "reading", style, cx, cy, r: points.length > 150 ? 1.5 : 2.5 }), [
        show(points[i][1]),
        `after ${duration(Math.max(points[i][0], 0))}`,
      ]),
    );
    const line = svg("path", { class: "readings", style, d: `M${placed.join("L")}` });
    return [axes(box, x, timeTicks(x), y, show), line, ...dots];
  });
  return el("div", "sensor", el("h3", "", title), drawn);
};

/** @type {(energy: NonNullable<Conditions["energy"]>) => string} */
const energyText = ({ covers, watts, joules_per_run: perRun }) =>
  known(watts) && known(perRun)
    ? `${joules(perRun)} in the mean run, at ${digits(watts)} W. This is the whole ${covers}'s, idle power included.`
    : "Unknown: the runs were too short or too far apart for the meter.";

/**
 * `firstNs` is the time of the first sample on an axis that runs from 0 to `endNs`.
 * @type {(conditions: Conditions, firstNs: number, endNs: number, timeScale: (box: Box) => Scale) => Child[]}
 */
export const conditionViews = (conditions, firstNs, endNs, timeScale) => {
  const { governor, frequency, temperature, energy, samples = [] } = conditions;
  const timed = samples.map((sample) => ({ ...sample, ns: firstNs + sample.time_ns }));
  // One sample beyond each end of the axis is shown too.
  const afterEnd = timed.findIndex(({ ns }) => ns > endNs);
  const shown = timed.filter((_, i) => !(timed[i + 1]?.ns <= 0) && (afterEnd < 0 || i <= afterEnd));
  /** @type {(key: "frequency_hz" | "celsius", sensor: Parameters<typeof sensorPlot>[0]) => Child} */
  const view = (key, sensor) => {
    const points = shown.flatMap(({ ns, [key]: value }) => (known(value) ? [[ns, value]] : []));
    return points.length > 0 && sensorPlot(sensor, points, timeScale);
  };
  const leastHz = (frequency?.median_hz ?? 0) / 5;
  return [
    view("frequency_hz", { title: "Frequency", tone: "--good", show: hertz, leastSpan: leastHz }),
    view("celsius", { title: "Temperature", tone: "--bad", show: degrees, leastSpan: 10 }),
    factList([
      ["Governor", governor],
      ["Sensor", temperature?.sensor],
      ["Energy", energy && energyText(energy)],
    ]),
  ];
};
