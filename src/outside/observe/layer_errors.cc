#include "outside/observe/layer_errors.h"

#include "outside/diff/output_difference.h"

namespace opscope {
namespace {

enum class Inputs : uint8_t { own, shared };

Result<std::vector<ErrorSums>> sums_on(ObservedSides& sides, std::span<const TensorPair> pairs, uint32_t example,
                                       Inputs inputs) {
  std::vector<ErrorSums> sums(pairs.size());
  LockstepRun run{.example = example, .pairs = pairs, .on_compared = [&](size_t pair, const ErrorSums& found) {
                    sums[pair] = found;
                  }};
  if (inputs == Inputs::shared) run.receiver_of = [&](const TensorPair&) { return sides.reference; };
  TRY(run_in_lockstep(sides.workers, run));
  return sums;
}

bool differs(const ErrorSums& sums) { return sums.relative_error() > 0; }

// An earlier layer may have shrunk the signal, and rounding would then look large beside what is left of it.
double added_error_of(const ErrorSums& shared, const ErrorSums& own) {
  return shared.relative_error(std::sqrt(own.squares[0]));
}

std::optional<double> if_finite(double value) { return std::isfinite(value) ? std::optional(value) : std::nullopt; }

LayerError error_of(const TensorPair& pair, const ErrorSums& own, size_t reference) {
  LayerError error{.relative_error = own.has_any_number() ? if_finite(own.relative_error()) : std::nullopt,
                   .a_tensor = pair.tensors[0].name,
                   .b_tensor = pair.tensors[1].name};
  if (own.has_problem()) error.problem = nonfinite_problem(side_letters[own.nonfinite_alone[1] > 0 ? 1 : 0]);
  if (pair.tensors[1 - reference].quantization.scale != 0)
    error.saturated = static_cast<double>(own.saturated[1 - reference]) / static_cast<double>(own.count);
  return error;
}

// One that only one side has comes before one that both have, which is the model's own.
class NonfiniteFinder {
 public:
  void add(std::span<const TensorPair> pairs, std::span<const ErrorSums> sums, const std::string& example) {
    for (size_t pair = 0; pair < pairs.size(); ++pair) {
      for (const uint32_t side : {0, 1}) {
        const auto rank = std::pair(sums[pair].nonfinite_alone[side] == 0, pair);
        if (sums[pair].nans[side] + sums[pair].infinities[side] == 0 || (first_ && rank >= rank_)) continue;
        first_ = {side, pairs[pair].layer, sums[pair].nans[side] > 0, example};
        rank_ = rank;
      }
    }
  }

  const std::optional<FirstNonfinite>& first() const { return first_; }
  bool is_on_one_side() const { return first_ && !rank_.first; }

 private:
  std::optional<FirstNonfinite> first_;
  std::pair<bool, size_t> rank_;
};

// For each pair, the first one that is the same output of the same layer.
std::vector<size_t> first_iterations(std::span<const TensorPair> pairs) {
  std::map<std::array<uint32_t, 3>, size_t> firsts;
  std::vector<size_t> found;
  for (const TensorPair& pair : pairs) {
    const TensorId& id = pair.tensors[0].id;
    found.push_back(firsts.try_emplace({pair.layer, id.site, id.output}, found.size()).first->second);
  }
  return found;
}

std::optional<uint32_t> layer_that_adds_most(const std::vector<LayerError>& layers) {
  const auto most = std::ranges::max_element(layers, {}, &LayerError::added_error);
  if (most == layers.end() || most->added_error.value_or(0) == 0) return std::nullopt;
  return static_cast<uint32_t>(most - layers.begin());
}

}  // namespace

Result<std::vector<TensorPair>> measured_on_worst_example(ObservedSides& sides, std::vector<TensorPair> pairs) {
  if (pairs.empty()) return pairs;
  const std::vector<ErrorSums> own = TRY(sums_on(sides, pairs, sides.worst_example, Inputs::own));
  for (size_t i = 0; i < pairs.size(); ++i) {
    pairs[i].error = own[i].relative_error();
    pairs[i].correlation = own[i].correlation;
  }
  return pairs;
}

Result<std::vector<TensorPair>> verified_pairs(ObservedSides& sides, TensorPairing pairing) {
  constexpr int most_rounds = 12;
  for (int round = 0; round < most_rounds; ++round) {
    const std::vector<TensorPair> pairs = pairing.pairs();
    if (std::ranges::all_of(pairs, [](const TensorPair& pair) { return pair.error == 0; })) break;
    std::vector<double> added_errors;
    for (const ErrorSums& shared : TRY(sums_on(sides, pairs, sides.worst_example, Inputs::shared)))
      added_errors.push_back(shared.relative_error());
    if (!pairing.reject_misleading(added_errors)) break;
  }
  return pairing.pairs();
}

Result<Accuracy> measure_layer_errors(ObservedSides& sides, std::span<const TensorPair> pairs, size_t layer_count,
                                      const Progress& progress) {
  const std::vector<size_t> first = first_iterations(pairs);
  std::vector<ErrorSums> own(pairs.size());
  std::vector<ErrorSums> shared(pairs.size());
  NonfiniteFinder nonfinite;
  for (uint32_t example = 0; example < sides.examples.size(); ++example) {
    progress("comparing layers", example / static_cast<double>(sides.examples.size()));
    std::vector<ErrorSums> sums = TRY(sums_on(sides, pairs, example, Inputs::own));
    nonfinite.add(pairs, sums, sides.examples[example]);
    for (size_t i = 0; i < pairs.size(); ++i) own[first[i]].add(sums[i]);
    if (std::ranges::any_of(sums, differs)) sums = TRY(sums_on(sides, pairs, example, Inputs::shared));
    for (size_t i = 0; i < pairs.size(); ++i) shared[first[i]].add(sums[i]);
  }

  Accuracy accuracy{.examples = static_cast<uint32_t>(sides.examples.size()),
                    .layers = std::vector<LayerError>(layer_count),
                    .first_nonfinite = nonfinite.first()};
  uint32_t position = 0;
  for (size_t i = 0; i < pairs.size(); ++i) {
    // The distance between two different sizes or indices means nothing.
    if (!pairs[i].is_main || own[i].count == 0 || (!pairs[i].tensors[0].is_real() && differs(own[i]))) continue;
    LayerError& layer = accuracy.layers[pairs[i].layer] = error_of(pairs[i], own[i], sides.reference);
    layer.position = position++;
  }
  for (size_t i = 0; i < pairs.size(); ++i) {
    LayerError& layer = accuracy.layers[pairs[i].layer];
    const double added = added_error_of(shared[i], own[i]);
    if (layer.relative_error && shared[i].count > 0 && !is_far_larger(added, own[i].relative_error()))
      layer.added_error = std::max(layer.added_error, if_finite(added));
  }
  accuracy.worst_layer = nonfinite.is_on_one_side() ? nonfinite.first()->layer : layer_that_adds_most(accuracy.layers);
  return accuracy;
}

}  // namespace opscope
