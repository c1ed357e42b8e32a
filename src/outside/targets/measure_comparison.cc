#include "outside/targets/measure_comparison.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "outside/accuracy/predictions.h"
#include "outside/machine/machine.h"
#include "outside/measure/example_cycle.h"
#include "outside/measure/interrupt.h"
#include "outside/observe/measure_accuracy.h"
#include "outside/targets/comparison_time.h"
#include "outside/targets/measure_run.h"
#include "outside/targets/pair_latency.h"

namespace opscope {
namespace {

MeasuredSide measured_side(const PreparedModel& model, std::span<const Pair> pairs, PairSide Pair::* side) {
  Measurement measurement = describe_run(model, (pairs[0].*side).loaded);
  measurement.memory.peak_bytes =
      std::llround(median_of(pairs, [&](const Pair& pair) { return static_cast<double>((pair.*side).peak_bytes); }));
  return {std::move(measurement), latency_over(pairs, side), confinement_of(describe_machine(model.worker.cores))};
}

Result<std::array<Trace, 2>> profile_one_pair(PreparedModel a, PreparedModel b, const Budget& budget,
                                              const std::array<Latency, 2>& latencies, const Path& trace_folder,
                                              const Progress& progress) {
  if (interrupt_count() > 0) return fail(ErrorId::interrupted, "interrupted");
  a.worker.cores = cores_for(contender_of(a), contender_of(b), 0);
  b.worker.cores = cores_for(contender_of(b), contender_of(a), 0);
  const ScratchFolder a_scratch = TRY(ScratchFolder::create());
  const ScratchFolder b_scratch = TRY(ScratchFolder::create());
  auto captures =
      TRY(capture_side_by_side({&a, &b}, latencies, budget, {a_scratch.path(), b_scratch.path()}, progress));
  progress("finding layers", std::nullopt);
  UnoptimizedRuns unoptimized;
  Trace first = TRY(finish_capture(a, captures[0], {}, a_scratch.path(), unoptimized));
  Trace second = TRY(finish_capture(b, captures[1], {}, b_scratch.path(), unoptimized));
  for (size_t side = 0; side < captures.size() && !trace_folder.empty(); ++side)
    TRY(captures[side].file.keep_as(trace_folder / trace_names_of_sides[side]));
  return std::array{std::move(first), std::move(second)};
}

Result<> check_examples_pair_up(const PreparedModel& a, const PreparedModel& b) {
  const auto in_a = std::ssize(a.worker.load.example_set.examples);
  const auto in_b = std::ssize(b.worker.load.example_set.examples);
  if (in_a == in_b || in_a == 0 || in_b == 0) return {};
  return fail(ErrorId::bad_input, fmt::format("A has {} and B has {}", plural(in_a, "example"), with_commas(in_b)),
              "the sides' examples are paired in order, so give each side as many");
}

Warnings warn_if_layers_are_partial(const Trace& trace, const ExampleCycle& cycle) {
  std::set<uint32_t> profiled;
  for (const RunSample& sample : trace.samples) {
    if (sample.mode == RunMode::profiled) profiled.insert(sample.example);
  }
  Warnings warnings = cycle.warn_if_partial(profiled.size());
  for (Warning& warning : warnings) warning.message.insert(0, "for the layers, ");
  return warnings;
}

// Compares the outputs on every example, and with --accuracy the layers too.
Result<> compare_values(const ComparisonPlan& plan, const PreparedModel& a, const PreparedModel& b,
                        SideOutputs first_outputs, MeasuredComparison& measured, const Progress& progress) {
  if (!measured.outputs) return fail(ErrorId::mismatch, "the sides cannot take the same input");
  const Result<std::array<Trace, 2>>& traces = measured.traces;
  const std::array<TimedModel, 2> models =
      traces ? timed_models((*traces)[0], (*traces)[1]) : std::array<TimedModel, 2>();
  const AllOutputs outputs =
      TRY(compare_all_outputs({a.worker, b.worker}, std::move(first_outputs), ends_in_product(models[0]), progress));
  measured.outputs->differences = outputs.differences;
  measured.outputs->covers_all_examples = true;
  if (!plan.with_accuracy) return {};
  if (!traces) return tl::unexpected(traces.error());
  measured.accuracy = TRY(measure_accuracy({TimedSide{*a.runtime, a.worker, (*traces)[0], models[0]},
                                            TimedSide{*b.runtime, b.worker, (*traces)[1], models[1]}},
                                           outputs, measured.warnings, progress));
  return {};
}

}  // namespace

Result<MeasuredComparison> measure_comparison(const ComparisonPlan& plan, const Progress& progress,
                                              const Path& trace_folder) {
  PreparedModel a = TRY(prepare_model(plan.a));
  PreparedModel b = TRY(prepare_model_after(plan.b, plan.a, a));
  TRY(check_examples_pair_up(a, b));
  const ExampleCycle cycle(examples_of_sides(a.worker.load, b.worker.load));
  catch_interrupts();  // Until here an interrupt may just end the process, as there is nothing to report or clean up.

  progress("comparing outputs", std::nullopt);
  auto [outputs, first_runs] = TRY(share_inputs(a, b));
  ComparisonForecast forecast(plan, {&a, &b}, cycle.size(), progress);
  forecast.after_first_runs({first_runs[0].cost, first_runs[1].cost});
  const bool compares_values = plan.with_accuracy || plan.error_limit;
  SideOutputs first_outputs;
  for (size_t side = 0; side < first_runs.size() && compares_values; ++side)
    first_outputs[side] = std::move(first_runs[side].finished.output_values);
  first_runs = {};  // Their tensors may be large.

  const auto show_progress = [&](std::span<const Pair> pairs, double done) {
    if (pairs.size() == 1) forecast.after_first_pair(pairs[0]);
    progress(fmt::format("measuring pair {}", pairs.size() + 1), done);
  };
  const Comparison timing = TRY(compare_fresh_pairs(contender_of(a), contender_of(b), plan.rule, show_progress));
  MeasuredComparison measured{.a = measured_side(a, timing.pairs, &Pair::a),
                              .b = measured_side(b, timing.pairs, &Pair::b),
                              .verdict = timing.verdict,
                              .ratio = timing.ratio,
                              .pairs = timing.pairs.size(),
                              .other_load = timing.other_load,
                              .outputs = std::move(outputs),
                              .has_several_shapes = cycle.has_several_shapes(),
                              .warnings = cycle.warn_if_partial(rounds_in(timing.pairs))};
  const auto round_ns = static_cast<double>(*measured.a.latency.median_ns + *measured.b.latency.median_ns);
  measured.traces = profile_one_pair(a, b, profiling_budget(plan.rule.budget, round_ns, cycle.size()),
                                     {measured.a.latency, measured.b.latency}, trace_folder, progress);
  if (measured.traces && measured.warnings.empty())
    measured.warnings = warn_if_layers_are_partial((*measured.traces)[plan.a.examples.empty() ? 1 : 0], cycle);
  if (compares_values && interrupt_count() == 0) {
    if (const Result<> compared = compare_values(plan, a, b, std::move(first_outputs), measured, progress); !compared) {
      measured.warnings.push_back(
          Warning{"no-accuracy", fmt::format("{}: {}",
                                             plan.with_accuracy ? "the layers' errors are unknown"
                                                                : "the outputs were not compared on every example",
                                             compared.error().message)});
    }
  }
  measured.interrupted = interrupt_count() > 0;
  return measured;
}

}  // namespace opscope
