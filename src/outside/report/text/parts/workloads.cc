#include "outside/report/text/parts/workloads.h"

#include <algorithm>
#include <map>

#include "common/base/text.h"
#include "common/graph/phases.h"
#include "outside/report/text/base/figures.h"

namespace opscope {
namespace {

// The `limit` workloads with the most time, in their original order.
std::vector<const WorkloadUse*> workloads_to_show(std::span<const WorkloadUse> workloads, size_t limit) {
  std::vector<const WorkloadUse*> uses = longest_workloads(workloads, limit);
  std::ranges::sort(uses);
  return uses;
}

std::string workload_macs_cell(const WorkloadUse& use) {
  if (use.macs_per_run) return format_count(static_cast<double>(*use.macs_per_run));
  return use.known_macs_per_run > 0 ? "at least " + format_count(static_cast<double>(*use.known_macs_per_run)) : "?";
}

std::string sizes_in_words(const SizeLatency& bin, std::string_view unit) {
  if (bin.min_size == bin.max_size) return plural(bin.max_size, unit.substr(0, unit.size() - 1));
  return fmt::format("{} to {} {}", with_commas(bin.min_size), with_commas(bin.max_size), unit);
}

}  // namespace

Table workloads_table(std::span<const WorkloadUse> workloads, size_t limit) {
  double all_ns = 0;
  int64_t other_runs = 0;
  for (const WorkloadUse& use : workloads) {
    all_ns += static_cast<double>(use.profiled_ns);
    other_runs += use.runs;
  }
  const auto share = [&](double ns) { return format_share(ns / std::max(all_ns, 1.0)); };
  double other_ns = all_ns;

  Table table{{{"WORKLOAD", Cells::names}, {"RUNS"}, {"MEDIAN"}, {"P90"}, {"MAX"}, {"MACS"}, {"SHARE"}}};
  const size_t shown = workloads.size() <= limit ? limit : std::max<size_t>(limit, 2) - 1;
  for (const WorkloadUse* use : workloads_to_show(workloads, shown)) {
    const Latency latency = use->latency.value_or(Latency());
    table.rows.push_back({use->name, with_commas(use->runs), duration(latency.median_ns), duration(latency.p90_ns, ""),
                          duration(latency.max_ns), workload_macs_cell(*use),
                          share(static_cast<double>(use->profiled_ns))});
    other_runs -= use->runs;
    other_ns -= static_cast<double>(use->profiled_ns);
  }
  if (const size_t others = workloads.size() - table.rows.size(); others > 0)
    table.rows.push_back({fmt::format("{} more", others), with_commas(other_runs), "", "", "", "", share(other_ns)});
  return table;
}

Table latency_by_size_table(std::span<const WorkloadUse> workloads) {
  constexpr size_t most_workloads = 6;
  // Sizes are compared only within one model and phase.
  std::map<std::pair<std::string_view, std::string_view>, size_t> bins;
  for (const WorkloadUse& use : workloads) bins[{use.model, use.phase}] += use.by_size.size();
  std::vector<WorkloadUse> all_varying;
  for (const WorkloadUse& use : workloads) {
    if (!use.by_size.empty() && bins[{use.model, use.phase}] > 1) all_varying.push_back(use);
  }
  const std::vector<const WorkloadUse*> varying = workloads_to_show(all_varying, most_workloads);

  Table table{{{"INPUT SIZE", Cells::words}, {"WORKLOAD", Cells::names}, {"RUNS"}, {"MEDIAN"}, {"PER UNIT"}}};
  for (const WorkloadUse* use : varying) {
    for (const SizeLatency& bin : use->by_size) {
      const double size = (static_cast<double>(bin.min_size) + static_cast<double>(bin.max_size)) / 2;
      const bool is_context = use->phase == phases::decode;
      table.rows.push_back({sizes_in_words(bin, use->size_unit) + (is_context ? " of context" : ""), use->name,
                            with_commas(bin.runs), duration(bin.median_ns),
                            size > 0 && !is_context ? duration(static_cast<double>(bin.median_ns) / size) : ""});
    }
  }
  const auto has_first_unit = [&](const WorkloadUse* use) { return use->size_unit == varying[0]->size_unit; };
  if (!varying.empty() && std::ranges::all_of(varying, has_first_unit)) {
    std::string& title = table.columns.back().title = "PER " + uppercase(varying[0]->size_unit);
    title.pop_back();
  }
  return table;
}

}  // namespace opscope
