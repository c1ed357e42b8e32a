#include "outside/analysis/code/sampled_code.h"

#include <cmath>

#include "outside/analysis/counted_time.h"
#include "outside/trace/sample_places.h"

namespace opscope {
namespace {

constexpr int64_t least_samples_for_threads = 20;
constexpr double most_ambiguous_share = 0.05;

void add_times(OutsideCode& sum, const OutsideCode& more) {
  for (const auto time :
       {&OutsideCode::time_ns, &OutsideCode::inside_runs_ns, &OutsideCode::waiting_ns, &OutsideCode::lock_wait_ns})
    sum.*time = add(sum.*time, more.*time);
}

// Extension modules, such as NumPy's, are not a part of it, but a framework's bindings are.
bool is_interpreter(std::string_view library) {
  return library.starts_with("python") || library.starts_with("libpython") || library.ends_with("_python.so");
}

std::vector<OutsideCode> ranked(const std::map<CodeLocation, OutsideCode>& by_place) {
  const auto all = std::views::values(by_place);
  std::vector<OutsideCode> codes(all.begin(), all.end());
  std::ranges::stable_sort(codes, std::greater(), &OutsideCode::time_ns);
  return codes;
}

class CodeSummer {
 public:
  CodeSummer(Breakdown& breakdown, const Trace& trace, Counting counting)
      : trace_(trace), counted_(trace, counting), all_runs_(trace, Counting::all_runs), row_of_(trace.sites.size()) {
    for (Row& row : breakdown.rows) {
      if (row.level == Level::op || row.level == Level::kernel) row_of_[row.site] = &row;
    }
    has_operators_ = std::ranges::count(breakdown.rows, Level::op, &Row::level) != 0;
    measure_runs();
  }

  SamplingSums sum() && {
    place_samples(trace_, [&](const PlacedSample& placed) { add_sample(placed); });
    for (auto& [row, helpers] : helpers_)
      row->sampled_threads = {helpers.threads.size() + 1, scale_ * helpers.own_ns, scale_ * helpers.worked_ns};
    sums_.outside = ranked(outside_);
    sums_.asleep = ranked(asleep_);
    if (gap_samples_ > 0) sums_.interpreter_share = interpreter_samples_ / gap_samples_;
    sums_.period_ns = trace_.code->period_ns;
    sums_.sees_kernel = trace_.code->sees_kernel;
    sums_.widest = trace_.code->widest;
    return std::move(sums_);
  }

 private:
  struct Helpers {
    std::set<const SampledThread*> threads;
    double own_ns = 0;     // the time in which the caller worked
    double worked_ns = 0;  // the same for its helpers
  };

  // `run` samples only some of its profiled runs, so their times are scaled up to all.
  void measure_runs() {
    double all_ns = 0;
    double sampled_ns = 0;
    for (const CountedTime::Owner runner : counted_.runners()) {
      for (const Interval run : counted_.runs_of(runner)) {
        extent_ = {std::min(extent_.start, run.start), std::max(extent_.end, run.end)};
        all_ns += static_cast<double>(run.end - run.start);
        sampled_ns += static_cast<double>(std::max<int64_t>(
            std::min(run.end, trace_.code->ended_ns) - std::max(run.start, trace_.code->began_ns), 0));
      }
    }
    if (sampled_ns > 0) scale_ = all_ns / sampled_ns;
    // What precedes the first counted run is start-up. The time between runs belongs to no workload, nor to `run`.
    if (counted_.every_span() && !trace_.runs.empty()) extent_ = {0, INT64_MAX};
    if (counted_.leaves_out_runs() || !trace_.recording) extent_ = {};
  }

  void add_sample(const PlacedSample& placed) {
    const int64_t time = placed.sample.time_ns;
    if (placed.served.has_work() && !placed.is_python && counted_.holds(counted_.owner_of(*placed.served.lane), time)) {
      ++sums_.samples;
      for (const uint32_t site : {placed.served.operator_site, placed.served.kernel_site}) {
        if (Row* row = row_of_[site]) add_to_row(*row, placed);
      }
    }
    const CountedTime::Owner owner =
        counted_.owner_of({.process = placed.thread.process, .thread = placed.thread.thread});
    if (placed.is_ambiguous && counted_.holds(owner, time)) ++sums_.ambiguous_samples;
    const bool is_in_operator = has_operators_ ? placed.own.operator_site != 0 : placed.own.kernel_site != 0;
    if (is_in_operator || placed.role == ThreadRole::pool) return;

    const bool is_caller = placed.role == ThreadRole::caller;
    if (is_caller && is_in_any(counted_.runs_of(owner), time)) return add_outside(placed, true);
    const bool is_in_uncounted_run = is_caller && is_in_any(all_runs_.runs_of(owner), time);
    if (!is_in_uncounted_run && time >= extent_.start && time < extent_.end) add_outside(placed, false);
  }

  void add_to_row(Row& row, const PlacedSample& placed) {
    const CodeLocation& location = placed.location;
    RowCode& code = row.code ? *row.code : row.code.emplace();
    ++code.samples;
    ++code.activities[static_cast<size_t>(location.activity)];
    const FunctionName name{location.function, std::string(location.file_name())};
    ++code.functions[name];
    if (location.activity != Activity::spinning) ++code.working_functions[name];
    const bool is_work = location.activity != Activity::spinning && location.activity != Activity::profiler;
    if (is_work && location.instructions != InstructionSet::unknown)
      ++code.instructions[static_cast<size_t>(location.instructions)];

    // A pool's thread calls the kernel to sleep or to let another thread run, and may be another model's that spins.
    const bool is_helper = placed.role == ThreadRole::pool;
    if (!is_work || (is_helper && location.activity == Activity::system_calls)) return;
    Helpers& helpers = helpers_[&row];
    if (is_helper) helpers.threads.insert(&placed.thread);
    (is_helper ? helpers.worked_ns : helpers.own_ns) += placed.sample.weight_ns;
  }

  // A thread that runs Python has both kinds of sample, and its Python frames say more.
  void add_outside(const PlacedSample& placed, bool is_inside_run) {
    const CodeLocation& location = placed.location;
    const int64_t ns = std::llround(std::min(placed.sample.weight_ns * (is_inside_run ? scale_ : 1), 0x1p61));
    const bool has_python = !placed.thread.python.empty();
    if (!placed.is_python) ++sums_.samples;
    if (!placed.is_python && is_inside_run && location.activity != Activity::profiler) {
      ++gap_samples_;
      interpreter_samples_ += is_interpreter(location.file_name()) ? 1 : 0;
    }
    if (location.activity == Activity::profiler) return void(sums_.profiler_ns = add(sums_.profiler_ns, ns));
    // Between runs, a thread that sleeps is most often only waiting for work.
    const bool is_idle = location.activity == Activity::waiting && !is_inside_run;
    if (placed.is_python != has_python || (is_idle && placed.role != ThreadRole::caller)) return;

    const CodeLocation place{location.function, location.file, location.line};
    add_times((is_idle ? asleep_ : outside_).try_emplace(place, OutsideCode{place, placed.is_python}).first->second,
              {.time_ns = ns,
               .inside_runs_ns = is_inside_run ? ns : 0,
               .waiting_ns = location.activity == Activity::waiting ? ns : 0,
               .lock_wait_ns = location.activity == Activity::waiting_for_lock ? ns : 0});
  }

  const Trace& trace_;
  CountedTime counted_;
  CountedTime all_runs_;
  std::vector<Row*> row_of_;  // by site
  bool has_operators_ = false;
  Interval extent_{INT64_MAX, 0};  // The time in which samples between runs are counted.
  double scale_ = 1;
  SamplingSums sums_;
  std::map<Row*, Helpers> helpers_;
  std::map<CodeLocation, OutsideCode> outside_;
  std::map<CodeLocation, OutsideCode> asleep_;
  double gap_samples_ = 0;
  double interpreter_samples_ = 0;
};

}  // namespace

void add_sampled_code(Breakdown& breakdown, const Trace& trace, Counting counting) {
  if (trace.code) breakdown.sampling = CodeSummer(breakdown, trace, counting).sum();
}

void add_sampled_parallelism(Breakdown& breakdown) {
  const auto& sums = breakdown.sampling;
  if (!sums || static_cast<double>(sums->ambiguous_samples) > most_ambiguous_share * static_cast<double>(sums->samples))
    return;
  for (Row& row : breakdown.rows) {
    const SampledThreads& sampled = row.sampled_threads;
    if (row.parallel.threads != 0 || sampled.helpers_ns == 0 || row.code->samples < least_samples_for_threads) continue;
    const double available_ns = static_cast<double>(row.self_ns) * static_cast<double>(sampled.threads);
    row.parallel = {static_cast<uint32_t>(sampled.threads),
                    std::min(sampled.caller_ns + sampled.helpers_ns, available_ns), available_ns};
  }
}

std::vector<OutsideCode> by_function(const std::vector<OutsideCode>& lines) {
  std::vector<OutsideCode> functions;
  std::map<std::pair<std::string_view, std::string_view>, size_t> places;
  for (const OutsideCode& line : lines) {
    const auto [place, is_new] = places.try_emplace({line.location.function, line.location.file}, functions.size());
    is_new ? functions.push_back(line) : add_times(functions[place->second], line);
  }
  std::ranges::stable_sort(functions, std::greater(), &OutsideCode::time_ns);
  return functions;
}

}  // namespace opscope
