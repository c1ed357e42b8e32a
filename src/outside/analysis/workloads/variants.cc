#include "outside/analysis/workloads/variants.h"

#include <algorithm>

namespace opscope {
namespace {

// For each run, a hash of its calls that have shapes. It is a sum, so the order of the threads does not matter. The
// list is empty if the trace has no shapes.
std::vector<uint64_t> hashes_of_calls(const Trace& trace) {
  if (trace.shapes.size() == 1) return {};
  const Level level = level_of_calls(trace);
  std::vector<uint8_t> is_call;
  for (const Site& site : trace.sites) is_call.push_back(site.level == level ? 1 : 0);
  std::vector<uint64_t> hashes(trace.runs.size());
  for_each_stretch(trace, Counting::all_runs, [&](const RunStretch& stretch) {
    if (stretch.is_ambiguous || !trace.work_of(trace.runs[stretch.run]).phase.empty()) return;
    const uint32_t* sites = stretch.lane->site.data();
    const uint32_t* shapes = stretch.lane->shapes.data();
    uint64_t sum = 0;
    for (size_t i = stretch.begin; i < stretch.end; ++i) {
      if (shapes[i] == 0 || is_call[sites[i]] == 0) continue;
      const uint64_t mixed = (uint64_t{sites[i]} << 32 | shapes[i]) * 0x9e3779b97f4a7c15;
      sum += mixed * (mixed >> 29 | 1);
    }
    hashes[stretch.run] += sum;
  });
  return hashes;
}

}  // namespace

Level level_of_calls(const Trace& trace) {
  const auto is_operator = [](const Site& site) { return site.id != 0 && site.level == Level::op; };
  return std::ranges::any_of(trace.sites, is_operator) ? Level::op : Level::kernel;
}

std::map<uint32_t, std::vector<RunVariant>> variants_by_model(const Trace& trace, std::span<const uint32_t> examples) {
  const std::vector<uint64_t> keys =
      examples.empty() ? hashes_of_calls(trace) : std::vector<uint64_t>(examples.begin(), examples.end());
  std::map<uint32_t, std::vector<RunVariant>> by_model;
  std::map<std::pair<uint32_t, uint64_t>, size_t> places;
  for (uint32_t index = 0; index < trace.runs.size(); ++index) {
    const Run& run = trace.runs[index];
    if (!trace.work_of(run).phase.empty()) continue;
    const uint32_t model = trace.sites[run.site].model;
    std::vector<RunVariant>& variants = by_model[model];
    const auto [place, is_new] = places.try_emplace({model, keys.empty() ? 0 : keys[index]}, variants.size());
    RunVariant& variant = is_new ? variants.emplace_back() : variants[place->second];
    variant.runs.push_back(index);
    if (!run.warm_up || is_new) variant.shown_run = index;
    variant.is_only_warm_up = variant.is_only_warm_up && run.warm_up;
  }

  std::vector<RunVariant*> shown_by;
  for (auto& [model, variants] : by_model) {
    if (variants.size() == 1) continue;
    shown_by.resize(trace.runs.size());
    std::ranges::stable_sort(variants, std::greater(), [](const RunVariant& variant) {
      return variant.is_only_warm_up ? 0 : variant.runs.size();
    });
    for (RunVariant& variant : variants) shown_by[variant.shown_run] = &variant;
  }
  if (shown_by.empty()) return by_model;
  for_each_stretch(trace, Counting::all_runs, [&](const RunStretch& stretch) {
    if (shown_by[stretch.run] != nullptr && !stretch.is_ambiguous) shown_by[stretch.run]->spans.push_back(stretch);
  });
  return by_model;
}

}  // namespace opscope
