#include "outside/observe/float_search.h"

#include "common/base/units.h"
#include "common/tracefile/clock.h"
#include "outside/accuracy/predictions.h"
#include "outside/measure/forecast.h"

namespace opscope {
namespace {

constexpr size_t most_tried_layers = 40;
constexpr size_t fewest_tried_layers = 3;  // These are tried however long that takes.
constexpr int64_t longest_trying_ns = 30 * second_ns;
constexpr size_t most_trial_examples = 8;
constexpr size_t most_reused_values = 1 << 18;  // of one example's outputs, which is 2 MiB
constexpr size_t most_advised_layers = 5;
constexpr double least_gain_of_layer = 0.03;  // the share of the error that one more layer must remove
constexpr double least_gain_of_advice = 0.15;

class FloatSearch {
 public:
  FloatSearch(ObservedSides& sides, std::span<const TensorPair> pairs) : sides_(sides), pairs_(pairs) {}

  // The root of the mean square of the outputs' largest error, on a few examples from all over the set.
  Result<double> trial_error(std::span<const uint32_t> layers) {
    const size_t count = std::min(sides_.examples.size(), most_trial_examples);
    double squares = 0;
    for (size_t i = 0; i < count; ++i)
      squares += std::pow(TRY(error_on(static_cast<uint32_t>(i * sides_.examples.size() / count), layers)), 2);
    return std::sqrt(squares / static_cast<double>(count));
  }

  Result<double> largest_error_on_all(std::span<const uint32_t> layers) {
    double largest = 0;
    for (uint32_t example = 0; example < sides_.examples.size(); ++example)
      largest = std::max(largest, TRY(error_on(example, layers)));
    return largest;
  }

 private:
  // The float model's own outputs need a run of their own, because the mixed run changes its tensors. Every trial has
  // the same few examples, so their outputs are kept if they are small.
  Result<std::vector<TensorValues>> float_outputs_on(uint32_t example) {
    if (const auto kept = float_outputs_.find(example); kept != float_outputs_.end()) return kept->second;
    Reply reply = TRY(sides_.workers[sides_.reference].observe({.example = example, .with_outputs = true}));
    std::vector<TensorValues> outputs = std::move(reply.finished.output_values);
    size_t values = 0;
    for (const TensorValues& output : outputs) values += output.values.size();
    if (values <= most_reused_values && float_outputs_.size() < most_trial_examples) float_outputs_[example] = outputs;
    return outputs;
  }

  Result<double> error_on(uint32_t example, std::span<const uint32_t> layers) {
    const size_t reference = sides_.reference;
    const auto is_in_float = [&](const TensorPair& pair) { return std::ranges::count(layers, pair.layer) != 0; };
    // The float model needs nothing after the last layer that it computes.
    const auto end = std::find_if(pairs_.rbegin(), pairs_.rend(), is_in_float).base();
    SideOutputs outputs = TRY(run_in_lockstep(
        sides_.workers,
        {.example = example,
         .pairs = {pairs_.begin(), end},
         .receiver_of = [&](const TensorPair& pair) { return is_in_float(pair) ? 1 - reference : reference; },
         .with_outputs = true,
         .reference = reference}));
    if (!layers.empty()) {
      outputs[reference].clear();
      outputs[reference] = TRY(float_outputs_on(example));
    }
    return largest_error(output_differences(outputs[0], outputs[1])).value_or(0);
  }

  ObservedSides& sides_;
  std::span<const TensorPair> pairs_;
  std::map<uint32_t, std::vector<TensorValues>> float_outputs_;  // by example
};

// A layer in which a NaN or an infinity may have arisen comes first, and then those that add most error.
std::vector<uint32_t> layers_to_try(const ReducedLayers& reduced, std::span<const LayerError> errors) {
  std::vector<uint32_t> layers;
  for (const auto& [layer, type] : reduced.types) {
    if (!errors[layer].problem.empty() || errors[layer].added_error > rounding_error) layers.push_back(layer);
  }
  std::ranges::stable_sort(layers, std::greater(), [&](uint32_t layer) {
    const LayerError& error = errors[layer];
    return std::pair(error.added_error.value_or(INFINITY), -int64_t{error.position.value_or(0)});
  });
  layers.resize(std::min(layers.size(), most_tried_layers));
  return layers;
}

// The time that the search needs after its first trial. It tries each layer alone, then some of them together, and
// checks its advice on all examples twice.
TimeRange time_left_to_search(double trial_ns, size_t candidates, size_t examples) {
  const auto trials = static_cast<double>(candidates);
  const double alone = std::min(trials, std::max<double>(std::ceil(longest_trying_ns / trial_ns), fewest_tried_layers));
  const double checks = 2 * std::max(static_cast<double>(examples) / most_trial_examples, 1.0);
  return {alone * trial_ns, (2 * alone - 1 + checks) * trial_ns};
}

// About how many independent numbers an example's error is made of. A few classes hold nearly all of a probability.
double independent_values(std::span<const TensorValues> outputs) {
  double count = 0;
  for (const TensorValues& output : outputs) {
    const auto size = static_cast<double>(element_count(output.dims));
    const auto classes = static_cast<double>(output.dims.empty() ? 1 : std::ranges::max(output.dims));
    count += scores_in(output, false) == Scores::probabilities ? size / classes : size / 2;
  }
  return std::max(count, 1.0);
}

// Changing one layer changes the rounding in all later ones, and that alone moves the outputs' error, so the best of
// many trials may only be lucky. Returns the factor by which luck may have lowered it. That is two standard deviations
// for so many values, or else what the trials show: no layer does real harm in float, so the worst one was unlucky.
double factor_of_luck(const std::multimap<double, uint32_t>& errors, double values) {
  const double median = std::next(errors.begin(), std::ssize(errors) / 2)->first;
  const double worst = errors.rbegin()->first;
  return std::max(std::exp(std::sqrt(2 / values)), median > 0 && std::isfinite(worst) ? worst / median : 1);
}

}  // namespace

Result<FloatChoice> search_float_layers(ObservedSides& sides, std::span<const TensorPair> pairs,
                                        const ReducedLayers& reduced, std::span<const LayerError> errors,
                                        const AllOutputs& outputs, const Progress& progress) {
  FloatSearch search(sides, pairs);
  const std::vector<uint32_t> candidates = layers_to_try(reduced, errors);
  if (candidates.empty()) return FloatChoice();
  const int64_t start_ns = now_ns();
  std::multimap<double, uint32_t> alone;
  for (const uint32_t layer : candidates) {
    const double spent = static_cast<double>(now_ns() - start_ns) / longest_trying_ns;
    if (alone.size() >= fewest_tried_layers && spent > 1) break;
    progress("trying layers in float",
             std::clamp(spent, static_cast<double>(alone.size()) / static_cast<double>(candidates.size()), 1.0));
    alone.emplace(TRY(search.trial_error({&layer, 1})), layer);
    if (alone.size() > 1) continue;
    const auto trial_ns = static_cast<double>(now_ns() - start_ns);
    Forecast("trying layers in float", 5 * second_ns, progress)
        .expect(time_left_to_search(trial_ns, candidates.size(), sides.examples.size()),
                "because each trial takes " + format_duration(trial_ns));
  }

  // A layer may help only beside another, whose larger error had hidden its own. So the list is tried to its end.
  FloatChoice choice{.has_tried_any = true};
  progress("combining layers in float", std::nullopt);
  double error = TRY(search.trial_error({}));
  for (const auto& [error_alone, layer] : alone) {
    const bool is_out_of_time = !choice.layers.empty() && now_ns() - start_ns > 2 * longest_trying_ns;
    if (choice.layers.size() == most_advised_layers || is_out_of_time) break;
    choice.layers.push_back(layer);
    const double with_layer = choice.layers.size() == 1 ? error_alone : TRY(search.trial_error(choice.layers));
    if (with_layer < error * (1 - least_gain_of_layer)) {
      error = with_layer;
    } else {
      choice.layers.pop_back();
    }
  }
  // After an overflow, values may stay too large for several layers, and all of those must be in float.
  for (size_t count = 2; std::isinf(error) && count <= std::min(candidates.size(), most_advised_layers); ++count) {
    error = TRY(search.trial_error(std::span(candidates).first(count)));
    if (std::isfinite(error)) choice.layers.assign(candidates.begin(), candidates.begin() + static_cast<int>(count));
  }
  if (choice.layers.empty()) return choice;
  progress("checking the advice on all examples", std::nullopt);
  const auto trial_examples = static_cast<double>(std::min(sides.examples.size(), most_trial_examples));
  const double luck = factor_of_luck(alone, trial_examples * independent_values(outputs.worst_values[0]));
  choice.expected_error = TRY(search.largest_error_on_all(choice.layers)) * luck;
  const double error_now = std::min(*largest_error(outputs.differences), TRY(search.largest_error_on_all({})));
  if (!(choice.expected_error * std::max(luck, 1 / (1 - least_gain_of_advice)) < error_now)) choice.layers.clear();
  return choice;
}

}  // namespace opscope
