// The runs' times for a page: for each workload, a histogram and a series over time with a limited number of points.

#include <cmath>
#include <cstddef>

#include "common/base/quantile.h"
#include "outside/report/html/page.h"
#include "outside/report/html/page_parts.h"

namespace opscope {
namespace {

constexpr size_t most_points = 1000;

// The timed runs of one workload, or of all that have no series of their own.
struct RunSeries {
  std::optional<uint32_t> workload;
  std::vector<int64_t> start_ns;
  std::vector<double> ns;
  std::vector<size_t> numbers;  // a profiled run's number is the one that --run takes
};

std::vector<RunSeries> series_of(const Trace& trace, const Profile& profile, Counting counting) {
  std::vector<RunSeries> all;
  for (const WorkloadUse* use : main_workloads(profile)) all.push_back({use->index});
  std::ranges::sort(all, {}, &RunSeries::workload);
  all.emplace_back();
  const auto add_run = [&](uint32_t workload, int64_t start_ns, int64_t ns, size_t number) {
    RunSeries& series = *std::find_if(all.begin(), all.end() - 1, [&](auto& own) { return own.workload == workload; });
    series.start_ns.push_back(start_ns);
    series.ns.push_back(static_cast<double>(ns));
    series.numbers.push_back(number);
  };
  if (profile.latency->profiled) {
    for (size_t i = 0; i < trace.runs.size(); ++i) {
      const Run& run = trace.runs[i];
      if (run.counts(counting)) add_run(run.workload, run.start_ns, run.duration_ns(), i + 1);
    }
  } else {
    for (size_t i = 0, number = 0; i < trace.samples.size(); ++i) {
      const RunSample& sample = trace.samples[i];
      const uint32_t workload = i < trace.sample_workloads.size() ? trace.sample_workloads[i] : no_workload;
      if (sample.mode == RunMode::unprofiled && (!trace.selected || trace.selected->workload == workload))
        add_run(workload, sample.start_ns, sample.latency_ns(), ++number);
    }
  }
  std::erase_if(all, [](const RunSeries& series) { return series.ns.empty(); });
  return all;
}

// A few slow runs would squeeze the others into one bin, so they are left out of the bins and counted as `beyond`.
Json histogram_json(const std::vector<double>& times) {
  const auto [low, longest] = std::ranges::minmax(times);
  const double high = std::max(std::min(longest, low + 3 * (quantile(times, 0.9) - low)), low + 1);
  const double bins = std::clamp(std::round(3 * std::sqrt(static_cast<double>(times.size()))), 8.0, 48.0);
  const double width = std::max(std::ceil((high - low) / bins), 1.0);
  std::vector<int64_t> counts(static_cast<size_t>(std::min((high - low) / width, bins)) + 1);
  int64_t beyond = 0;
  for (const double ns : times) {
    const double bin = (ns - low) / width;
    ++(bin < static_cast<double>(counts.size()) ? counts[static_cast<size_t>(bin)] : beyond);
  }
  return object({{"low_ns", low}, {"width_ns", width}, {"counts", counts}, {"beyond", beyond}});
}

Json series_json(const RunSeries& series, int64_t first_ns, size_t most) {
  const size_t per_point = (series.ns.size() + most - 1) / most;
  Json points = Json::array();
  for (size_t first = 0; first < series.ns.size(); first += per_point) {
    const auto group = std::span(series.ns).subspan(first, std::min(per_point, series.ns.size() - first));
    const auto [low, high] = std::ranges::minmax(group);
    points.push_back(std::vector{static_cast<double>(series.start_ns[first]) - static_cast<double>(first_ns), low,
                                 median(std::vector(group.begin(), group.end())), high,
                                 static_cast<double>(series.numbers[first])});
  }
  Json json = object({{"count", series.ns.size()},
                      {"per_point", per_point},
                      {"points", points},
                      {"histogram", histogram_json(series.ns)}});
  if (series.workload) json["workload"] = *series.workload;
  return json;
}

}  // namespace

Json page_runs(const Trace& trace, const Profile& profile, Counting counting) {
  if (!profile.latency) return Json::array();
  const std::vector<RunSeries> all = series_of(trace, profile, counting);
  int64_t first_ns = INT64_MAX;
  for (const RunSeries& series : all) first_ns = std::min(first_ns, series.start_ns[0]);
  return list(all, [&](const RunSeries& series) {
    Json json = series_json(series, first_ns, most_points / all.size());
    if (const auto& conditions = profile.conditions; conditions && !conditions->samples.empty())
      json["first_sample_ns"] = static_cast<double>(conditions->samples[0].time_ns) - static_cast<double>(first_ns);
    return json;
  });
}

}  // namespace opscope
