// Measures two models against each other on this machine, in one self-contained step. It takes a plan, and returns the
// timings, the differences in the outputs, and a finished trace of each side.
#pragma once

#include <array>
#include <optional>

#include "outside/accuracy/accuracy.h"
#include "outside/analysis/latency.h"
#include "outside/measure/progress.h"
#include "outside/targets/plan.h"
#include "outside/targets/same_inputs.h"

namespace opscope {

struct MeasuredSide {
  Measurement measurement;
  Latency latency;               // of unprofiled runs
  std::optional<Cluster> cores;  // see confinement_of()

  void fields(auto& field) { field(1, measurement), field(2, latency), field(3, cores); }
};

struct MeasuredComparison {
  MeasuredSide a;
  MeasuredSide b;
  Verdict verdict = Verdict::unsure;
  Ratio ratio;  // B's time over A's
  size_t pairs = 0;
  std::optional<double> other_load;        // the share of the cores that other programs used meanwhile
  std::optional<ComparedOutputs> outputs;  // absent when the sides cannot take the same inputs
  Result<std::array<Trace, 2>> traces;     // from an extra pair of processes that is profiled after the timing
  bool interrupted = false;
  bool has_several_shapes = false;  // the examples differ in shape, so `ratio` is that of the sides' mean times
  Warnings warnings;
  std::optional<Accuracy> accuracy;

  // All but `traces`, which are sent as files.
  void fields(auto& field) {
    field(1, a), field(2, b), field(3, verdict), field(4, ratio), field(5, pairs), field(6, other_load);
    field(7, outputs), field(8, interrupted), field(9, has_several_shapes), field(10, warnings), field(11, accuracy);
  }
};

inline constexpr std::array trace_names_of_sides = {"a.trace", "b.trace"};

// The traces' files are kept in `trace_folder`, unless that is empty.
Result<MeasuredComparison> measure_comparison(const ComparisonPlan& plan, const Progress& progress,
                                              const Path& trace_folder = {});

}  // namespace opscope
