#include "outside/trace/site_splitter.h"

#include <algorithm>
#include <span>
#include <unordered_map>

#include "outside/trace/launches.h"

namespace opscope {
namespace {

// Updates the dimensions in `tensors` from those of one recorded call, `from`, to those of another, `to`. Tensors are
// matched by dimensions and not by position, because a probe may miss some inputs, such as prepacked weights.
void replace_dims(std::vector<NamedTensor>& tensors, const std::vector<Tensor>& from, const std::vector<Tensor>& to) {
  auto next = tensors.begin();
  for (size_t i = 0; i < std::min(from.size(), to.size()); ++i) {
    const auto match =
        std::find_if(next, tensors.end(), [&](const NamedTensor& named) { return named.tensor.dims == from[i].dims; });
    if (match == tensors.end()) continue;
    match->tensor.dims = to[i].dims;
    next = match + 1;
  }
}

struct MovedCall {
  int64_t start_ns;
  int64_t end_ns;
  uint32_t new_site;
  bool has_counts = false;
};

// A CallCounts has only a site and a moment during its call. It belongs to the latest call of that site that was
// running at that moment and has no counts yet.
void move_counts(std::vector<CallCounts>& all_counts,
                 std::unordered_map<uint32_t, std::vector<MovedCall>>& calls_by_old_site) {
  constexpr size_t most_overlapping_calls = 256;
  for (auto& [site, calls] : calls_by_old_site) std::ranges::stable_sort(calls, {}, &MovedCall::start_ns);
  for (CallCounts& counts : all_counts) {
    std::vector<MovedCall>& calls = calls_by_old_site[counts.site];
    const auto time = static_cast<int64_t>(counts.time);
    const auto started = std::span(calls.begin(), std::ranges::upper_bound(calls, time, {}, &MovedCall::start_ns));
    const auto recent = started.last(std::min(started.size(), most_overlapping_calls));
    const auto call = std::find_if(recent.rbegin(), recent.rend(),
                                   [&](const MovedCall& one) { return !one.has_counts && time <= one.end_ns; });
    if (call == recent.rend()) continue;
    call->has_counts = true;
    counts.site = call->new_site;
  }
}

}  // namespace

uint32_t SiteSplitter::add_variant(uint32_t site, uint32_t shapes) {
  uint32_t id = site;
  if (!variants_[site].empty()) {
    Site copy = trace_.sites[site];
    id = copy.id = static_cast<uint32_t>(trace_.sites.size());
    trace_.sites.push_back(std::move(copy));
  }
  variants_[site].push_back({id, shapes});
  return id;
}

void SiteSplitter::move_calls(const std::function<uint32_t(const Lane&, size_t)>& site_of) {
  std::vector<bool> is_counted(variants_.size());
  for (const CallCounts& call : trace_.counts) is_counted[call.site] = true;
  std::unordered_map<uint32_t, std::vector<MovedCall>> calls_by_old_site;
  for (Lane& lane : trace_.lanes) {
    change_sites(lane, [&](size_t i) {
      const uint32_t old_site = lane.site[i];
      const uint32_t new_site = site_of(lane, i);
      if (is_counted[old_site]) calls_by_old_site[old_site].push_back({lane.start_ns[i], lane.end_ns(i), new_site});
      return new_site;
    });
  }
  move_counts(trace_.counts, calls_by_old_site);
  if (trace_.model) copy_operators(*trace_.model);
  link_launches(trace_);
}

// Each copy keeps all of the operator's costs, since they are looked up by the shapes of each call.
void SiteSplitter::copy_operators(ResolvedModel& model) const {
  std::vector<ResolvedOperator> operators;
  for (const ResolvedOperator& op : model.operators) {
    operators.push_back(op);
    const std::vector<Variant>& variants = variants_[op.site];
    for (size_t i = 1; i < variants.size(); ++i) {
      const Shapes& first = trace_.shapes[variants[0].first_shapes];
      const Shapes& own = trace_.shapes[variants[i].first_shapes];
      ResolvedOperator& copy = operators.emplace_back(op);
      copy.site = variants[i].site;
      replace_dims(copy.inputs, first.inputs, own.inputs);
      replace_dims(copy.outputs, first.outputs, own.outputs);
    }
  }
  model.operators = std::move(operators);
}

}  // namespace opscope
