// `opscope tune` as a function. It takes a model, and returns the settings that suit it best.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "common/base/units.h"
#include "common/base/warning.h"
#include "outside/analysis/latency.h"
#include "outside/jobs/tune/knobs.h"
#include "outside/measure/progress.h"
#include "outside/measure/statistics.h"

namespace opscope {

enum class Objective : uint8_t { latency, throughput, cpu };
inline constexpr std::array<std::string_view, 3> objective_names = {"latency", "throughput", "cpu"};

struct TuneOptions {
  Objective objective = Objective::latency;
  int64_t time_ns = 10 * second_ns;  // The most time to spend measuring, the confirmation included.
  double tolerance = 0.001;          // The largest relative error that a setting may cause in an output.

  void fields(auto& field) { field(1, objective), field(2, time_ns), field(3, tolerance); }
};

enum class Outcome : uint8_t { better, no_better, changes_outputs, failed };
inline constexpr std::array<std::string_view, 4> outcome_names = {"better", "no better", "changes the outputs",
                                                                  "failed"};

// One choice, tried against the best settings that had been found by then.
struct Trial {
  std::vector<Setting> settings;
  Outcome outcome = Outcome::no_better;
  std::optional<double> ratio;           // Its cost divided by the cost of the best settings so far.
  std::optional<double> relative_error;  // The largest among its outputs, measured against the start's outputs.
  std::string problem;                   // Why it failed, or why one of its outputs cannot be compared.

  void fields(auto& field) {
    field(1, settings), field(2, outcome), field(3, ratio), field(4, relative_error), field(5, problem);
  }
};

struct Tuning {
  TuneOptions options;
  std::string runtime;
  std::string runtime_version;
  std::vector<Knob> knobs;
  std::vector<Trial> trials;
  ModelOptions start;
  ModelOptions best;              // The same as `start` unless `improved`.
  bool improved = false;          // The search had a winner, and the confirmation showed that it beats the start.
  std::vector<Setting> changes;   // How the search's winner differs from the start, even if it was not confirmed.
  std::vector<std::string> code;  // The lines that give a program the best settings. Empty unless `improved`.

  // The confirmation, which compares the search's winner with the start. `verdict` is empty if there was none.
  std::optional<Verdict> verdict;
  Ratio ratio;
  size_t pairs = 0;
  std::optional<Latency> start_latency;
  std::optional<Latency> best_latency;
  double batch_factor = 1;  // The winner's batch size over the start's.

  Warnings warnings;

  int64_t settings() const;  // The number of combinations of the knobs' choices.

  // All but `knobs`.
  void fields(auto& field) {
    field(1, options), field(2, runtime), field(3, runtime_version), field(4, trials), field(5, start), field(6, best);
    field(7, improved), field(8, changes), field(9, code), field(10, verdict), field(11, ratio), field(12, pairs);
    field(13, start_latency), field(14, best_latency), field(15, batch_factor), field(16, warnings);
  }
};

Result<Tuning> tune(const ModelOptions& model, const TuneOptions& options, const Progress& progress);

}  // namespace opscope
