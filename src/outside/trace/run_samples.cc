#include "outside/trace/run_samples.h"

#include <algorithm>
#include <numeric>

namespace opscope {

std::vector<const RunSample*> samples_of_runs(const Trace& trace) {
  const auto start_of = [](const RunSample* sample) { return sample->start_ns; };
  std::vector<const RunSample*> by_start;
  for (const RunSample& sample : trace.samples) by_start.push_back(&sample);
  std::ranges::stable_sort(by_start, {}, start_of);
  std::vector<const RunSample*> found;
  for (const Run& run : trace.runs) {
    const auto after = std::ranges::upper_bound(by_start, std::midpoint(run.start_ns, run.end_ns), {}, start_of);
    found.push_back(after == by_start.begin() ? nullptr : after[-1]);
  }
  return found;
}

}  // namespace opscope
