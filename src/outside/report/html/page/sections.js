// The top bar's list of the sections that the page shows.

import { button, part } from "./dom.js";

/** @type {Record<string, string>} */
const sectionNames = {
  scaling: "Scaling",
  verdict: "Verdict",
  accuracy: "Accuracy",
  blocks: "Blocks",
  workloads: "Workloads",
  findings: "Findings",
  time: "Time",
  devices: "Devices",
  waterfall: "Changes",
  paste: "Use it",
  trials: "Trials",
  layers: "Layers",
  code: "Code",
  memory: "Memory",
  roofline: "Roofline",
  runs: "Latency",
  timeline: "Timeline",
};

export function listSections() {
  const ids = [...document.querySelectorAll("section")].map(({ id }) => id).filter((id) => id in sectionNames);
  // These are buttons, because inside a notebook's frame a link to "#id" would load the notebook itself.
  part("nav").replaceChildren(
    ...ids.map((id) =>
      button(sectionNames[id], () => {
        document.getElementById(id)?.scrollIntoView();
        document.getElementById(id)?.focus({ preventScroll: true });
      }),
    ),
  );
}

/**
 * Replaces sections, and scrolls so that the one that the reader was looking at stays where it was.
 * @param {() => void} replace
 */
export function keepingPlace(replace) {
  const places = [...document.querySelectorAll("section[id]")].map((node) => ({
    id: node.id,
    box: node.getBoundingClientRect(),
  }));
  const isScrolled = places.some(({ box }) => box.top < innerHeight / 4);
  replace();
  listSections();
  const kept = places.find(({ id, box }) => box.bottom > innerHeight / 4 && document.getElementById(id));
  if (isScrolled && kept) scrollBy(0, part(`#${kept.id}`).getBoundingClientRect().top - kept.box.top);
}
