#include "outside/jobs/report/open_profile.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "outside/analysis/workloads/sort_runs.h"
#include "outside/import/read_profile.h"
#include "outside/layers/find_layers.h"

namespace opscope {
namespace {

// How to match an imported profile to its model. Null if the profile's runtime has no way to do that.
const ProfileMatching* matching_for(const Trace& trace) {
  const Runtime* runtime = find_runtime(trace.source.runtime);
  return runtime != nullptr && runtime->layers.of_profile ? &*runtime->layers.of_profile : nullptr;
}

std::string accepted_models() {
  std::vector<std::string> pairs;
  for (const Runtime& runtime : known_runtimes()) {
    if (const auto& matching = runtime.layers.of_profile)
      pairs.push_back(fmt::format("{} for {}'s profiles", matching->format->plural, matching->profiler));
  }
  return fmt::format("--model takes {}", fmt::join(pairs, ", "));
}

Result<ResolvedModel> match_to_model(Trace& trace, const Path& model, std::string_view model_bytes) {
  const ProfileMatching* matching = matching_for(trace);
  if (matching == nullptr || matching->format != &format_of(model)) {
    return fail(ErrorId::mismatch, fmt::format("it does not go with this {} profile", trace.source.format),
                accepted_models());
  }
  ResolvedModel matched = TRY(matching->match(trace, model_bytes));
  if (std::ranges::all_of(matched.operators, [](const ResolvedOperator& op) { return op.layers.empty(); }))
    return fail(ErrorId::mismatch, "none of its layers is in the profile", "give the model that was profiled");
  return matched;
}

// Gives the file to each model that was loaded before opscope attached, if most of that model's operators are in it.
Result<> give_to_recorded_models(Trace& trace, const Path& model, std::string_view bytes) {
  const std::vector<uint32_t> lacking = models_without_file(trace);
  std::erase_if(trace.model_files, [&](const ModelFile& file) { return std::ranges::count(lacking, file.model) != 0; });
  std::vector<ModelFile> files = std::move(trace.model_files);
  const size_t known = files.size();
  for (const uint32_t site : lacking) {
    trace.model_files = {{site, std::string(bytes)}};
    const std::vector<ResolvedOperator> operators =
        find_recorded_layers(trace).model.value_or(ResolvedModel()).operators;
    if (2 * std::ranges::count_if(operators, [](const ResolvedOperator& op) { return !op.layers.empty(); }) <=
        std::ssize(operators))
      continue;
    files.push_back(std::move(trace.model_files[0]));
    trace.sites[site].name = model.filename();
  }
  trace.model_files = std::move(files);
  if (trace.model_files.size() == known)
    return fail(ErrorId::mismatch, "its layers are not those of any model whose file the recording lacks",
                "give the model that the process had loaded");
  trace.model = find_recorded_layers(trace).model;
  return {};
}

void warn_if_model_is_needed(Trace& trace) {
  const ProfileMatching* matching = matching_for(trace);
  if (trace.model || matching == nullptr || matching->warning_without_model == nullptr) return;
  // A profile that opscope exported has the warning already.
  const auto warning = matching->warning_without_model(trace);
  if (warning && std::ranges::count(trace.notices, *warning) == 0) trace.notices.push_back(*warning);
}

}  // namespace

Result<Trace> read_with_layers(const Path& profile, const Path& model) {
  Trace trace = TRY(read_profile(profile));
  // A recording that is still going on, or that was killed, has not had its layers matched yet.
  if (!trace.model) trace.model = find_recorded_layers(trace).model;
  if (model.empty()) {
    warn_if_model_is_needed(trace);
  } else if (const MappedFile file = TRY(MappedFile::open(model));
             trace.recording && !models_without_file(trace).empty()) {
    TRY(about(model.native(), give_to_recorded_models(trace, model, file.bytes())));
  } else {
    trace.model = TRY(about(model.native(), match_to_model(trace, model, file.bytes())));
  }
  sort_into_workloads(trace);
  return trace;
}

}  // namespace opscope
