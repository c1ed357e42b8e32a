#include "outside/layers/find_layers.h"

#include <algorithm>
#include <iterator>

#include "outside/layers/executed_operators.h"

namespace opscope {
namespace {

void append_model(ResolvedModel& all, ResolvedModel more) {
  for (ResolvedOperator& op : more.operators) {
    for (uint32_t& layer : op.layers) layer += static_cast<uint32_t>(all.layers.size());
    all.operators.push_back(std::move(op));
  }
  std::ranges::move(more.layers, std::back_inserter(all.layers));
  all.has_uncounted_layers |= more.has_uncounted_layers;
}

}  // namespace

FoundLayers find_layers(const Runtime& runtime, const MeasuredModel& measured) {
  if (runtime.layers.of_run == nullptr) return {};
  return runtime.layers.of_run(measured);
}

std::vector<uint32_t> models_without_file(const Trace& trace) {
  std::set<uint32_t> lacking;
  for (const Site& site : trace.sites) {
    if (site.level != Level::op || site.model == 0 || lacking.contains(site.model)) continue;
    const Runtime* runtime = find_runtime(trace.sites[site.model].type);
    if (runtime != nullptr && runtime->layers.of_recorded != nullptr) lacking.insert(site.model);
  }
  for (const ModelFile& file : trace.model_files) {
    if (!file.bytes.empty()) lacking.erase(file.model);
  }
  return {lacking.begin(), lacking.end()};
}

FoundLayers find_recorded_layers(const Trace& trace) {
  FoundLayers found;
  if (trace.model_files.empty()) return found;
  const auto calls = representative_calls(trace);
  for (const ModelFile& file : trace.model_files) {
    if (file.model == 0 || file.model >= trace.sites.size() || !calls.contains(file.model)) continue;
    const Site& model = trace.sites[file.model];
    const Runtime* runtime = find_runtime(model.type);  // The type of a model's site is its runtime's name.
    if (runtime == nullptr || runtime->layers.of_recorded == nullptr) continue;
    auto matched = runtime->layers.of_recorded(file, executed_operators(trace, calls.at(file.model)));
    if (!matched) {
      found.warnings.push_back(
          Warning{"unreadable-model",
                  fmt::format("{} is not a model file that opscope can read, so its layers are unknown", model.name)});
      continue;
    }
    if (!found.model) found.model.emplace();
    append_model(*found.model, std::move(*matched));
  }
  return found;
}

}  // namespace opscope
