#include "outside/accuracy/predictions.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/base/text.h"

namespace opscope {
namespace {

using ScoreRow = std::span<const double>;

// An image classifier's output may end in 1 × 1.
Dims without_last_ones(Dims dims) {
  if (dims.size() == 4 && dims[2] * dims[3] == 1) dims.resize(2);
  return dims;
}

// A quantized softmax rounds small probabilities to 0, so its sum may fall short.
bool is_distribution(ScoreRow row) {
  constexpr double slack = 0.1;
  return std::ranges::min(row) >= 0 && std::abs(std::accumulate(row.begin(), row.end(), 0.0) - 1) < slack;
}

bool has_nan(ScoreRow row) {
  return std::ranges::any_of(row, [](double value) { return std::isnan(value); });
}

std::vector<double> log_probabilities(Scores scores, ScoreRow row) {
  constexpr double least_probability = 1e-7;  // A rounded 0 would make the divergence infinite.
  std::vector<double> logs(row.begin(), row.end());
  if (scores == Scores::probabilities) {
    for (double& value : logs) value = std::log(std::max(value, least_probability));
  }
  const double largest = std::ranges::max(logs);
  double sum = 0;
  for (const double value : logs) sum += std::exp(value - largest);
  const double log_of_total = largest + std::log(sum);
  for (double& value : logs) value -= log_of_total;
  return logs;
}

}  // namespace

bool ends_in_product(const TimedModel& model) {
  const auto last = std::find_if(model.work.rbegin(), model.work.rend(), [&](const LayerWork& work) {
    const ModelLayer& layer = model.layers[work.layers[0]];
    return !layer.inserted && layer.kind != Kind::layout && layer.kind != Kind::shape && layer.kind != Kind::quantize;
  });
  if (last == model.work.rend()) return false;
  // The product may have a bias of its own, but no activation.
  const auto is_product = [&](int layer) { return has_macs(model.layers[layer].kind); };
  const auto is_linear = [&](int index) {
    const ModelLayer& layer = model.layers[index];
    return layer.kind != Kind::elementwise || one_of(lowercase(layer.type), {"add", "mul", "cast"});
  };
  const ModelLayer& main = model.layers[last->layers[0]];
  const bool is_bias = main.kind == Kind::elementwise && main.producers.size() == 1 && is_product(main.producers[0]);
  return (is_bias || std::ranges::any_of(last->layers, is_product)) && std::ranges::all_of(last->layers, is_linear);
}

Scores scores_in(const TensorValues& output, bool is_from_product) {
  constexpr int64_t smallest_vocabulary = 5000;  // A usual hidden state is narrower.
  const Dims dims = without_last_ones(output.dims);
  if (dims.empty() || dims.size() > 3 || dims.back() < 2 || std::ssize(output.values) < dims.back())
    return Scores::neither;
  const std::string name = lowercase(output.name);
  const auto says = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return contains(name, word); });
  };
  if (says({"hidden", "embed", "pool", "feature", "attention"})) return Scores::neither;
  if (is_distribution(ScoreRow(output.values).first(dims.back()))) return Scores::probabilities;
  const bool is_head = is_from_product && (dims.size() < 3 || dims.back() >= smallest_vocabulary);
  return is_head || says({"logit"}) ? Scores::logits : Scores::neither;
}

void PredictionSums::add(Scores scores, const TensorValues& a, std::span<const double> b) {
  const Dims dims = without_last_ones(a.dims);
  const auto classes = static_cast<size_t>(dims.empty() ? 0 : dims.back());
  for (size_t first = 0; classes > 0 && first + classes <= std::min(a.values.size(), b.size()); first += classes) {
    const ScoreRow ours = ScoreRow(a.values).subspan(first, classes);
    const ScoreRow theirs = b.subspan(first, classes);
    if (has_nan(ours)) continue;  // A predicts nothing there.
    const std::vector<double> p = log_probabilities(scores, ours);
    const std::vector<double> q = log_probabilities(scores, theirs);
    ++predictions;
    if (!has_nan(theirs) &&
        std::ranges::max_element(ours) - ours.begin() == std::ranges::max_element(theirs) - theirs.begin())
      ++agreements;
    for (size_t i = 0; i < classes; ++i)
      divergence += p[i] == q[i] || p[i] == -INFINITY ? 0 : std::exp(p[i]) * (p[i] - q[i]);
  }
}

}  // namespace opscope
