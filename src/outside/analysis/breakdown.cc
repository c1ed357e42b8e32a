#include "outside/analysis/breakdown.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "common/base/units.h"
#include "common/graph/kinds.h"
#include "outside/analysis/tally.h"

namespace opscope {
namespace {

std::vector<Interval> extent(const Trace& trace) {
  Interval all{INT64_MAX, 0};
  for (const Lane& lane : trace.lanes) {
    all.start = std::min(all.start, lane.start_ns[0]);
    for (size_t i = 0; i < lane.size(); ++i) all.end = std::max(all.end, lane.start_ns[i] + lane.duration_ns[i]);
  }
  return trace.lanes.empty() ? std::vector<Interval>() : std::vector{all};
}

std::optional<int64_t> times(std::optional<int64_t> each, int64_t calls) {
  return each ? product(std::array{*each, calls}) : std::nullopt;
}

std::optional<Bound> bound_in(const Trace& trace, const CallCost& cost, ElementType precision) {
  if (!trace.machine || !trace.machine->peaks || !trace.measurement || trace.measurement->accelerated)
    return std::nullopt;
  return bound_of(cost, precision, *trace.machine->peaks, trace.measurement->threads);
}

void add_model(Row& row, const Trace& trace, const ResolvedOperator& op, const Tally& tally) {
  const ResolvedModel& model = *trace.model;
  row.layers.emplace();
  for (const uint32_t layer : op.layers) row.layers->push_back(model.layers[layer].name);
  if (!op.layers.empty()) row.name = row.layers->front();
  row.inserted = op.layers.empty() ? 1 : 0;
  row.kind = op.kind;
  row.inputs = op.inputs;
  row.outputs = op.outputs;
  row.precision = op.precision;
  row.stored_as = op.stored_as;

  row.macs = row.bytes = 0;
  int64_t priced = 0;
  int64_t bounded = 0;
  for (const CallCost& cost : op.costs) {
    const auto found = tally.calls_by_shapes().find({op.site, cost.shapes});
    if (found == tally.calls_by_shapes().end()) continue;
    priced += found->second;
    row.macs = add(row.macs, times(cost.macs, found->second));
    row.bytes = add(row.bytes, times(cost.bytes, found->second));
    if (const auto bound = bound_in(trace, cost, op.precision)) {
      const auto calls = static_cast<double>(found->second);
      row.bound = {row.bound.compute_ns + calls * bound->compute_ns, row.bound.memory_ns + calls * bound->memory_ns};
      row.bound_ns += calls * bound->ns();
      bounded += found->second;
    }
  }
  if (bounded == row.calls) {
    row.bounded_self_ns = row.self_ns;
  } else {
    row.bound_ns = 0;
    row.bound = {};
  }
  if (priced != row.calls) row.macs = row.bytes = std::nullopt;
}

Row plain_row(const Site& site, const Totals& totals, const Shapes& shapes) {
  Row row{.name = site.name,
          .type = site.type,
          .runtime_name = site.name,
          .kind = kind_of_type(site.type),
          .level = site.level,
          .calls = totals.calls,
          .self_ns = totals.self_ns,
          .total_ns = totals.total_ns,
          .times = totals.times};
  for (const Tensor& input : shapes.inputs) row.inputs.push_back({"", input});
  for (const Tensor& output : shapes.outputs) row.outputs.push_back({"", output});
  return row;
}

// One site's counters.
struct Counted {
  int64_t calls = 0;
  std::array<int64_t, 16> sums{};

  // Unknown unless every call was counted.
  std::optional<int64_t> of(const std::string& name, const CounterSet& set, int64_t all_calls) const {
    const auto index = static_cast<size_t>(std::ranges::find(set.names, name) - set.names.begin());
    return calls == all_calls && index < std::min(set.names.size(), sums.size()) ? std::optional(sums[index])
                                                                                 : std::nullopt;
  }
};

std::vector<Counted> sum_counts(const Trace& trace, const std::vector<Interval>& runs, bool every_span) {
  std::vector<Counted> by_site(trace.sites.size());
  for (const CallCounts& call : trace.counts) {
    const auto time = static_cast<int64_t>(call.time);
    const auto run = std::ranges::lower_bound(runs, time, {}, &Interval::end);
    if (!every_span && (run == runs.end() || run->start > time)) continue;
    Counted& counted = by_site[call.site];
    ++counted.calls;
    for (size_t i = 0; i < std::min(call.counts.size(), counted.sums.size()); ++i)
      counted.sums[i] = add(counted.sums[i], call.counts[i]);
  }
  return by_site;
}

// Bodies may repeat a node's name.
void tell_namesakes_apart(std::vector<Row>& rows, const std::vector<const Site*>& sites) {
  std::map<std::string_view, int> uses;
  std::map<uint32_t, std::string_view> names;
  for (size_t i = 0; i < rows.size(); ++i) ++uses[names[sites[i]->id] = rows[i].name];
  for (size_t i = 0; i < rows.size(); ++i) {
    if (uses[rows[i].name] > 1) rows[i].inside = names[sites[i]->parent];
  }
}

}  // namespace

std::optional<double> Row::of_peak() const {
  return bound_ns > 0 && bounded_self_ns > 0 ? std::optional(bound_ns / static_cast<double>(bounded_self_ns))
                                             : std::nullopt;
}

std::optional<double> Row::per_second(std::optional<int64_t> amount) const {
  return amount && self_ns > 0 ? std::optional(static_cast<double>(*amount) * second_ns / static_cast<double>(self_ns))
                               : std::nullopt;
}

std::optional<double> Row::intensity() const {
  return macs && bytes > 0 ? std::optional(static_cast<double>(*macs) / static_cast<double>(*bytes)) : std::nullopt;
}

std::string_view Row::bound_by() const {
  if (bound_ns <= 0) return {};
  return bound.compute_ns >= bound.memory_ns ? "compute" : "memory";
}

double Row::stddev_ns() const {
  if (calls < 2) return 0;
  const auto count = static_cast<double>(calls);
  return std::sqrt(std::max(0.0, (times.sum_of_squares - count * mean_ns() * mean_ns()) / (count - 1)));
}

Breakdown break_down(const Trace& trace, bool all_runs) {
  Breakdown breakdown;
  std::vector<Interval> runs = trace.runs.empty() ? extent(trace) : std::vector<Interval>();
  for (const Run& run : trace.runs) {
    if (run.warm_up && !all_runs) continue;
    ++breakdown.runs;
    extend(runs, {run.start_ns, run.end_ns});
  }
  const bool every_span = all_runs || trace.runs.empty();
  Tally tally(trace, runs, every_span);
  breakdown.profiled_ns = length(runs);
  breakdown.unattributed_ns = std::max<int64_t>(breakdown.profiled_ns - tally.busy_ns(), 0);

  std::vector<const ResolvedOperator*> resolved(trace.sites.size());
  if (trace.model) {
    for (const ResolvedOperator& op : trace.model->operators) resolved[op.site] = &op;
  }
  breakdown.counters = trace.measurement ? trace.measurement->counters : trace.counters.names;
  const std::vector<Counted> counts = sum_counts(trace, runs, every_span);
  std::vector<const Site*> row_sites;
  std::optional<int64_t> macs = 0;
  for (const Site& site : trace.sites) {
    const Totals& totals = tally.of(site.id);
    if (totals.calls == 0) continue;
    Row& row = breakdown.rows.emplace_back(plain_row(site, totals, trace.shapes[totals.first_shapes]));
    if (trace.model && resolved[site.id] != nullptr) add_model(row, trace, *resolved[site.id], tally);
    for (const std::string& counter : breakdown.counters) {
      row.counts.push_back(counts[site.id].of(counter, trace.counters, row.calls));
    }
    if (row.bound_ns > 0 && breakdown.runs > 0)
      breakdown.bound_ns = breakdown.bound_ns.value_or(0) + row.bound_ns / static_cast<double>(breakdown.runs);
    row_sites.push_back(&site);
    if (row.level == Level::op) macs = add(macs, row.macs);
  }
  if (macs && breakdown.runs > 0 && !breakdown.rows.empty()) breakdown.macs_per_run = *macs / breakdown.runs;
  tell_namesakes_apart(breakdown.rows, row_sites);
  std::ranges::stable_sort(breakdown.rows, std::greater(), &Row::self_ns);
  return breakdown;
}

}  // namespace opscope
