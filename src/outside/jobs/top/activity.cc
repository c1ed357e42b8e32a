#include "outside/jobs/top/activity.h"

#include <map>

#include "outside/analysis/blocks/blocks.h"
#include "outside/analysis/models.h"

namespace opscope {
namespace {

constexpr size_t most_hot_spots = 8;

// The time of each block's own operators, or else of each row at the first level that has any.
std::map<std::string, int64_t> times_in(const Breakdown& breakdown) {
  std::map<std::string, int64_t> times;
  if (const std::vector<Block> blocks = blocks_of(breakdown); has_structure(blocks, breakdown)) {
    for (const Block& block : blocks) times[block.path] += block.own.total_ns;
    return times;
  }
  for (const Level level : {Level::op, Level::kernel, Level::scope}) {
    for (const Row& row : breakdown.rows) {
      if (row.level == level) times[row.label()] += row.self_ns;
    }
    if (!times.empty()) break;
  }
  return times;
}

std::vector<HotSpot> hot_spots(const Breakdown& breakdown, double whole_ns) {
  std::vector<HotSpot> spots;
  for (const auto& [name, ns] : times_in(breakdown)) {
    if (ns > 0) spots.push_back({name, static_cast<double>(ns) / std::max(whole_ns, 1.0)});
  }
  std::ranges::stable_sort(spots, std::greater(), &HotSpot::share);
  spots.resize(std::min(spots.size(), most_hot_spots));
  return spots;
}

}  // namespace

std::vector<ModelActivity> activity_in(Trace& trace, int64_t from_ns, int64_t until_ns) {
  std::map<uint32_t, RunIndices> runs_by_site;
  for (Run& run : trace.runs) {
    run.is_selected = run.end_ns > from_ns && run.end_ns <= until_ns;
    if (run.is_selected) runs_by_site[run.site].push_back(trace.index_of(run));
  }
  const Breakdown all = break_down(trace, Counting::all_runs);
  if (trace.runs.empty() && !all.rows.empty())
    return {{.name = "outside runs", .hottest = hot_spots(all, static_cast<double>(all.profiled_ns))}};

  const auto names = model_names(trace);
  std::vector<ModelActivity> models;
  for (const auto& [site, runs] : runs_by_site) {
    ModelActivity model{
        .name = names.contains(site) ? names.at(site) : trace.sites[site].name,
        .runs_per_second = static_cast<double>(runs.size()) * 1e9 / static_cast<double>(until_ns - from_ns),
        .latency = latency_of_runs(trace, runs, Counting::all_runs)};
    // Runs that the program marks itself hold the rows of every model that has no runs of its own.
    const auto has_own_runs = [&](const std::string& name) {
      return std::ranges::any_of(
          runs_by_site, [&](const auto& one) { return names.contains(one.first) && names.at(one.first) == name; });
    };
    Breakdown own;
    std::ranges::copy_if(all.rows, std::back_inserter(own.rows), [&](const Row& row) {
      return runs_by_site.size() == 1 || (names.contains(site) ? row.model == model.name : !has_own_runs(row.model));
    });
    model.hottest = hot_spots(own, static_cast<double>(model.latency->mean_ns) * static_cast<double>(runs.size()));
    models.push_back(std::move(model));
  }
  return models;
}

}  // namespace opscope
