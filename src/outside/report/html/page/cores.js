// Says which cores ran, in the words of the text reports.

import { plural } from "./format.js";

/** @param {number[]} cores */
export function namedCores(cores, name = "") {
  const firsts = cores.filter((core, i) => cores[i - 1] !== core - 1);
  const lasts = cores.filter((core, i) => cores[i + 1] !== core + 1);
  const list = firsts.map((first, i) => (first === lasts[i] ? first : `${first}-${lasts[i]}`)).join(",");
  return `${cores.length === 1 ? "core" : "cores"} ${list}${name ? ` (${name})` : ""}`;
}

/**
 * There are no words if the machine's cores are equal and the model could use them all.
 * @param {Profile} profile
 */
export function coreWords({ machine, program }) {
  if (program)
    return (program.clusters ?? []).map(
      ({ name, cores = [], runs = 0 }) => `${plural(runs, "run")} on ${namedCores(cores, name)}`,
    );
  const used = machine?.used_cores ?? [];
  const clusters = machine?.clusters ?? [];
  if (used.length === 0) return [];
  if (clusters.length < 2) return used.length < (machine?.cores ?? 0) ? [namedCores(used)] : [];
  const names = clusters.filter(({ cores }) => cores?.some((core) => used.includes(core))).map(({ name }) => name);
  return [namedCores(used, [...new Set(names)].join(" + "))];
}
