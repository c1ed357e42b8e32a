// Arranges a trace's spans on tracks for a timeline viewer. Viewers require the spans on one track to nest.
#pragma once

#include <functional>

#include "outside/trace/trace.h"

namespace opscope {

struct Track {
  uint32_t id = 0;     // counted from 1
  uint32_t group = 0;  // counted from 1; a group is a process, or a device as used by one process
  std::string name;
};

struct TrackSlice {
  uint32_t track = 0;
  uint32_t group = 0;
  int64_t start_ns = 0;
  int64_t duration_ns = 0;
  uint32_t site = 0;  // 0 for a run
  uint32_t shapes = 0;
  std::string_view name;
  std::string_view category;
  bool is_warm_up = false;  // set only for a run
  size_t lane = 0;
  uint32_t link = 0;
  uint32_t threads = 0;
  int64_t queued_ns = unknown_time;
  uint64_t flow = 0;  // an id that a launch call shares with its device work; 0 if there is none
  // A flow has one branch for each kernel or copy that the call launched. The call covers all branches, and each kernel
  // or copy covers only its own.
  uint32_t first_branch = 0;
  uint32_t branches = 0;
};

// The callbacks through which lay_out() delivers its result. A group or track is added before its first slice. A
// track's slices come in order of start time, with enclosing slices first.
struct Viewer {
  std::function<void(uint32_t group, const std::string& name)> add_group;
  std::function<void(const Track&)> add_track;
  std::function<void(const TrackSlice&)> add_slice;
  std::function<void(const Track&, const CounterTrack&)> add_counter;
  std::function<void(const Track&, const std::vector<CodeSample>&)> add_samples;  // optional
};

// Fails if the trace has only summaries, and so no timeline.
Result<> lay_out(const Trace& trace, const Viewer& viewer);

// Describes a span's input tensors, or a kernel's grid and block, for display. The result may be empty.
std::string describe_shapes(const Shapes& shapes, Level level);

}  // namespace opscope
