// Plots the runs' times, as a histogram and in the order in which they ran.

import { axes, linear, logarithmic, plot, timeTicks } from "./chart.js";
import { workloadColour, workloadName } from "./colours.js";
import { conditionViews } from "./conditions.js";
import { card, svg } from "./dom.js";
import { amount, commas, duration, instant, known, plural } from "./format.js";
import { workloadLegend } from "./workloads.js";

/** @type {(runs: Runs) => string} */
const toneOf = ({ workload }) => `--tone: var(${workloadColour(workload)})`;

/** @type {(runs: Runs, latency: Latency) => HTMLElement} */
const histogram = (runs, latency) => {
  const { low_ns: low, width_ns: width, counts, beyond } = runs.histogram;
  const high = low + width * counts.length;
  const drawn = plot("Histogram of the runs' times", 220, (box, mark) => {
    const x = linear(low, high, box.left, box.right, 70);
    const y = linear(0, Math.max(...counts) * 1.05, box.bottom, box.top, 36);
    const bins = counts.map((count, i) => {
      const start = low + i * width;
      const rect = {
        x: x(start) + 0.5,
        y: y(count),
        width: Math.max(x(start + width) - x(start) - 1, 1),
        height: box.bottom - y(count),
      };
      return (
        count > 0 &&
        mark(svg("rect", { class: "bin", rx: 2, style: toneOf(runs), ...rect }), [
          plural(count, "run"),
          `${instant(start, width, high)} to ${instant(start + width, width, high)}`,
        ])
      );
    });
    let taken = -Infinity;
    const marks = Object.entries({ median: latency.median_ns, p90: latency.p90_ns, p99: latency.p99_ns }).map(
      ([name, ns]) => {
        if (!known(ns) || ns > high || x(ns) < taken + 40) return false;
        taken = x(ns);
        return svg(
          "g",
          "guide",
          svg("line", { x1: taken, x2: taken, y1: box.top - 2, y2: box.bottom }),
          svg("text", { x: taken, y: box.top - 7, "text-anchor": "middle" }, name),
        );
      },
    );
    return [axes(box, x, timeTicks(x), y, amount), ...bins, ...marks];
  });
  const rest = beyond > 0 ? ` Off to the right: ${plural(beyond, "run")}, up to ${duration(latency.max_ns)}.` : "";
  return card(
    "runs",
    "Latency",
    `${plural(runs.count, latency.profiled ? "profiled run" : "unprofiled run")}.${rest}`,
    drawn,
  );
};

/** @type {(runs: Runs, point: Runs["points"][0], place: number) => string[]} */
const pointTip = ({ per_point: perPoint, count, workload }, [, least, median, most, number], place) => {
  const name = known(workload) ? [workloadName(workload)] : [];
  if (perPoint === 1) return [duration(median), `run ${commas(number)}`, ...name];
  return [
    `median ${duration(median)}`,
    `${duration(least)} to ${duration(most)}`,
    `runs ${commas(place * perPoint + 1)} to ${commas(Math.min((place + 1) * perPoint, count))}`,
    ...name,
  ];
};

/** @type {(series: Runs[], id: string, conditions?: Conditions) => HTMLElement} */
const runsOverTime = (series, id, conditions) => {
  const all = series
    .flatMap((runs) => runs.points.map((point, place) => ({ runs, point, place })))
    .sort((a, b) => a.point[0] - b.point[0]);
  const low = Math.min(...all.map(({ point }) => point[1]));
  const high = Math.max(...all.map(({ point }) => point[3]));
  const margin = Math.max((high - low) * 0.08, 1);
  // A slow workload would otherwise press all runs of a fast one onto the axis.
  const isLogarithmic = series.length > 1 && low > 0 && high > 8 * low;
  const endNs = all[all.length - 1].point[0];
  const timeScale = (/** @type {Box} */ box) => linear(0, endNs, box.left + 6, box.right - 6, 70);
  const drawn = plot("Each run's time, in order", 220, (box, mark) => {
    const x = timeScale(box);
    const y = isLogarithmic
      ? logarithmic(low / 1.3, high * 1.3, box.bottom, box.top)
      : linear(Math.max(low - margin, 0), high + margin, box.bottom, box.top, 36);
    const ranges = series.map((runs) => {
      const lines = runs.points.map(([start, least, , most]) => `M${x(start)},${y(least)}V${y(most)}`);
      return svg("path", { class: "ranges", style: toneOf(runs), d: lines.join("") });
    });
    const dots = all.map(({ runs, point, place }) => {
      const r = runs.points.length > 300 ? 1.8 : 3;
      const dot = svg("circle", { class: "run", style: toneOf(runs), cx: x(point[0]), cy: y(point[2]), r });
      return mark(dot, pointTip(runs, point, place));
    });
    const showY = isLogarithmic ? (/** @type {number} */ ns) => duration(ns).replace(/\.0+/, "") : timeTicks(y);
    return [axes(box, x, timeTicks(x), y, showY), ...ranges, ...dots];
  });
  const perPoint = Math.max(...series.map((runs) => runs.per_point));
  const group = `${series.length > 1 ? "up to " : ""}${commas(perPoint)} runs`;
  const hint = perPoint === 1 ? "Each dot is a run." : `Each dot is the median of ${group}, and its line their range.`;
  return card(
    id,
    "Runs over time",
    isLogarithmic ? `${hint} The scale is logarithmic.` : hint,
    drawn,
    series.length > 1 && workloadLegend(series.map(({ workload }) => workload)),
    ...(conditions ? conditionViews(conditions, series[0].first_sample_ns ?? 0, endNs, timeScale) : []),
  );
};

/**
 * Several workloads get no histogram, because it would show a longer input as a slow run.
 * @type {(series: Runs[], latency?: Latency, conditions?: Conditions) => HTMLElement[]}
 */
export const runCards = (series, latency, conditions) => {
  if (series.length > 1) return [runsOverTime(series, "runs", conditions)];
  if (!(series[0]?.count > 1) || !latency) return [];
  return [histogram(series[0], latency), runsOverTime(series, "course", conditions)];
};
