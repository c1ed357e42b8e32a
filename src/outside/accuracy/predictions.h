// How well two classifiers or language models agree: on the top choice, and on the whole distribution.
#pragma once

#include "common/base/values.h"
#include "outside/diff/timed_model.h"

namespace opscope {

enum class Scores : uint8_t { neither, logits, probabilities };

// Whether the model's last step, apart from reshaping and converting, is a product.
bool ends_in_product(const TimedModel& model);

// What an output holds. `is_from_product` says that it is the first output of a model that ends in a product.
Scores scores_in(const TensorValues& output, bool is_from_product);

// A prediction is one row of scores: that of an image, or that of one position in a text.
struct PredictionSums {
  int64_t predictions = 0;
  int64_t agreements = 0;
  double divergence = 0;  // the sum of KL(A ‖ B), in nats

  // `b` must be in the layout of `a`.
  void add(Scores scores, const TensorValues& a, std::span<const double> b);
};

}  // namespace opscope
