// Reads the newest part of a trace that is still being recorded, without the cost of all the spans before it.
#pragma once

#include "common/base/files.h"
#include "outside/trace/trace.h"

namespace opscope {

struct RecentSpans {
  Trace trace;
  std::optional<int64_t> oldest_open_run_ns;  // When the oldest run that has not ended began.
};

// Leaves out the spans that began before `from_ns`. The trace is empty if nothing is recording it.
Result<RecentSpans> read_recent_spans(const Path& path, int64_t from_ns);

}  // namespace opscope
