// The top of a profile's page: what ran, how fast, and what to do about it.

import { coreWords } from "./cores.js";
import { bar, card, codeBlock, el, heading, tile } from "./dom.js";
import {
  amount,
  bytes,
  commas,
  duration,
  fixed,
  known,
  modelWords,
  namedTimes,
  over,
  percent,
  plural,
} from "./format.js";
import { generationTiles } from "./generation.js";
import { isMixed, perRun } from "./layers.js";
import { sizeWords } from "./workloads.js";

const mostLatencyTiles = 3;

/** @type {(profile: Profile) => string[]} */
const selectionWords = ({ selection }) =>
  selection ? [`workload ${selection.workload}`, ...(selection.run ? [`run ${commas(selection.run)}`] : [])] : [];

/** @param {Profile} profile */
export function profileHeading(profile) {
  const { title, model, program, source, machine, macs_per_run: whole, known_macs_per_run: macs } = profile;
  const isAlike = !isMixed(profile) && !(profile.generation?.prefill && profile.generation.decode);
  const command = program?.command?.map((word, i) => (i === 0 ? word.split("/").pop() : word)).join(" ");
  return heading(
    title ?? model?.name?.split("/").pop() ?? command ?? (source?.format ? `${source.format} profile` : "Profile"),
    [
      ...modelWords(model),
      ...(program?.runtimes ?? []),
      ...coreWords(profile),
      ...selectionWords(profile),
      !!macs && isAlike && `${whole ? "" : "at least "}${amount(macs)} MACs`,
      machine?.processor,
    ],
  );
}

/** @type {(latency: Latency, of?: string, size?: string) => HTMLElement} */
const latencyTile = (latency, of, size) => {
  const { median_ns: median, mean_ns: mean, runs } = latency;
  const figures = { p90: latency.p90_ns, p99: latency.p99_ns, max: latency.max_ns, mean: median && mean };
  return tile(
    (known(median) ? "Median latency" : "Mean latency") + (of ? `: ${of}` : ""),
    duration(median ?? mean),
    runs !== 1 && namedTimes(figures),
    !!runs &&
      plural(runs, "run") +
        (size ? ` of ${size}` : "") +
        (latency.profiled ? ", including the profiler's unknown overhead" : " without the profiler"),
  );
};

/**
 * The runs of several workloads have no latency in common, so those with the most time get a tile each. The tiles of
 * `generation` already cover a language model's steps.
 * @type {(profile: Profile) => Child[]}
 */
const latencyTiles = (profile) => {
  const { latency, runs, generation, workloads = [] } = profile;
  if (generation && (profile.program || isMixed(profile) || workloads[0]?.phase)) return [];
  if (isMixed(profile)) {
    return [...workloads]
      .sort((a, b) => (b.profiled_ns ?? 0) - (a.profiled_ns ?? 0))
      .slice(0, mostLatencyTiles)
      .map((workload) => workload.latency && latencyTile(workload.latency, workload.name));
  }
  const [only] = workloads;
  if (latency) return [latencyTile(latency, undefined, only && sizeWords(only))];
  return [tile("Latency", "?", runs ? `The profile has only sums over ${plural(runs, "run")}.` : "No run is marked.")];
};

/** @param {Profile} profile */
export function tiles(profile) {
  const { latency, lifetime, memory, overhead, overhead_interval: interval, bound_ns: bound } = profile;
  const { runs_per_second: perSecond, most_runs_at_once: atOnce = 0 } = profile;
  const pacing = latency?.pacing;
  // The bound is that of the mean run, which in a set of examples may do much more work than the median one.
  const meanRun = pacing ? over(profile.profiled_ns, profile.runs) : latency?.mean_ns;
  const run = (profile.model?.examples ?? 0) > 1 ? meanRun : (pacing?.service_ns ?? latency?.median_ns ?? meanRun);
  const ofPeak = isMixed(profile) || profile.mostly_unbounded ? null : over(bound, run);
  return el(
    "section",
    { class: "tiles", "aria-label": "Summary" },
    ...generationTiles(profile.generation),
    !latency &&
      !!profile.profiled_ns &&
      tile(profile.runs ? "Time in a run" : "Total time", duration(perRun(profile, profile.profiled_ns))),
    ...latencyTiles(profile),
    lifetime &&
      tile(
        "Whole recording",
        duration(lifetime.duration_ns),
        latency && `${plural(lifetime.runs, "run")}, the slowest ${duration(latency.max_ns)}`,
        `the plots and tables cover the last ${duration(lifetime.window_ns)}`,
      ),
    // Where runs overlap, the latency does not tell the throughput. A language model's is given in tokens.
    known(perSecond) &&
      atOnce > 1 &&
      !profile.generation &&
      tile("Rate", `${fixed(perSecond, perSecond < 100 ? 1 : 0)} runs/s`, `up to ${commas(atOnce)} at a time`),
    pacing &&
      tile(
        "Paced at",
        `${commas(1e9 / pacing.period_ns)}/s`,
        `a run alone ${duration(pacing.service_ns)}`,
        `longest wait ${duration(pacing.longest_wait_ns)}`,
      ),
    known(ofPeak) &&
      tile("Of the machine's limit", percent(ofPeak), bar(ofPeak, "--accent"), `${duration(bound)} at its peaks`),
    known(memory?.peak_bytes) &&
      tile(
        "Memory at peak",
        `+${bytes(memory?.peak_bytes)}`,
        known(memory?.weights_bytes) && `weights ${bytes(memory?.weights_bytes)}`,
        known(memory?.activations_bytes) && `activations ${bytes(memory?.activations_bytes)}`,
      ),
    known(latency?.load_ns)
      ? tile("Load", duration(latency?.load_ns), `first run ${duration(latency?.first_ns)}`)
      : !profile.generation && known(latency?.first_ns) && tile("First run", duration(latency?.first_ns)),
    known(overhead) &&
      tile(
        "Profiling adds",
        percent(overhead),
        interval ? `${percent(interval[0])} to ${percent(interval[1])}` : "too few runs for an interval",
        plural(profile.runs, "profiled run"),
      ),
  );
}

/** @type {(profile: Profile, layers: Layer[]) => Child} */
export const findingsCard = ({ findings = [] }, layers) => {
  if (findings.length === 0) return false;
  /**
   * A line of evidence that begins with a layer's name becomes a button that selects the layer.
   * @param {string} text
   * @param {string} [workload] A layer has a row for each phase, and the one of this workload is meant.
   */
  const evidence = (text, workload) => {
    const begins = (/** @type {string | undefined} */ name) =>
      !!name && text.startsWith(name) && /^($|[:,]? )/.test(text.slice(name.length));
    const labelled = layers.filter(({ label }) => begins(label));
    const named = labelled.length > 0 ? labelled : layers.filter(({ name }) => begins(name));
    const layer = named.find(({ phase }) => phase && workload?.endsWith(phase)) ?? named[0];
    return el("li", "", layer ? el("button", { type: "button", "data-layer": layer.id }, text) : text);
  };
  return card(
    "findings",
    "Findings",
    findings.some(({ share, evidence: lines }) => known(share) && lines?.length)
      ? "Findings use typical times, without stalls or the profiler's known overhead, so they can differ from the " +
          "means in the tables."
      : "",
    el(
      "ol",
      "findings",
      ...findings.map((finding) => {
        const savesMemory = known(finding.saving_bytes);
        const extent = known(finding.share) ? percent(finding.share) : savesMemory ? "of memory" : "once";
        const fix = finding.fix ?? "";
        return el(
          "li",
          "",
          el(
            "div",
            "saving",
            el("strong", "", savesMemory ? bytes(finding.saving_bytes) : duration(finding.saving_ns)),
            el("span", "", `${finding.measured ? "measured" : "estimated"} saving, ${extent}`),
          ),
          el(
            "div",
            "",
            el("h3", "", finding.message),
            el("ul", "evidence", ...(finding.evidence ?? []).map((line) => evidence(line, finding.workload))),
            fix.includes("\n") ? codeBlock(fix) : fix && el("p", "fix", el("b", "", "Fix "), fix),
          ),
        );
      }),
    ),
  );
};
