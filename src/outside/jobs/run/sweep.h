// A sweep: the several runs that comma-separated lists in `run`'s options stand for.
#pragma once

#include <span>
#include <vector>

#include "outside/jobs/report/summarise.h"
#include "outside/targets/plan.h"

namespace opscope {

inline constexpr size_t most_sweep_points = 256;

struct SweepPoint {
  RunPlan plan;
  std::vector<Setting> varied;  // for each list with several values, its name and its value at this point
};

// The result of one point. It was measured by `run`, so its profile has a measurement and a latency.
struct SweptProfile {
  std::vector<Setting> varied;
  Profile profile;
};

// Every combination of the lists, except that lists of shapes advance together. The lists are the plan's
// comma-separated shapes and settings, and `threads` and `periods_ns`, which override the plan's own values.
Result<std::vector<SweepPoint>> sweep_points(const RunPlan& plan, std::span<const int> threads,
                                             std::span<const int64_t> periods_ns);

// "out.trace" becomes "out-SUFFIX.trace". An empty path stays empty.
Path with_suffix(Path output, std::string_view suffix);

// Where point `index` of `count` keeps its trace: "out.trace" becomes "out-1.trace", "out-2.trace" and so on.
Path trace_path_of(const Path& output, size_t index, size_t count);

// If a run failed on a shape that was written with commas, as in 1,3,224,224, gives the error a hint that says so.
Error with_hint_on_commas(Error error, const ModelOptions& model);

}  // namespace opscope
