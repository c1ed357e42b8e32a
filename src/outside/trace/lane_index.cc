#include "outside/trace/lane_index.h"

#include <algorithm>

namespace opscope {

LaneIndex::LaneIndex(const Trace& trace, size_t searches, const std::function<Group(const Lane&)>& group_of) {
  for (const Lane& lane : trace.lanes) {
    Members& members = groups_[group_of(lane)];
    if (lane.size() > searches) {
      members.long_lanes.push_back(&lane);
    } else {
      for (const int64_t ns : lane.start_ns) members.starts.push_back({ns, &lane});
    }
  }
  for (auto& [group, members] : groups_) std::ranges::sort(members.starts, {}, &SpanStart::ns);
}

std::vector<const Lane*> LaneIndex::lanes_in(Group group, const Run& run) const {
  const auto found = groups_.find(group);
  if (found == groups_.end()) return {};
  std::vector<const Lane*> lanes = found->second.long_lanes;
  const std::vector<SpanStart>& starts = found->second.starts;
  for (auto at = std::ranges::lower_bound(starts, run.start_ns, {}, &SpanStart::ns);
       at != starts.end() && at->ns < run.end_ns; ++at)
    lanes.push_back(at->lane);
  std::ranges::sort(lanes);
  lanes.erase(std::unique(lanes.begin(), lanes.end()), lanes.end());
  return lanes;
}

}  // namespace opscope
