#include "outside/targets/same_inputs.h"

#include <algorithm>
#include <tuple>

#include "outside/measure/interrupt.h"
#include "outside/measure/worker.h"

namespace opscope {
namespace {

bool has_examples(const PreparedModel& model) { return !model.worker.load.example_set.examples.empty(); }

// The side with the greater rank is the leader, whose inputs both sides use. Inputs that the user gave count most, then
// a model's own examples, then a quantized input. Floats can hold quantized values exactly, but not vice versa.
auto rank_as_leader(const PreparedModel& model) {
  return std::tuple(has_examples(model), model.worker.load.inputs.size(), model.format->has_example_inputs,
                    model.source.has_quantized_input);
}

bool same_values(const std::vector<TensorValues>& a, const std::vector<TensorValues>& b) {
  return std::ranges::equal(
      a, b, [](const TensorValues& x, const TensorValues& y) { return x.dims == y.dims && x.values == y.values; });
}

// The follower's worker, changed to take the leader's inputs. A --shape or --input that both sides were given uses the
// leader's names for the inputs, so the follower drops it and gets its effect through `reference_inputs`.
WorkerSpec following(const PreparedModel& leader, const PreparedModel& follower,
                     const std::vector<TensorValues>& reference_inputs) {
  WorkerSpec spec = follower.worker;
  const LoadRequest& leading = leader.worker.load;
  spec.load.reference_inputs = reference_inputs;
  if (spec.load.inputs == leading.inputs) spec.load.inputs.clear();
  if (spec.load.shapes != leading.shapes) return spec;
  spec.load.takes_reference_shapes = !leading.shapes.empty() || !leading.inputs.empty() ||
                                     (leader.format->has_example_inputs && !follower.format->has_example_inputs);
  spec.load.shapes.clear();
  return spec;
}

// Returns nullopt if the user gave the follower data or shapes of its own.
std::optional<WorkerSpec> following_examples(const PreparedModel& leader, const PreparedModel& follower,
                                             const FirstRun& reference) {
  WorkerSpec spec = follower.worker;
  const LoadRequest& leading = leader.worker.load;
  const auto is_own = [](const auto& given, const auto& to_leader) { return !given.empty() && given != to_leader; };
  if (is_own(spec.load.example_set.data_file, leading.example_set.data_file) ||
      is_own(spec.load.inputs, leading.inputs) || is_own(spec.load.shapes, leading.shapes))
    return std::nullopt;
  follow_examples(spec.load, leading, reference);
  spec.load.shapes = leading.shapes;
  spec.load.takes_reference_shapes = true;
  return spec;
}

bool lacks_arrays(const FirstRun& run) {
  return std::ranges::count(run.loaded.warnings, "missing-array", &Warning::id) != 0;
}

bool are_made_up(const PreparedModel& leader, const FirstRun& reference) {
  if (has_examples(leader)) return lacks_arrays(reference);
  return leader.worker.load.inputs.size() < std::max<size_t>(reference.loaded.inputs.size(), 1) &&
         !leader.format->has_example_inputs;
}

// If the interrupt cut off the run, its error says where that was.
Result<> stop_if_interrupted(const Result<FirstRun>& run) {
  if (interrupt_count() == 0) return {};
  if (!run && run.error().id == ErrorId::interrupted) return tl::unexpected(run.error());
  return fail(ErrorId::interrupted, "interrupted");
}

}  // namespace

Result<FirstRun> run_once(const WorkerSpec& spec, Testbed& testbed) {
  const int64_t began_ns = testbed.now_ns();
  const auto worker = TRY(testbed.start_worker(spec));
  if (testbed.is_interrupted()) return fail(ErrorId::interrupted, "interrupted");
  const RunSample run = TRY(about(spec.load.model, worker->run({{RunMode::warm_up, 1}}))).at(0);
  const WorkerCost cost{static_cast<double>(run.start_ns - began_ns), static_cast<double>(run.duration_ns)};
  return FirstRun{worker->loaded(), TRY(worker->finish(true)), cost};
}

std::vector<OutputDifference> worst_differences(const Finished& a, const Finished& b, const ExampleSet& set) {
  std::vector<OutputDifference> worst;
  keep_worst(worst, output_differences(a.output_values, b.output_values), set, 0);
  for (const ExampleOutputs& ours : a.checked_outputs) {
    const auto theirs = std::ranges::find(b.checked_outputs, ours.example, &ExampleOutputs::example);
    if (theirs == b.checked_outputs.end()) continue;
    keep_worst(worst, output_differences(ours.values, theirs->values), set, ours.example);
  }
  return worst;
}

void follow_examples(LoadRequest& follower, const LoadRequest& leader, const FirstRun& reference) {
  follower.example_set = leader.example_set;
  follower.example_set.leading_inputs = reference.loaded.declared_inputs;
  follower.inputs = leader.inputs;
  // For an input that has no array, the leader may have used an example of the model's own.
  if (lacks_arrays(reference)) follower.reference_inputs = reference.finished.input_values;
}

Result<SharedInputs> share_inputs(PreparedModel& a, PreparedModel& b) {
  bool b_leads = rank_as_leader(b) > rank_as_leader(a);
  auto leader_run = about(b_leads ? "B" : "A", run_once((b_leads ? b : a).worker));
  TRY(stop_if_interrupted(leader_run));
  auto follower_run = about(b_leads ? "A" : "B", run_once((b_leads ? a : b).worker));
  TRY(stop_if_interrupted(follower_run));
  // The leader may have failed because the options name the other side's inputs. That side then leads. It cannot stand
  // in for examples that it was not given.
  if (!leader_run && follower_run && has_examples(a) == has_examples(b)) {
    std::swap(leader_run, follower_run);
    b_leads = !b_leads;
  }
  FirstRun reference = TRY(std::move(leader_run));
  const std::vector<TensorValues>& reference_inputs = reference.finished.input_values;
  PreparedModel& leader = b_leads ? b : a;
  PreparedModel& follower = b_leads ? a : b;
  leader.effects.uses_device |= reference.finished.used_device;

  bool have_same_inputs = true;
  const bool by_examples = has_examples(leader);
  const bool has_same_set = by_examples && follower.example_data == leader.example_data;
  // Values that were made up may agree on the first example and not on the others.
  const bool needs_examples = by_examples && (!has_examples(follower) || (follower_run && lacks_arrays(*follower_run)));
  if (!follower_run || needs_examples || !same_values(reference_inputs, follower_run->finished.input_values)) {
    const std::optional<WorkerSpec> spec =
        by_examples ? following_examples(leader, follower, reference) : following(leader, follower, reference_inputs);
    Result<FirstRun> second_try = spec ? about(b_leads ? "A" : "B", run_once(*spec)) : follower_run;
    TRY(stop_if_interrupted(second_try));
    if (spec && second_try && second_try->loaded.took_reference_inputs) {
      follower_run = std::move(second_try);
      follower.worker = *spec;
      // Receiving reference inputs changes a worker's heap. The leader gets them too, so that the timing is not biased.
      if (!by_examples) leader.worker.load.reference_inputs = reference_inputs;
    } else if (!follower_run || !has_same_set || lacks_arrays(*follower_run) || lacks_arrays(reference)) {
      if (!follower_run) return tl::unexpected(follower_run.error());
      have_same_inputs = false;
    }
  }
  follower.effects.uses_device |= follower_run->finished.used_device;

  const bool inputs_are_made_up = are_made_up(leader, reference);
  SharedInputs shared{.first_runs = {std::move(reference), std::move(*follower_run)}};
  auto& [a_run, b_run] = shared.first_runs;
  if (b_leads) std::swap(a_run, b_run);
  if (have_same_inputs)
    shared.outputs = {worst_differences(a_run.finished, b_run.finished, leader.worker.load.example_set),
                      inputs_are_made_up};
  return shared;
}

}  // namespace opscope
