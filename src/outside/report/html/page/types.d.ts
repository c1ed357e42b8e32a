// The types of the data that html/page.cc embeds in the page, and of the values that the scripts share.
// Results have the fields that docs/commands.md lists, except that null fields are left out.

interface Page {
  kind: "profile" | "sweep" | "compare" | "tune" | "plain";
  version: string;
  notes: string[]; // what was merged or left out
  result: Profile & Comparison & Tuning & Sweep;
  runs?: Runs[];
  timeline?: Timeline | null;
  label_rows?: number[]; // as in a View
  views?: View[];
  text?: string;
}

// What the switch of workloads can show: one workload alone, or all together.
interface View {
  workload?: number; // its id
  result: Profile;
  label_rows?: number[]; // for each of the timeline's labels, the index in `ops` of the row that counts it, or -1
}

// What a profile's views take from its trace.
interface Recorded {
  runs?: Runs[];
  timeline?: ShownTimeline | null;
  switchTo?: (workload: number) => (() => void) | undefined;
}

type Maybe = number | null | undefined;
type Child = Node | string | false | null | undefined;
type Fact = [label: string, value: string | false | undefined];
type Settings = Record<string, string>;
type Numbers<Names extends string> = Partial<Record<Names, number>>;

interface Tensor {
  name?: string;
  type?: string;
  shape?: number[]; // at the first call
  shape_range?: { min?: number[]; max?: number[] }; // only if the shape varies; empty if the number of axes does
}

interface Row extends Numbers<
  | "calls"
  | "self_ns"
  | "total_ns"
  | "device_ns"
  | "macs"
  | "bytes"
  | "of_peak"
  | "intensity"
  | "macs_per_second"
  | "bytes_per_second"
  | "threads"
  | "parallel_efficiency"
  | "mean_ns"
  | "min_ns"
  | "max_ns"
  | "stddev_ns"
  | "operators"
  | "in_block" // the index in `blocks` of the innermost one that holds it
> {
  code?: {
    samples: number;
    instructions?: Record<string, number>;
    activities?: Record<string, number>;
    functions?: { name?: string; library: string; share: number }[];
  };
  allocations?: number;
  allocated_bytes?: number;
  total_allocated_bytes?: number;
  main_function?: string; // the one with the most samples that are not spinning
  block?: string;
  name?: string;
  label?: string;
  runtime_name?: string;
  type?: string;
  kind?: string;
  level?: string;
  model?: string;
  phase?: string;
  precision?: string;
  bound?: string;
  peak_types?: string[];
  delegated?: boolean;
  layers?: string[];
  launched_by?: string[];
  counters?: Record<string, number>;
  inputs?: Tensor[];
  outputs?: Tensor[];
}

// A row, with the values that the views derive from it. `id` is its index in `ops`. `ns` is the time in one run that
// ranks it: its time on devices if `byDevice` is true, and otherwise its self time.
interface Layer extends Row {
  id: number;
  title: string;
  kind: string;
  level: string;
  byDevice: boolean;
  ns?: number;
  share?: number;
}

interface Named {
  title: string;
  name?: string;
  type?: string;
  level?: string;
  phase?: string;
}

interface Outlier {
  path: string;
  total_ns: number;
  usual_ns: number;
}

interface Block extends Numbers<
  "parent_index" | "repeats" | "total_ns" | "device_ns" | "macs" | "a_ns" | "b_ns" | "added_error"
> {
  path: string;
  model?: string;
  outlier?: Outlier;
}

// A block in its tree. The root, and the branch that holds one model's blocks, have no `block`.
interface Branch {
  name: string; // the part of its path after its parent's
  title: string;
  key: string; // the same in every workload
  weight: number;
  block?: Block;
  parent?: Branch;
  children: Branch[]; // the heaviest first
}

interface Tree {
  root: Branch;
  branches: Branch[]; // in the order of `blocks`
  factsOf: (branch: Branch) => Fact[];
}

// How a tree shows its branches. `top` is the branch that it is zoomed in on.
interface TreeLook {
  header: HTMLElement;
  cells: (branch: Branch, top: Branch) => Child[];
  rests: (top: Branch, listed: Branch[]) => Child[][]; // the lines that make the listed children add up to `top`
  figure: (branch: Branch) => string;
  paint?: (branch: Branch) => string; // a CSS background; without it there is no icicle
  note?: (branch: Branch) => Child;
}

type BySize = Record<"min_size" | "max_size" | "runs" | "median_ns", number>;

interface Workload extends Numbers<"runs" | "profiled_ns" | "macs_per_run" | "known_macs_per_run"> {
  id: number;
  name: string;
  model?: string;
  phase?: string;
  latency?: Latency;
  size_unit?: string;
  by_size?: BySize[];
}

interface Generation extends Numbers<
  "requests" | "first_token_ns" | "token_growth_ns" | "cache_bytes" | "between_steps_ns" | "of_bandwidth"
> {
  prefill?: Numbers<"tokens" | "tokens_per_second" | "time_ns" | "bytes">;
  decode?: Generation["prefill"];
  token_ns?: Numbers<"median_ns" | "p90_ns" | "p99_ns" | "max_ns">;
  encoder?: Numbers<"calls" | "calls_per_request" | "time_ns">;
}

interface Latency extends Numbers<
  "median_ns" | "p90_ns" | "p99_ns" | "mean_ns" | "min_ns" | "max_ns" | "cpu_ns" | "first_ns" | "load_ns" | "runs"
> {
  profiled?: boolean;
  pacing?: { period_ns: number; service_ns: number; longest_wait_ns: number };
}

interface Model {
  name?: string;
  runtime?: string;
  runtime_version?: string;
  threads?: number;
  examples?: number;
  settings?: Settings;
  inputs?: Tensor[];
}

interface Rate {
  one_thread: number;
  all_threads: number;
}

interface Peaks {
  compute: { type: string; macs_per_second: Rate }[];
  memory: { level: string; read_bytes_per_second: Rate; mixed_bytes_per_second: Rate }[];
}

interface NominalPeaks {
  macs_per_second: Record<string, number>;
  bytes_per_second: number;
}

type Roofs = Record<"compute" | "memory", { name: string; peak: number }[]>;

interface MemoryLevel {
  time_ns: number;
  bytes: number;
}

interface Holder {
  name: string;
  bytes: number;
  function?: string;
  file?: string;
  line?: number;
  mapped_bytes: number;
  library_function?: string;
}

interface Memory extends Numbers<
  "peak_bytes" | "weights_bytes" | "activations_bytes" | "resident_peak_bytes" | "heap_peak_bytes" | "retained_bytes"
> {
  resident?: MemoryLevel[];
  heap?: MemoryLevel[];
  heap_device?: string;
  held_at_peak?: Holder[];
  retained?: Holder[];
}

interface Finding {
  message?: string;
  evidence?: string[];
  fix?: string;
  workload?: string;
  saving_ns?: number;
  saving_bytes?: number; // if it is set, the fix saves memory instead of time
  share?: number; // absent for a cost that is paid only once
  measured?: boolean;
}

interface Profile extends Numbers<
  "runs" | "overhead" | "macs_per_run" | "known_macs_per_run" | "bound_ns" | "profiled_ns" | "unattributed_ns"
> {
  title?: string;
  runs_per_second?: number;
  most_runs_at_once?: number;
  mostly_unbounded?: boolean | null;
  source?: { format?: string };
  model?: Model;
  program?: {
    command?: string[];
    runtimes?: string[];
    clusters?: Cluster[];
    models?: { name: string; runtime: string; latency: Latency }[];
  };
  machine?: Machine;
  latency?: Latency;
  lifetime?: { duration_ns: number; window_ns: number; runs: number };
  sampling?: { profiler_ns: number };
  outside?: OutsideCode[];
  generation?: Generation;
  workloads?: Workload[];
  selection?: { workload: string; run?: number };
  has_structure?: boolean; // its blocks say more than a list of layers would
  blocks_on_device?: boolean; // the text ranks its blocks by their time on the device
  blocks?: Block[];
  memory?: Memory;
  overhead_interval?: number[];
  ops?: Row[];
  devices?: ({ name?: string; nominal_peaks?: NominalPeaks } & Numbers<
    "index" | "busy_ns" | "idle_ns" | "kernels" | "kernel_ns" | "transfer_bytes" | "median_delay_ns"
  >)[];
  ranks?: Numbers<"rank" | "compute_ns" | "communication_ns" | "overlap_ns" | "idle_ns" | "runs">[];
  slowest?: (Numbers<"run" | "duration_ns" | "usual_ns" | "size" | "usual_size"> & {
    cause?: string;
    workload?: string;
    size_unit?: string;
    grew?: { name: string }[];
  })[];
  gpu_metrics?: { metrics?: string[]; ranges?: { name: string; values?: Record<string, number>; of_peak?: number }[] };
  findings?: Finding[];
  warnings?: string[];
  varied?: Settings;
  // These four say where a runtime stands in a ranking.
  rank?: number;
  ratio?: number;
  interval?: [number, number];
  outputs?: Comparison["outputs"];
}

interface Sweep {
  sweep: Profile[];
  ranking?: Ranking;
  warnings?: string[];
}

interface Ranking {
  conclusion: string;
  fastest: string[];
  pairs: number;
  reference: string;
  made_up_inputs: boolean;
  blocks: BlockTimes[];
}

interface BlockTimes {
  path: string;
  times_ns: Record<string, Maybe>;
  fastest?: string;
}

interface OutsideCode extends Numbers<"line" | "inside_runs_ns" | "lock_wait_ns"> {
  function?: string;
  file: string;
  time_ns: number;
}

// A part of the flame graph.
interface Flame {
  name: string;
  ns: number;
  parent?: Flame;
  children: Map<string, Flame>;
}

interface Conditions {
  governor?: string;
  frequency?: { median_hz: number };
  temperature?: { sensor?: string };
  energy?: { covers: string; watts?: number; joules_per_run?: number };
  samples?: { time_ns: number; frequency_hz?: number; celsius?: number }[];
}

interface Runs {
  workload?: number; // absent if there is only one, and for the series of all minor ones
  count: number;
  per_point: number;
  first_sample_ns?: number; // when the first sample of the conditions was taken, on the clock of `points`
  points: [start_ns: number, min_ns: number, median_ns: number, max_ns: number, first_run: number][];
  histogram: { low_ns: number; width_ns: number; counts: number[]; beyond: number };
}

interface Timeline {
  length_ns: number;
  spans: number;
  merged: number; // how many of the spans were merged into pieces
  resolution_ns: number;
  hidden_spans: number;
  hidden_lanes: number;
  stretches: { name: string; start_ns: number; end_ns: number; whole: boolean; workload?: number }[];
  labels: { row?: number; name?: string; level?: string; kind?: string; workload?: number }[];
  // A line has five numbers for each piece: its start, relative to the previous piece's; its length; the index of its
  // label, or -1; its number of spans; and the percentage of its length that those spans fill.
  lanes: { group: string; name: string; device: boolean; lines: number[][] }[];
}

// The timeline under the switch of workloads. `whole` is the profile of all of them, and `rows` a View's `label_rows`.
interface ShownTimeline extends Timeline {
  whole: Profile;
  rows: number[];
  workload?: number;
}

interface Label {
  title: string;
  forms: string[]; // ever shorter ways to write it
  colour: string;
  isElsewhere: boolean; // it is no part of the workload that is shown
  layer?: number;
  in_block?: number;
}
interface Piece {
  start: number;
  end: number;
  label: Label;
  spans: number;
  busy: number;
}
interface Line {
  top: number;
  pieces: Piece[];
}
interface Stack {
  headings: { top: number; text: string }[];
  lines: Line[];
  height: number;
}
interface Interval {
  start: number;
  end: number;
}

interface Judged {
  verdict?: string;
  ratio?: number;
  interval?: number[];
  pairs?: number;
}
interface Cluster {
  name?: string;
  cores?: number[];
  runs?: number;
}

interface Machine {
  processor?: string;
  cores?: number;
  clusters?: Cluster[];
  used_cores?: number[];
  peaks?: Peaks;
  conditions?: Conditions;
}

interface Side {
  name?: string;
  format?: string;
  cores?: number[];
  model?: Model;
  latency?: Latency;
  peak_bytes?: number;
}

// What --accuracy adds to a layer.
interface LayerError extends Numbers<"relative_error" | "added_error" | "saturated" | "position"> {
  problem?: string;
  a_tensor?: string;
  b_tensor?: string;
  is_worst?: boolean;
  is_first_nonfinite?: boolean;
  is_advised?: boolean;
}

interface Change extends Judged, LayerError, Numbers<"a_ns" | "b_ns" | "in_block"> {
  name: string;
  kind: string;
  a_layers: string[];
  b_layers: string[];
}

// `id` is the layer's index in `layers`, and `ns` is how much longer it takes in B.
type ChangedLayer = Change & { id: number; ns: number };

interface Accuracy {
  examples: number;
  first_nonfinite?: { side: "a" | "b"; layer: string; value: "nan" | "infinity"; example?: string };
  undone_delegates: { side: "a" | "b"; output_error?: number; outputs_agree: boolean }[];
  advice?: { side: "a" | "b"; layers: string[]; error?: number; expected_error: number; cost_ns: number; code: string };
  error_is_spread: boolean;
}

interface Comparison extends Judged {
  a: Side;
  b: Side;
  margin: number;
  gate?: {
    limit?: number;
    failed: boolean; // either gate failed
    unsure?: boolean; // of the gate on time
    error_limit?: number; // the other four are present only with it
    error_failed?: boolean;
    error_unsure?: boolean;
    outputs_mismatch?: boolean; // an output has a NaN or another shape, so its error has no figure
    time_failed?: boolean;
  };
  has_time_gate: boolean;
  outputs: ({ name: string; problem?: string; example?: string } & Numbers<
    "max_abs_diff" | "cosine" | "relative_error" | "predictions" | "top1_agreement" | "kl_divergence"
  >)[];
  large_error: boolean;
  largest_error?: number; // absent if no output was compared, or if one has a problem
  accuracy?: Accuracy;
  worst_layer?: Change;
  made_up_inputs: boolean;
  layers: Change[];
  blocks?: Block[];
  layer_count: number;
  compared_layer_count: number; // those that have a position, listed or not
  difference_ns: number;
  remainder_ns: number;
  of_benchmarks: boolean;
  warnings: string[];
}

interface Trial extends Numbers<"ratio" | "relative_error"> {
  settings: Settings;
  outcome: string;
  problem?: string;
}

interface Tuning {
  for: "latency" | "throughput" | "cpu";
  model_name: string;
  runtime: string;
  settings: number;
  improved: boolean;
  start: Side;
  best: Side;
  command: string;
  code: string[];
  confirmation?: Judged & { changes: Settings };
  trials: Trial[];
  warnings: string[];
}

interface Column<T> {
  title: string;
  value: (item: T) => string | Maybe; // what to sort by; the column is left out if no item has a value
  show?: (value: any, item: T) => Child;
  style?: "name" | "words"; // absent for a column of numbers
}

type Box = Record<"left" | "right" | "top" | "bottom", number>;

interface Mark {
  node: Element;
  tip: string[];
  layer?: number;
}
interface Scale {
  (value: number): number;
  ticks: number[];
}
