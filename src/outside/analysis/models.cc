#include "outside/analysis/models.h"

namespace opscope {

std::map<uint32_t, std::string> model_names(const Trace& trace) {
  std::map<uint32_t, std::string> names;
  std::map<std::string_view, int> uses;
  for (const Site& site : trace.sites) {
    if (site.id == 0 || site.id != site.model) continue;
    const int number = ++uses[site.name];
    names[site.id] = number == 1 ? site.name : fmt::format("{} #{}", site.name, number);
  }
  return names;
}

std::string_view without_phase(std::string_view model, std::string_view phase) {
  const std::string suffix = fmt::format(": {}", phase);
  if (!phase.empty() && model.ends_with(suffix)) model.remove_suffix(suffix.size());
  return model;
}

std::vector<ModelRuns> runs_by_model(const Trace& trace, Counting counting) {
  const auto names = model_names(trace);
  std::map<uint32_t, RunIndices> runs;
  for (const Run& run : trace.runs) {
    if (names.contains(run.site)) runs[run.site].push_back(trace.index_of(run));
  }
  std::vector<ModelRuns> models;
  for (const auto& [site, own] : runs) {
    if (const auto latency = latency_of_runs(trace, own, counting))
      models.push_back({names.at(site), trace.sites[site].type, *latency});
  }
  return models;
}

std::vector<ModelRuns> runs_by_model(const Trace& trace, const Lifetime& lifetime) {
  const auto names = model_names(trace);
  std::vector<ModelRuns> models;
  for (const LifetimeRuns& life : lifetime.models) {
    if (const auto latency = latency_of(life); latency && names.contains(life.site))
      models.push_back({names.at(life.site), trace.sites[life.site].type, *latency});
  }
  return models;
}

}  // namespace opscope
