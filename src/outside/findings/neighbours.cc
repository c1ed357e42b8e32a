// Finds which operators feed an operator.

#include "outside/findings/neighbours.h"

#include <utility>

namespace opscope::findings {
namespace {

// Runs repeat the same order, so only the end of a long trace is read.
constexpr size_t spans_to_read = 50'000;

// The names of an operator's tensors: those that the probe recorded, or else those from the source model.
std::vector<std::string_view> names_of(const std::vector<std::string>& executed,
                                       const std::vector<NamedTensor>& resolved) {
  std::vector<std::string_view> names(executed.begin(), executed.end());
  if (names.empty()) {
    for (const NamedTensor& tensor : resolved) names.emplace_back(tensor.name);
  }
  std::erase(names, "");
  return names;
}

// Whether to skip the row when looking for an operator's predecessor. Views compute nothing, and kernel libraries
// convert the layout between most of their kernels.
bool is_skipped(const Row& row) {
  return row.kind == Kind::shape || (row.level == Level::kernel && row.kind == Kind::layout);
}

}  // namespace

Neighbours::Neighbours(const Trace& trace, const Breakdown& breakdown, Level level, Counting counting)
    : trace_(trace),
      row_of_(trace.sites.size()),
      last_shapes_(trace.sites.size()),
      has_many_shapes_(trace.sites.size()) {
  for (const Row& row : breakdown.rows) row_of_[row.site] = row.level == level ? &row : nullptr;
  const size_t max_spans = std::max(spans_to_read / std::max<size_t>(trace.lanes.size() / 8, 1), size_t{1000});
  std::optional<CountedTime> counted;
  if (counting.workload || trace.selected) counted.emplace(trace, counting);
  for (const Lane& lane : trace.lanes) {
    if (lane.device) continue;
    if (counted) {
      add_order_in_runs(lane, counted->runs_of(counted->owner_of(lane)), max_spans);
    } else {
      add_order(lane, lane.size() - std::min(lane.size(), max_spans), lane.size());
    }
  }
  // A profile without a timeline lists its operators in the order in which they ran.
  uint32_t before = 0;
  for (const Summary& summary : trace.summaries) {
    const Row* row = row_of_[summary.site];
    if (row == nullptr) continue;
    ++calls_after_[{row->site, before}];
    if (!is_skipped(*row)) before = row->site;
  }
}

// Reads the lane's spans in the last of the runs.
void Neighbours::add_order_in_runs(const Lane& lane, const RunIntervals& runs, size_t max_spans) {
  for (size_t end = lane.size(); end > 0 && max_spans > 0;) {
    const auto after = std::ranges::upper_bound(runs, lane.start_ns[end - 1], {}, &Interval::start);
    if (after == runs.begin()) return;
    const size_t first = first_span_from(lane, after[-1].start);
    const size_t last = std::min(end, first_span_from(lane, after[-1].end));
    const size_t count = std::min(last - first, max_spans);
    add_order(lane, last - count, last);
    max_spans -= count;
    end = first;
  }
}

// Counts which operator follows which on one lane. A nested operator has the same predecessor as its outermost caller.
void Neighbours::add_order(const Lane& lane, size_t begin, size_t end) {
  uint32_t before = 0;
  uint32_t outer = 0;
  int64_t outer_end = INT64_MIN;
  for (size_t i = begin; i < end; ++i) {
    const Row* row = row_of_[lane.site[i]];
    if (row == nullptr) continue;
    uint32_t& shapes = last_shapes_[row->site];
    if (shapes != 0 && shapes != lane.shapes[i]) has_many_shapes_[row->site] = true;
    shapes = lane.shapes[i];
    if (row->kind == Kind::control || row->kind == Kind::compiled || is_skipped(*row)) continue;
    if (lane.start_ns[i] >= outer_end) {
      before = std::exchange(outer, row->site);
      outer_end = lane.end_ns(i);
    }
    ++calls_after_[{row->site, before}];
  }
}

double Neighbours::share_after(const Row& row, const RowTest& test) const {
  const Site& site = trace_.sites[row.site];
  if (const auto inputs = names_of(site.inputs, row.inputs); !inputs.empty()) {
    if (!producers_) {
      producers_.emplace();
      for (const Row* producer : row_of_) {
        if (producer == nullptr) continue;
        const Site& producer_site = trace_.sites[producer->site];
        for (const std::string_view name : names_of(producer_site.outputs, producer->outputs))
          (*producers_)[{producer_site.model, name}] = producer;
      }
    }
    const auto passes = [&](std::string_view name) {
      const auto found = producers_->find({site.model, name});
      return found != producers_->end() && test(*found->second);
    };
    return std::ranges::any_of(inputs, passes) ? 1 : 0;
  }
  double calls = 0;
  double passed = 0;
  for (auto at = calls_after_.lower_bound({row.site, 0}); at != calls_after_.end() && at->first.first == row.site;
       ++at) {
    const Row* before = row_of_[at->first.second];
    calls += at->second;
    if (before != nullptr && test(*before)) passed += at->second;
  }
  return calls > 0 ? passed / calls : 0;
}

}  // namespace opscope::findings
