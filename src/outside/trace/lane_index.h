// Finds the lanes that were active during a run, without going through all lanes for each run.
#pragma once

#include <functional>
#include <map>

#include "outside/trace/trace.h"

namespace opscope {

class LaneIndex {
 public:
  using Group = std::pair<uint32_t, uint32_t>;  // such as a process and a thread

  // `searches` is about how often lanes_in() will be called. A lane with more spans than that is cheaper to return from
  // every search than to index.
  LaneIndex(const Trace& trace, size_t searches, const std::function<Group(const Lane&)>& group_of);

  // The group's lanes on which a span starts during the run, and perhaps others of the group, in the trace's order.
  std::vector<const Lane*> lanes_in(Group group, const Run& run) const;

 private:
  struct SpanStart {
    int64_t ns;
    const Lane* lane;
  };
  struct Members {
    std::vector<const Lane*> long_lanes;
    std::vector<SpanStart> starts;  // of the spans on the other lanes, sorted by time
  };

  std::map<Group, Members> groups_;
};

}  // namespace opscope
