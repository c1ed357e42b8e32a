#include "outside/jobs/tune/remote_tune.h"

#include "outside/targets/remote/send_model.h"

namespace opscope {
namespace {

struct TuningPlan {
  ModelOptions model;
  TuneOptions options;

  void fields(auto& field) { field(1, model), field(2, options); }
};

// The wire format has no list of lists.
struct SentKnob {
  Knob choices;

  void fields(auto& field) { field(1, choices); }
};

struct SentTuning {
  Tuning tuning;
  std::vector<SentKnob> knobs;

  void fields(auto& field) { field(1, tuning), field(2, knobs); }
};

Result<SentTuning> tune_for_host(const TuningPlan& plan, const JobOutput& output) {
  SentTuning sent{TRY(tune(plan.model, plan.options, output.progress))};
  for (const Knob& knob : sent.tuning.knobs) sent.knobs.push_back({knob});
  return sent;
}

}  // namespace

constexpr ServedJob served_tuning = {"tune", run_decoded<TuningPlan, tune_for_host>};

Result<Tuning> tune_on_target(const ModelOptions& model, const TuneOptions& options, const Progress& progress) {
  if (model.target.empty()) return tune(model, options, progress);
  Connection connection(model.target, progress);
  const TuningPlan plan{TRY(send_model(connection, model)), options};
  auto [tuning, knobs] = TRY(connection.run<SentTuning>(served_tuning.name, plan, OnInterrupt::await_partial_result));
  for (SentKnob& knob : knobs) tuning.knobs.push_back(std::move(knob.choices));
  tuning.start = with_given_paths(connection, std::move(tuning.start), model);
  tuning.best = with_given_paths(connection, std::move(tuning.best), model);
  for (std::string& line : tuning.code) line = connection.as_given(std::move(line));
  for (Warning& warning : tuning.warnings) warning.message = connection.as_given(std::move(warning.message));
  append(tuning.warnings, connection.warnings());
  return std::move(tuning);
}

}  // namespace opscope
