#include "outside/analysis/workloads/compiling.h"

#include <algorithm>

#include "outside/runtimes/dialect.h"

namespace opscope {
namespace {

// The runs of one thread do not overlap, so only its last run that began before the time can hold it.
std::optional<size_t> run_at(const Trace& trace, const Lane& lane, int64_t ns) {
  const auto later = std::ranges::upper_bound(trace.runs, ns, {}, &Run::start_ns);
  const auto run = std::find_if(std::make_reverse_iterator(later), trace.runs.rend(), [&](const Run& one) {
    return one.process == lane.process && one.thread == lane.thread;
  });
  return run != trace.runs.rend() && ns < run->end_ns ? std::optional(trace.index_of(*run)) : std::nullopt;
}

}  // namespace

std::vector<Compilation> find_compilations(const Trace& trace) {
  std::vector<Compilation> found;
  std::vector<bool> compiles;
  for (const Site& site : trace.sites) compiles.push_back(dialect_of(site).is_compilation(site.type));
  if (std::ranges::count(compiles, true) == 0) return found;
  for (const Lane& lane : trace.lanes) {
    for (size_t i = 0; i < lane.size(); ++i) {
      if (compiles[lane.site[i]])
        found.push_back({lane.site[i], lane.start_ns[i], lane.duration_ns[i], run_at(trace, lane, lane.start_ns[i])});
    }
  }
  return found;
}

std::set<size_t> compiling_runs(const Trace& trace) {
  std::set<size_t> runs;
  for (const Compilation& compilation : trace.compilations) {
    if (compilation.run) runs.insert(*compilation.run);
  }
  if (runs.size() == trace.runs.size()) runs.clear();
  return runs;
}

}  // namespace opscope
