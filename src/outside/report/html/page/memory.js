// Plots resident memory and the heap over time, and lists who allocated and who held the memory.

import { axes, linear, plot, timeTicks } from "./chart.js";
import { card, el, svg } from "./dom.js";
import { bytes, commas, duration, known, over } from "./format.js";
import { table } from "./table.js";

/** @type {(title: string, tone: string, levels: MemoryLevel[], endNs: number) => Child} */
const levelsPlot = (title, tone, levels, endNs) => {
  const highest = Math.max(1, ...levels.map((level) => level.bytes));
  // The ticks are round numbers of the unit in which they are written.
  const unit = 1024 ** Math.floor(Math.log2(Math.max(highest / 4, 1)) / 10);
  const style = `--tone: var(${tone})`;
  const drawn = plot(`${title} over time`, 170, (box, mark) => {
    const x = linear(0, endNs, box.left, box.right, 90);
    const y = linear(0, (highest * 1.05) / unit, box.bottom, box.top, 24);
    const placed = levels.map((level) => [x(level.time_ns), y(level.bytes / unit)]);
    const dots = placed.map(([cx, cy], i) =>
      mark(svg("circle", { class: "reading", style, cx, cy, r: 1.5 }), [
        bytes(levels[i].bytes),
        `after ${duration(levels[i].time_ns)}`,
      ]),
    );
    const line = svg("path", { class: "readings", style, d: `M${placed.join("L")}` });
    return [axes(box, x, timeTicks(x), y, (tick) => bytes(tick * unit)), line, ...dots];
  });
  return levels.length > 0 && el("div", "sensor", el("h3", "", title), drawn);
};

/** @type {(holder: Holder) => string} */
const originOf = ({ function: name, file, line, library_function: called }) =>
  name ? `${name} (${file}${known(line) ? `:${line}` : ""})${called ? ` › ${called}` : ""}` : (file ?? "");

/** @type {(title: string, holders?: Holder[]) => Child} */
const holdersTable = (title, holders = []) =>
  holders.length > 0 &&
  table(
    holders.slice(0, 12),
    [
      { title, style: "name", value: (holder) => holder.name },
      { title: "Bytes", value: (holder) => holder.bytes, show: bytes },
      { title: "By mmap", value: (holder) => holder.mapped_bytes, show: bytes },
      { title: "Mostly from", style: "name", value: originOf },
    ],
    { textOf: (holder) => holder.name },
  );

/** @type {(profile: Profile, layers: Layer[]) => Child} */
const allocationsTable = ({ runs }, layers) => {
  const allocating = layers
    .filter((layer) => layer.total_allocated_bytes)
    .sort((a, b) => (b.total_allocated_bytes ?? 0) - (a.total_allocated_bytes ?? 0));
  const each = (/** @type {Maybe} */ sum) => over(sum, runs || 1);
  return (
    allocating.length > 0 &&
    table(
      allocating,
      [
        { title: runs ? "Allocated in a run by" : "Allocated by", style: "name", value: (layer) => layer.title },
        { title: "With what it calls", value: (layer) => each(layer.total_allocated_bytes), show: bytes },
        { title: "Itself", value: (layer) => each(layer.allocated_bytes), show: bytes },
        { title: "Count", value: (layer) => each(layer.allocations), show: commas },
      ],
      { textOf: (layer) => layer.title },
    )
  );
};

/** @type {(profile: Profile, layers: Layer[]) => Child} */
export const memoryCard = (profile, layers) => {
  const { memory } = profile;
  if (!memory || (layers.length === 0 && !memory.heap)) return false;
  const { resident = [], heap = [], heap_device: device } = memory;
  const endNs = Math.max(0, ...[...resident, ...heap].map((level) => level.time_ns));
  const facts = [
    known(memory.resident_peak_bytes) && `Resident memory peaked at ${bytes(memory.resident_peak_bytes)}.`,
    known(memory.heap_peak_bytes)
      ? `The heap peaked at ${bytes(memory.heap_peak_bytes)} and ended at ${bytes(memory.retained_bytes)}.`
      : "record --memory says who allocates it.",
  ];
  return (
    endNs > 0 &&
    card(
      "memory",
      "Memory",
      facts.filter(Boolean).join(" "),
      levelsPlot("Resident", "--good", resident, endNs),
      levelsPlot(device ? `Heap on ${device}` : "Heap", "--accent", heap, endNs),
      holdersTable("Held at the peak by", memory.held_at_peak),
      holdersTable("Held at the end by", memory.retained),
      allocationsTable(profile, layers),
    )
  );
};
