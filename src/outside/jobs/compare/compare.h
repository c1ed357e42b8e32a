// `opscope compare` as a function. It takes two models or profiles, and returns a verdict and what changed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "outside/accuracy/accuracy.h"
#include "outside/analysis/latency.h"
#include "outside/diff/changes.h"
#include "outside/diff/output_difference.h"
#include "outside/measure/progress.h"
#include "outside/targets/plan.h"

namespace opscope {

struct ComparedSide {
  std::string name;                        // as the user wrote it
  std::string format;                      // the format of a saved profile; empty for a model
  std::optional<Measurement> measurement;  // what ran, if opscope ran it
  std::optional<Latency> latency;
  std::optional<Cluster> cores;  // see confinement_of()
};

struct Difference {
  ComparedSide a;
  ComparedSide b;
  Verdict verdict = Verdict::unsure;
  Ratio ratio;                        // B's time over A's
  double margin = 0;                  // a difference within this share counts as the same
  std::optional<double> gate;         // the slowdown that --fail-if-slower allows
  std::optional<double> error_limit;  // the outputs' error that --fail-if-error allows
  bool fail_if_unsure = false;
  size_t pairs = 0;            // how many pairs of processes were timed; 0 when a side was a saved profile
  int64_t difference_ns = 0;   // how much longer one run of B takes
  bool of_benchmarks = false;  // the sides are Google Benchmark's files, so `layers` holds benchmarks
  std::vector<OutputDifference> outputs;
  bool inputs_are_made_up = false;  // the outputs were compared on inputs that opscope made up
  bool outputs_cover_all_examples = false;
  std::vector<LayerChange> layers;
  std::optional<Accuracy> accuracy;  // its `layers` have been moved into those above
  Warnings warnings;

  bool has_time_gate() const { return gate || (fail_if_unsure && !error_limit); }
  bool is_past_limit() const { return gate && ratio.low > 1 + *gate; }
  // The interval is missing or contains the limit. If --fail-if-unsure has no limit to judge, the verdict is `unsure`.
  bool is_time_gate_unsure() const;
  bool fails_time_gate() const { return is_past_limit() || (fail_if_unsure && is_time_gate_unsure()); }

  bool is_past_error_limit() const { return error_limit && largest_error(outputs) > *error_limit; }
  bool is_error_gate_unsure() const;  // some of the outputs' values were not compared
  bool fails_error_gate() const { return is_past_error_limit() || (fail_if_unsure && is_error_gate_unsure()); }

  bool has_gate() const { return has_time_gate() || error_limit; }
  bool fails_gate() const { return fails_time_gate() || fails_error_gate(); }

  // Whether the outputs differ so much that the verdict on time must not stand alone.
  bool has_large_error() const;
  const LayerChange& layer_of_group(size_t group) const;
  int64_t cost_of_advice_ns() const;   // the time that the advised layers save now
  std::string code_of_advice() const;  // a list of the layers, where the quantizer is unknown
  int64_t remainder_ns() const;        // the part of the difference that no layer accounts for
};

// Either side's `model` may name a saved profile instead, and that side then takes no other option.
Result<Difference> compare(const ComparisonPlan& plan, const Progress& progress);

}  // namespace opscope
