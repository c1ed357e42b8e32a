// Findings that need --memory: fresh pages in every run, a leak, and an arena that a rare input has grown.

#include <fmt/format.h>

#include "common/base/units.h"
#include "outside/analysis/memory/heap_use.h"
#include "outside/findings/detectors.h"
#include "outside/findings/savings.h"

namespace opscope::findings {
namespace {

constexpr int64_t smallest_page_bytes = 4096;
constexpr size_t least_runs_for_memory = 9;
constexpr int64_t least_idle_arena_bytes = 16 << 20;

std::string bytes(int64_t count) { return format_bytes(static_cast<double>(count)); }

int64_t quantile_of(std::vector<int64_t> values, double share) {
  const auto at = values.begin() + static_cast<ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

std::span<const Holder> main_holders(const std::vector<Holder>& holders) {
  const auto minor =
      std::ranges::find_if(holders, [&](const Holder& one) { return one.bytes < holders[0].bytes / 10; });
  return std::span(holders).first(std::min<size_t>(minor - holders.begin(), max_evidence_lines));
}

// Profiling changes what the C allocator keeps, so `run` counts the faults of its unprofiled runs.
std::vector<int64_t> faults_of_runs(const FindingContext& context) {
  const Trace& trace = context.trace;
  std::vector<int64_t> faults;
  for (size_t i = 0; i < trace.samples.size(); ++i) {
    const bool is_counted = !context.counting.workload || trace.sample_workloads[i] == context.counting.workload;
    if (trace.samples[i].mode == RunMode::unprofiled && is_counted) faults.push_back(trace.samples[i].page_faults);
  }
  for (const Run& run : trace.runs) {
    if (!trace.measurement && run.counts(context.counting) && run.usage) faults.push_back(run.usage.get()->page_faults);
  }
  return faults;
}

}  // namespace

std::optional<Problem> fresh_pages(const FindingContext& context) {
  const auto& heap = context.breakdown.heap;
  if (!heap || heap->has_only_tensors) return std::nullopt;
  std::vector<int64_t> large;
  for (const Run& run : context.trace.runs) {
    if (run.counts(context.counting)) large.push_back(heap->runs[context.trace.index_of(run)].large_bytes);
  }
  const std::vector<int64_t> all_faults = faults_of_runs(context);
  if (std::min(large.size(), all_faults.size()) < least_runs_for_memory) return std::nullopt;
  const int64_t large_bytes = quantile_of(large, 0.5);
  // Memory that a run keeps is fresh under any allocator, and so are the pages of a file.
  const int64_t kept_bytes = total_bytes(heap->growth.holders) / std::max<int64_t>(heap->growth.runs, 1);
  const int64_t faults = std::min(quantile_of(all_faults, 0.5) - kept_bytes / smallest_page_bytes,
                                  (large_bytes - kept_bytes) / smallest_page_bytes);
  if (faults <= 0) return std::nullopt;

  Problem problem{
      .message = fmt::format("Every run faults in {} fresh pages, for large blocks that were given back to the system",
                             with_commas(faults)),
      .evidence = {fmt::format("a run allocates {} in blocks of 128 KiB or more", bytes(large_bytes))},
      .fix =
          "reuse those buffers, or let glibc's malloc keep them: set MALLOC_MMAP_MAX_=0 and "
          "MALLOC_TRIM_THRESHOLD_=4000000000" +
          context.to_try("--set env.MALLOC_MMAP_MAX_=0 --set env.MALLOC_TRIM_THRESHOLD_=4000000000"),
      .saving_ns = savings::page_fault_ns * static_cast<double>(faults)};
  const auto all_bytes = static_cast<double>(total_bytes(heap->large_blocks));
  for (const Holder& holder : main_holders(heap->large_blocks))
    problem.evidence.push_back(
        fmt::format("{}: {} of that", describe(holder), format_share(static_cast<double>(holder.bytes) / all_bytes)));
  return problem;
}

std::optional<Problem> leak(const FindingContext& context) {
  const auto& heap = context.breakdown.heap;
  if (!heap || heap->growth.holders.empty()) return std::nullopt;
  const HeapGrowth& growth = heap->growth;
  const int64_t grown_bytes = total_bytes(growth.holders);
  const std::string where =
      heap->processes > 1 ? fmt::format(" in {} of {} processes", growth.processes, heap->processes) : "";
  Problem problem{.message = fmt::format("Memory grows by {} with every run{}. The largest part is allocated by {}",
                                         bytes(grown_bytes / growth.runs), where, describe(growth.holders[0])),
                  .fix = growth.holders[0].name == pools_of_python
                             ? "find the list, dict or log that grows, with tracemalloc, and limit its size"
                             : context.write(context.runtime.advice.fixes.stop_leak),
                  .measured = true,
                  .saving_bytes = grown_bytes};
  for (const Holder& holder : main_holders(growth.holders))
    problem.evidence.push_back(
        fmt::format("{} gained {} in {}", describe(holder), bytes(holder.bytes), plural(growth.runs, "run")));
  return problem;
}

std::optional<Problem> grown_arena(const FindingContext& context) {
  const auto& heap = context.breakdown.heap;
  if (!heap || heap->runs.empty()) return std::nullopt;
  const Trace& trace = context.trace;
  const Run& largest =
      trace.runs[std::ranges::max_element(heap->runs, {}, &RunMemory::arena_peak_bytes) - heap->runs.begin()];
  const RunMemory& grown = heap->runs[trace.index_of(largest)];
  std::vector<int64_t> peaks;
  RunMemory last;
  for (const Run& run : trace.runs) {
    if (run.process == largest.process) peaks.push_back((last = heap->runs[trace.index_of(run)]).arena_peak_bytes);
  }
  if (peaks.size() < least_runs_for_memory) return std::nullopt;
  const int64_t usual_bytes = quantile_of(peaks, 0.9);
  const int64_t idle_bytes =
      std::min(grown.arena_peak_bytes, last.arena_bytes) - std::max(usual_bytes, last.arena_peak_bytes);
  if (idle_bytes < std::max(least_idle_arena_bytes, usual_bytes / 2)) return std::nullopt;

  const RunWork work = trace.work_of(largest);
  const std::string size =
      work.size ? fmt::format(", with {} {},", with_commas(*work.size), trace.workloads[largest.workload].size_unit)
                : "";
  return Problem{
      .message = fmt::format("A rare input has grown the arena, which keeps {} that other runs do not need",
                             bytes(idle_bytes)),
      .evidence = {fmt::format("run {}{} took {} from it; nine runs in ten take at most {}",
                               trace.index_of(largest) + 1, size, bytes(grown.arena_peak_bytes), bytes(usual_bytes))},
      .fix = context.write(context.runtime.advice.fixes.shrink_arena),
      .saving_bytes = static_cast<int64_t>(savings::shrunk_arena * static_cast<double>(idle_bytes))};
}

}  // namespace opscope::findings
