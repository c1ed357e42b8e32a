#include "outside/analysis/latency.h"

#include <cmath>
#include <numeric>

#include "common/base/quantile.h"

namespace opscope {

std::optional<Latency> latency_of(const Trace& trace, bool all_runs) {
  Latency latency{.load_ns = trace.load_ns};
  std::vector<double> times;
  double cpu_ns = 0;
  for (const RunSample& sample : trace.samples) {
    if (sample.mode != RunMode::unprofiled) continue;
    times.push_back(static_cast<double>(sample.duration_ns));
    cpu_ns += static_cast<double>(sample.cpu_ns);
  }
  latency.profiled = times.empty();
  for (const Run& run : trace.runs) {
    if (latency.profiled && (all_runs || !run.warm_up)) times.push_back(static_cast<double>(run.end_ns - run.start_ns));
  }
  if (times.empty()) return std::nullopt;

  const auto count = static_cast<double>(times.size());
  const auto at = [&](double fraction) -> int64_t { return std::llround(quantile(times, fraction)); };
  latency.runs = std::ssize(times);
  latency.median_ns = at(0.5);
  latency.mean_ns = std::llround(std::accumulate(times.begin(), times.end(), 0.0) / count);
  latency.min_ns = at(0);
  latency.max_ns = at(1);
  if (latency.runs >= 10) latency.p90_ns = at(0.9);
  if (latency.runs >= 100) latency.p99_ns = at(0.99);
  if (!latency.profiled) latency.cpu_ns = std::llround(cpu_ns / count);
  if (!trace.samples.empty()) {
    latency.first_ns = trace.samples[0].duration_ns;
  } else if (trace.probes.empty()) {  // our own worker's first run has no span
    latency.first_ns = trace.runs[0].end_ns - trace.runs[0].start_ns;
  }
  return latency;
}

}  // namespace opscope
