#include "outside/analysis/breakdown.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "common/graph/instructions.h"
#include "outside/analysis/costs.h"
#include "outside/analysis/counts.h"
#include "outside/analysis/device_bounds.h"
#include "outside/analysis/devices.h"
#include "outside/analysis/gaps.h"
#include "outside/analysis/models.h"
#include "outside/analysis/repeats.h"
#include "outside/analysis/row_scopes.h"
#include "outside/analysis/row_shapes.h"
#include "outside/analysis/threads.h"
#include "outside/analysis/total_macs.h"
#include "outside/trace/path_sites.h"

namespace opscope {
namespace {

Row row_with_times(const Site& site, const Totals& totals) {
  return {{.site = site.id,
           .name = site.name,
           .type = site.type,
           .dialect = site.dialect,
           .runtime_name = site.name,
           .phase = site.phase,
           .kind = kind_of_site(site),
           .level = site.level},
          {.calls = totals.calls, .self_ns = totals.self_ns, .total_ns = totals.total_ns, .times = totals.times}};
}

std::vector<Row> rows_with_costs(const Trace& trace, const Tally& tally) {
  std::vector<Row> rows;
  std::vector<const ResolvedOperator*> resolved(trace.sites.size());
  if (trace.model) {
    for (const ResolvedOperator& op : trace.model->operators) resolved[op.site] = &op;
  }
  for (const Site& site : trace.sites) {
    const Totals& totals = tally.of(site.id);
    if (totals.calls == 0) continue;
    Row& row = rows.emplace_back(row_with_times(site, totals));
    add_shapes(row, trace, resolved[site.id], tally);
    if (resolved[site.id] != nullptr) {
      add_model_costs(row, trace, *resolved[site.id], tally);
    } else {
      add_shape_costs(row, trace, tally);
    }
    const std::string shapes = trace.shape_suffix(site.id);
    row.name += shapes;
    row.runtime_name += shapes;
  }
  bound_by_weights(rows, trace);
  return rows;
}

// Returns the names of the modules among `sites`, or nothing if there are no modules.
std::optional<std::vector<std::string>> module_names(const Trace& trace, const std::set<uint32_t>& sites) {
  std::vector<std::string> names;
  for (const uint32_t site : sites) {
    if (trace.sites[site].level == Level::scope) names.push_back(trace.sites[site].name);
  }
  return names.empty() ? std::nullopt : std::optional(std::move(names));
}

// Records where each row belongs: in which model, and in which delegate, block, module, If or Loop.
void place_rows(Breakdown& breakdown, const Trace& trace) {
  std::vector<Row>& rows = breakdown.rows;
  auto models = model_names(trace);
  std::set<uint32_t> used;
  for (const Row& row : rows) used.insert(trace.sites[row.site].model);
  for (const auto& [site, name] : models) {
    if (used.contains(site)) breakdown.models.push_back(name);
  }
  std::map<std::tuple<uint32_t, std::string_view, std::string_view>, int> uses;
  std::map<uint32_t, std::string_view> names;
  for (const Row& row : rows) ++uses[{trace.sites[row.site].model, row.phase, names[row.site] = row.name}];
  for (Row& row : rows) {
    const Site& site = trace.sites[row.site];
    const Site& parent = trace.sites[site.parent];
    if (site.model != 0 && site.model != site.id) row.model = models[site.model];
    if (instruction_index(site.name, site.type) || is_delegate_call(parent))
      row.delegated = is_delegate_call(site) || is_delegate_call(parent);
    if (is_delegate_call(site) && row.inserted > 0) row.inserted = 0;
    if (const auto merged = trace.merged_modules.find(row.site); merged != trace.merged_modules.end()) {
      row.layers = module_names(trace, merged->second);
    } else if (is_transformer_block(parent)) {
      row.layers = {parent.name};
    } else if (stands_for_call(parent)) {
      row.layers = parent.layers;
    } else if (states_path(parent)) {
      if (row.level == Level::op) row.inside = parent.name;
    } else if (parent.level == Level::scope) {
      row.layers = {row.inside = parent.name};
    } else if (uses[{site.model, row.phase, row.name}] > 1) {
      row.inside = names[site.parent];  // The bodies of different Ifs and Loops may reuse a node's name.
    }
  }
}

std::array<int64_t, level_names.size()> self_ns_by_level(const std::vector<Row>& rows) {
  std::array<int64_t, level_names.size()> sums{};
  for (const Row& row : rows)
    sums[static_cast<size_t>(row.level)] = add(sums[static_cast<size_t>(row.level)], row.self_ns);
  return sums;
}

// Whether the trace is one thread's log of kernels or benchmarks, which then take the place of operators.
bool is_log_without_operators(const Breakdown& breakdown, const Trace& trace) {
  return !trace.recording && trace.runs.empty() && trace.devices.empty() && trace.lanes.size() <= 1 &&
         std::ranges::count(breakdown.rows, Level::op, &Row::level) == 0;
}

// A profile without a timeline has no spans of runs, but it may state their number and their total time.
void add_stated_runs(Breakdown& breakdown, const Trace& trace) {
  const auto sums = self_ns_by_level(breakdown.rows);
  const StatedRuns stated = trace.stated.value_or(StatedRuns());
  const int64_t stated_ns = stated.total_ns > 0 && stated.total_ns < 0x1p62 ? std::llround(stated.total_ns) : 0;
  breakdown.runs = stated.runs;
  breakdown.profiled_ns = std::max({breakdown.profiled_ns, stated_ns, std::ranges::max(sums)});
  breakdown.unattributed_ns = breakdown.profiled_ns - sums[static_cast<size_t>(Level::op)];
}

// The rows of `all` less those of `inside`. Only their calls and times are meaningful.
std::vector<Row> rows_outside(const Breakdown& all, const Breakdown& inside) {
  std::map<uint32_t, const Row*> inside_by_site;
  for (const Row& row : inside.rows) inside_by_site[row.site] = &row;
  std::vector<Row> outside;
  for (Row row : all.rows) {
    if (const auto found = inside_by_site.find(row.site); found != inside_by_site.end()) {
      row.calls -= found->second->calls;
      row.self_ns -= found->second->self_ns;
      row.total_ns -= found->second->total_ns;
    }
    if (row.calls > 0) outside.push_back(std::move(row));
  }
  std::ranges::stable_sort(outside, std::greater(), &Row::self_ns);
  return outside;
}

}  // namespace

Breakdown break_down(const Trace& trace, Counting counting) {
  Breakdown breakdown;
  const CountedTime counted(trace, counting);
  Tally tally(trace, counted);
  for (const CountedTime::Owner runner : counted.runners())
    breakdown.profiled_ns = add(breakdown.profiled_ns, length(counted.runs_of(runner)));
  breakdown.unattributed_ns = std::max<int64_t>(breakdown.profiled_ns - tally.busy_ns(), 0);
  breakdown.failed_runs = trace.failed_runs;
  breakdown.outside_runs_ns = std::max<int64_t>(tally.uncounted_ns() - trace.failed_ns, 0);
  for (const Run& run : trace.runs) {
    if (run.counts(counting)) {
      ++breakdown.runs;
    } else {
      breakdown.outside_runs_ns = std::max<int64_t>(breakdown.outside_runs_ns - (run.end_ns - run.start_ns), 0);
    }
  }

  breakdown.rows = rows_with_costs(trace, tally);
  for (const Row& row : breakdown.rows) {
    if (row.bound_ns > 0 && breakdown.runs > 0 && row.level == Level::op)
      breakdown.bound_ns = breakdown.bound_ns.value_or(0) + row.bound_ns / static_cast<double>(breakdown.runs);
  }
  if (trace.runs.empty() && !trace.summaries.empty()) add_stated_runs(breakdown, trace);
  // A level's spans can add up to more than the runs' time: they may lie outside the runs, on devices, or on several
  // threads at once. A row's share is relative to the larger of the two times.
  breakdown.whole_ns = self_ns_by_level(breakdown.rows);
  if (is_log_without_operators(breakdown, trace))
    breakdown.unattributed_ns = std::max<int64_t>(breakdown.profiled_ns - std::ranges::max(breakdown.whole_ns), 0);
  int64_t& of_operators = breakdown.whole_ns[static_cast<size_t>(Level::op)];
  of_operators = add(of_operators, breakdown.unattributed_ns);
  for (int64_t& whole : breakdown.whole_ns) whole = std::max(whole, breakdown.profiled_ns);
  add_counts(breakdown, trace, counted);
  add_parallelism(breakdown.rows, trace, counted);
  add_device_time(breakdown.rows, trace, counted);
  add_device_bounds(breakdown.rows, trace, counted);
  place_rows(breakdown, trace);
  add_scopes(breakdown.rows, trace);
  fold_repeats(breakdown.rows);
  breakdown.gap_cause = cause_of_gaps(trace, breakdown, counting);
  mark_kernels_in_gaps(breakdown.rows, trace, counted);
  add_total_macs(breakdown, trace);
  std::ranges::stable_sort(breakdown.rows, std::greater(), &Row::self_ns);
  return breakdown;
}

Breakdown break_down_with_runs_apart(const Trace& trace, Counting counting) {
  Breakdown breakdown = break_down(trace, counting);
  if (counting != Counting::all_spans || trace.runs.empty()) return breakdown;
  Breakdown inside = break_down(trace, Counting::all_runs);
  inside.outside_runs_ns = 0;  // Those spans are counted, in `outside_runs`.
  breakdown.gap_cause = inside.gap_cause;
  breakdown.macs_per_run = inside.macs_per_run;
  breakdown.known_macs_per_run = inside.known_macs_per_run;
  breakdown.bound_ns = inside.bound_ns;
  breakdown.outside_runs = rows_outside(breakdown, inside);
  breakdown.inside_runs = std::make_shared<const Breakdown>(std::move(inside));
  return breakdown;
}

double unbounded_share(const Breakdown& breakdown, int64_t (*time_of)(const Row&)) {
  double all_ns = 0;
  double unbounded_ns = 0;
  for (const Row& row : breakdown.rows) {
    if (row.level != Level::op) continue;
    all_ns += static_cast<double>(time_of(row));
    if (!row.of_peak()) unbounded_ns += static_cast<double>(time_of(row));
  }
  return all_ns > 0 ? unbounded_ns / all_ns : 0;
}

bool exceeds_its_peaks(const Trace& trace, Counting counting) {
  const CountedTime counted(trace, counting);
  return std::ranges::any_of(rows_with_costs(trace, Tally(trace, counted)), &Row::is_above_peak);
}

}  // namespace opscope
