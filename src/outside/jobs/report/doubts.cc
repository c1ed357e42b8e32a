#include "outside/jobs/report/doubts.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/base/units.h"
#include "outside/analysis/grouping.h"
#include "outside/analysis/total_macs.h"
#include "outside/machine/gpu_peaks.h"
#include "outside/machine/machine.h"

namespace opscope {
namespace {

void warn_if_above_peak(Warnings& warnings, const Trace& trace, const Breakdown& breakdown) {
  // Winograd's convolutions save up to this factor, and wrong peaks are rarely further off.
  constexpr double most_that_kernels_save = 4;
  const auto fastest = std::ranges::max_element(breakdown.rows, {}, &Row::of_peak);
  if (fastest == breakdown.rows.end() || !fastest->is_above_peak()) return;
  const double of_peak = fastest->of_peak().value_or(0);
  std::string_view cause =
      of_peak > most_that_kernels_save
          ? "its MACs or bytes are probably too high, because it uses only a part of its inputs"
          : "its kernel skips some of the work, or the peaks are too low and opscope machine should measure them again";
  if (trace.measurement && trace.machine && exceeds_quota(*trace.machine, trace.measurement->threads))
    cause = "the peaks are for the CPU quota, and more threads can exceed them until they are throttled";
  warnings.push_back(Warning{
      "above-peak",
      fmt::format("\"{}\" ran {:.2f} times as fast as the machine's peaks allow: {}", fastest->name, of_peak, cause)});
}

// The highest peak that any of the trace's GPUs has for the ways in which the row multiplies. It is 0 if unknown.
double highest_gpu_peak(const Trace& trace, const Row& row) {
  double highest = 0;
  for (const Device& device : trace.devices) {
    const auto peaks = nominal_peaks(device.name, device.compute_units);
    if (!peaks) return 0;
    for (size_t i = 0; i < arithmetic_names.size(); ++i) {
      if ((row.on_device->peak_types >> i & 1U) != 0) highest = std::max(highest, peaks->macs_by_arithmetic[i]);
    }
  }
  return highest;
}

// A cache explains an operator that is faster than a GPU's memory, but not one that is faster than its arithmetic.
void warn_if_above_gpu_peak(Warnings& warnings, const Trace& trace, const Breakdown& breakdown) {
  constexpr double clock_allowance = 1.05;
  const Row* fastest = nullptr;
  double most = clock_allowance;
  for (const Row& row : breakdown.rows) {
    if (!row.on_device || row.of_peak()) continue;
    const double peak = highest_gpu_peak(trace, row);
    if (peak <= 0 || row.macs_per_second() <= most * peak) continue;
    most = *row.macs_per_second() / peak;
    fastest = &row;
  }
  if (fastest == nullptr) return;
  warnings.push_back(
      Warning{"above-peak",
              fmt::format("\"{}\" multiplied {:.2f} times as fast as the GPU's nominal peak, so it has no bound: its "
                          "kernel skips some of the work, or the GPU runs above its nominal clock",
                          fastest->name, most)});
}

std::string_view explain(GapCause cause) {
  switch (cause) {
    case GapCause::computing:
      return "the processor was busy, probably with fused or compiled kernels that the runtime does not report, or "
             "with the program's own code";
    case GapCause::overhead:
      return "the processor was busy, probably copying inputs and outputs, handing work between threads, or running "
             "the program's own code";
    case GapCause::waiting:
      return "the thread was waiting, probably for input, a lock, or a thread or device that opscope does not see";
    case GapCause::unknown: break;
  }
  return "the profile may leave out compiled kernels, the program's own code or waiting, and any MACs there are not "
         "counted";
}

void warn_if_mostly_unattributed(Warnings& warnings, const Breakdown& breakdown) {
  if (!breakdown.gap_cause) return;
  const double share = static_cast<double>(breakdown.unattributed_ns) / static_cast<double>(breakdown.profiled_ns);
  warnings.push_back(Warning{"mostly-unattributed", fmt::format("{} of a run is in no operator: {}",
                                                                format_share(share), explain(*breakdown.gap_cause))});
}

// A call that is shorter than a tick measures either nothing or a whole tick, so only the mean of many calls is right.
void warn_if_timer_is_coarse(Warnings& warnings, const Trace& trace, const Breakdown& breakdown) {
  if (!trace.machine || !trace.machine->timer_tick_ns) return;
  const double tick_ns = *trace.machine->timer_tick_ns;
  const auto count = std::ranges::count_if(breakdown.rows, [&](const Row& row) {
    return row.level == Level::op && row.calls > 0 && row.mean_ns() < tick_ns;
  });
  if (count == 0) return;
  warnings.push_back(Warning{
      "coarse-timer",
      fmt::format("{} took less than the timer's tick of {}: a single call's time is rounded to whole ticks, so trust "
                  "only the mean of many runs",
                  plural(count, "operator"), format_duration(tick_ns))});
}

void warn_if_only_replayed(Warnings& warnings, const Trace& trace, const Breakdown& breakdown) {
  const auto replays = [](const Row& row) { return row.level == Level::api && contains(row.name, "GraphLaunch"); };
  const bool has_model = trace.measurement || trace.source.accelerated;
  if (!has_model || std::ranges::none_of(breakdown.rows, replays) ||
      std::ranges::count(breakdown.rows, Level::op, &Row::level) != 0)
    return;
  warnings.push_back(Warning{"graph-replay",
                             "the runs replay a captured graph and call no operator, so their kernels have no layers "
                             "or MACs; profile the model without the graph to see those"});
}

// Names the operators without a count, by type, the slowest first.
std::vector<std::string> describe_uncounted(const Breakdown& breakdown) {
  constexpr size_t most_named = 4;
  std::vector<Row> rows;
  std::ranges::copy_if(breakdown.rows, std::back_inserter(rows),
                       [](const Row& row) { return lacks_macs(row) && row.kind != Kind::compiled; });
  if (rows.size() == 1 && !rows[0].name.starts_with(rows[0].type))
    return {fmt::format("\"{}\" ({})", rows[0].name, rows[0].type)};
  std::vector<std::string> types;
  std::vector<Row> groups = rows_in_view(rows, {.by = GroupBy::type});
  // Types that are sure to multiply come before those that only may.
  std::ranges::stable_partition(groups, has_macs, &Row::kind);
  for (const Row& group : groups) {
    const std::string type = group.name.empty() ? "operators without a type" : group.name;
    if (std::ranges::count(types, type) == 0) types.push_back(type);
  }
  if (types.size() > most_named) {
    types[most_named - 1] = fmt::format("{} more types", types.size() - most_named + 1);
    types.resize(most_named);
  }
  return types;
}

// Names the slowest kernel that is known to multiply and that no operator launched, if there is one.
std::string describe_uncounted_kernel(const Breakdown& breakdown) {
  const auto kernel = std::ranges::find_if(breakdown.rows, [](const Row& row) {
    return row.level == Level::kernel && row.has_uncounted_work && has_macs(row.kind);
  });
  return kernel == breakdown.rows.end() ? "" : fmt::format("; one such kernel is \"{}\"", kernel->name);
}

void warn_if_macs_are_unknown(Warnings& warnings, const Breakdown& breakdown) {
  if (breakdown.macs_per_run || !breakdown.known_macs_per_run) return;
  // A profile without shapes has no counts at all, which needs no warning.
  const auto has_shapes = [](const Row& row) { return row.level == Level::op && (row.macs || !row.inputs.empty()); };
  if (std::ranges::none_of(breakdown.rows, has_shapes)) return;
  std::vector<std::string> missing = describe_uncounted(breakdown);
  missing.insert(missing.end(), breakdown.unseen_work.begin(), breakdown.unseen_work.end());
  const auto known = static_cast<double>(*breakdown.known_macs_per_run);
  const std::string rest = known > 0 ? fmt::format("; the rest is {} in each run", format_count(known)) : "";
  warnings.push_back(
      Warning{"unknown-macs", fmt::format("the total of MACs is unknown, because there is no count for {}{}{}",
                                          fmt::join(missing, ", "), describe_uncounted_kernel(breakdown), rest)});
}

}  // namespace

Warnings doubts_about(const Trace& trace, const Breakdown& breakdown) {
  Warnings warnings;
  warn_if_above_peak(warnings, trace, breakdown);
  warn_if_above_gpu_peak(warnings, trace, breakdown);
  warn_if_mostly_unattributed(warnings, breakdown);
  warn_if_timer_is_coarse(warnings, trace, breakdown);
  warn_if_only_replayed(warnings, trace, breakdown);
  warn_if_macs_are_unknown(warnings, breakdown);
  return warnings;
}

}  // namespace opscope
