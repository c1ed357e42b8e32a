#include "outside/jobs/run/all_runtimes.h"

#include <fmt/ranges.h>

#include "common/base/text.h"
#include "outside/jobs/destination.h"
#include "outside/jobs/run/run.h"
#include "outside/measure/interrupt.h"
#include "outside/runtimes/runtime.h"

namespace opscope {
namespace {

Result<std::vector<Setting>> settings_for(std::string_view runtime, std::span<const std::string_view> runtimes,
                                          const std::vector<Setting>& given) {
  std::vector<Setting> settings;
  for (const Setting& setting : given) {
    const size_t colon = setting.key.find(':');
    const std::string owner = colon == std::string::npos ? "" : lowercase(setting.key.substr(0, colon));
    if (colon != std::string::npos && std::ranges::count(runtimes, owner) == 0)
      return fail(ErrorId::usage,
                  fmt::format("--set {}: \"{}\" is no runtime that takes this model", setting.key, owner),
                  fmt::format("before the colon, write one of: {}", fmt::join(runtimes, ", ")));
    if (!owner.empty() && colon + 1 == setting.key.size())
      return fail(ErrorId::usage, fmt::format("--set {} has no key after the colon", setting.key),
                  "write it as --set RUNTIME:KEY=VALUE");
    if (owner.empty()) settings.push_back(setting);
    if (owner == runtime) settings.push_back({setting.key.substr(colon + 1), setting.value});
  }
  return settings;
}

// Whether the next runtime would fail in the same way, or the user has to decide what to do.
bool stops_all(const Error& error) {
  using enum ErrorId;
  return std::ranges::count(std::array{usage, file, no_room, bad_setting, unreachable, login_refused, no_exec},
                            error.id) != 0;
}

Error explained(Error error, const ModelOptions& model, size_t runtimes) {
  if (error.id != ErrorId::bad_setting || runtimes == 1) return error;
  error.message = fmt::format("on {}: {}", model.runtime, error.message);
  error.hint += error.hint.empty() ? "" : "; ";
  error.hint += "to give a setting to only one runtime, write --set RUNTIME:KEY=VALUE";
  return error;
}

Error failure_of_all(std::span<const LeftOutRuntime> left_out) {
  const auto says_the_same = [&](const LeftOutRuntime& one) { return one.error.message == left_out[0].error.message; };
  if (std::ranges::all_of(left_out, says_the_same)) return left_out[0].error;
  // That a runtime refused the model says more than that another is missing.
  const LeftOutRuntime& main = *std::ranges::min_element(
      left_out, {}, [](const LeftOutRuntime& one) { return one.error.id == ErrorId::runtime_missing; });
  Error error = main.error;
  if (!error.hint.empty()) error.hint = fmt::format("for {}, {}", main.runtime, error.hint);
  std::vector<std::string> reasons;
  for (const LeftOutRuntime& one : left_out) reasons.push_back(fmt::format("{}: {}", one.runtime, one.error.message));
  error.message = fmt::format("no runtime ran the model. {}", fmt::join(reasons, ". "));
  return error;
}

void add_profile(Ranking& ranking, const std::string& runtime, Profile profile) {
  Standing& standing = ranking.standings.emplace_back(Standing{runtime});
  const auto lowered = std::ranges::find(profile.warnings, "lowered-precision", &Warning::id);
  if (lowered != profile.warnings.end()) {
    // The setting that it suggests is this runtime's own, so here it needs the runtime's name.
    lowered->message += fmt::format(", or with --runtime all, --set {}:{}", runtime,
                                    find_runtime(runtime)->running->full_precision_setting);
    standing.lowered_precision = *lowered;
  }
  ranking.sweep.push_back({{{"runtime", runtime}}, std::move(profile)});
}

// A comparison repeats the warnings that its sides gave by themselves.
void add_warnings(Ranking& ranking, size_t a, size_t b, const Difference& found) {
  for (const Warning& warning : found.warnings) {
    const auto has_it = [&](size_t side) {
      return std::ranges::count(ranking.sweep[side].profile.warnings, warning.id, &Warning::id) != 0;
    };
    const auto gave_it = [&](const ComparedSide& side) {
      return side.measurement && std::ranges::count(side.measurement->warnings.ids, warning.id) != 0;
    };
    if ((gave_it(found.a) || gave_it(found.b)) && (has_it(a) || has_it(b))) continue;
    const std::string sides =
        fmt::format("{} as A and {} as B", ranking.standings[a].runtime, ranking.standings[b].runtime);
    // Both sides have the same model here, so layers that do not match are ones that a runtime does not show.
    ranking.warnings.push_back(
        warning.id == "unrelated-models"
            ? Warning{"no-layers", fmt::format("with {}, too few layers match for the blocks to be compared", sides)}
            : Warning{warning.id, fmt::format("with {}, {}", sides, warning.message)});
  }
}

Result<Comparisons> compare_each_two(Ranking& ranking, std::span<const ModelOptions> models, const Budget& budget,
                                     const Progress& progress) {
  Comparisons comparisons;
  for (size_t a = 0; a < models.size(); ++a) {
    for (size_t b = a + 1; b < models.size(); ++b) {
      if (interrupt_count() > 0) return fail(ErrorId::interrupted, "interrupted");
      const Progress of_these = progress.of_part(fmt::format("{} and {}", models[a].runtime, models[b].runtime));
      const Difference& found = comparisons[{a, b}] =
          TRY(compare({models[a], models[b], {.budget = budget}}, of_these));
      add_warnings(ranking, a, b, found);
      ranking.pairs += found.pairs;
    }
  }
  return comparisons;
}

}  // namespace

Result<std::vector<RunPlan>> plans_for_all_runtimes(const RunPlan& plan) {
  if (!plan.model.runtime_library.empty())
    return fail(ErrorId::usage, "--runtime-lib is the library of one runtime, so it does not go with --runtime all",
                "put its folder in LD_LIBRARY_PATH, or use compare with --a runtime_lib=PATH");
  if (plan.budget.period_ns != 0)
    return fail(ErrorId::usage, "--rate does not go with --runtime all, whose runtimes take turns",
                "pace one runtime at a time");
  const ModelFormat& format = format_of(plan.model.model);
  std::vector<std::string_view> names;
  for (const Runtime* runtime : runnable_runtimes()) {
    if (std::ranges::count(runtime->running->formats, &format) != 0) names.push_back(runtime->name);
  }
  std::vector<RunPlan> plans;
  for (const std::string_view name : names) {
    ModelOptions& model = plans.emplace_back(plan).model;
    model.runtime = name;
    model.settings = TRY(settings_for(name, names, plan.model.settings));
  }
  return plans;
}

Path trace_path_of(const Path& output, const RunPlan& plan) { return with_suffix(output, plan.model.runtime); }

Result<Ranking> rank_runtimes(std::span<const RunPlan> plans, const Budget& budget, const Path& output,
                              const std::function<Profile(Trace&)>& summarise, const Progress& progress) {
  // With a suffix, a folder or a device such as /dev/null would pass as a new file.
  if (!output.empty()) TRY(destination_of(output, {}));
  Ranking ranking;
  std::vector<ModelOptions> models;
  for (const RunPlan& plan : plans) {
    auto trace = interrupt_count() > 0
                     ? fail(ErrorId::interrupted, "interrupted before its turn")
                     : run_model(plan, trace_path_of(output, plan), progress.of_part(plan.model.runtime));
    if (!trace && stops_all(trace.error())) return tl::unexpected(explained(trace.error(), plan.model, plans.size()));
    Result<Profile> profile = trace.map(summarise);
    if (profile && !profile->latency) profile = fail(ErrorId::interrupted, "interrupted before a run had ended");
    if (profile) {
      add_profile(ranking, plan.model.runtime, std::move(*profile));
      models.push_back(plan.model);
    } else {
      ranking.left_out.push_back({plan.model.runtime, profile.error()});
    }
  }
  if (models.empty()) return tl::unexpected(failure_of_all(ranking.left_out));
  ranking.reference = models[0].runtime;
  for (const auto& [runtime, error] : ranking.left_out) {
    ranking.warnings.push_back(Warning{
        "runtime-left-out",
        fmt::format("{} was left out: {}{}{}", runtime, error.message, error.hint.empty() ? "" : "; ", error.hint)});
  }
  const auto comparisons = models.size() > 1
                               ? compare_each_two(ranking, models, budget, progress)
                               : fail(ErrorId::unsupported, fmt::format("only {} ran the model", ranking.reference));
  if (comparisons) {
    put_fastest_first(ranking, *comparisons);
  } else {
    ranking.warnings.push_back(Warning{"not-ranked", "there is no ranking: " + comparisons.error().message});
  }
  return ranking;
}

}  // namespace opscope
