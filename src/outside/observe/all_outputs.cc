#include "outside/observe/all_outputs.h"

#include "outside/accuracy/predictions.h"
#include "outside/measure/example_cycle.h"

namespace opscope {
namespace {

constexpr size_t most_kept_values = 1 << 18;

SideOutputs beginnings_of(SideOutputs outputs) {
  for (std::vector<TensorValues>& side : outputs) {
    for (TensorValues& output : side) {
      output.values.resize(std::min(output.values.size(), most_kept_values));
      output.values.shrink_to_fit();
    }
  }
  return outputs;
}

// The predictions in each of A's outputs. The first example decides which outputs hold any.
class Predictions {
 public:
  explicit Predictions(bool ends_in_product) : ends_in_product_(ends_in_product) {}

  void add(const SideOutputs& outputs) {
    const auto& [a, b] = outputs;
    const std::vector<const TensorValues*> partners = partners_of(a, b);
    for (size_t i = 0; i < a.size(); ++i) {
      if (i == outputs_.size()) outputs_.push_back({scores_in(a[i], ends_in_product_ && i == 0)});
      if (outputs_[i].scores == Scores::neither || partners[i] == nullptr) continue;
      if (const auto theirs = arranged(*partners[i], a[i].dims))
        outputs_[i].sums.add(outputs_[i].scores, a[i], *theirs);
    }
  }

  void fill(std::vector<OutputDifference>& differences) const {
    for (size_t i = 0; i < std::min(outputs_.size(), differences.size()); ++i) {
      const auto& [predictions, agreements, divergence] = outputs_[i].sums;
      if (predictions == 0) continue;
      differences[i].predictions = predictions;
      differences[i].top1_agreement = static_cast<double>(agreements) / static_cast<double>(predictions);
      if (std::isfinite(divergence))
        differences[i].kl_divergence = std::max(divergence, 0.0) / static_cast<double>(predictions);
    }
  }

 private:
  struct OfOutput {
    Scores scores;
    PredictionSums sums;
  };

  bool ends_in_product_;
  std::vector<OfOutput> outputs_;
};

}  // namespace

std::vector<std::string> example_names(const std::array<WorkerSpec, 2>& specs) {
  std::vector<std::string> names;
  for (const Example& example : examples_of_sides(specs[0].load, specs[1].load).examples) names.push_back(example.file);
  names.resize(std::max<size_t>(names.size(), 1));
  return names;
}

Result<std::array<Worker, 2>> start_sides(const std::array<WorkerSpec, 2>& specs) {
  Worker a = TRY(about("A", Worker::start(specs[0])));
  Worker b = TRY(about("B", Worker::start(specs[1])));
  return std::array{std::move(a), std::move(b)};
}

Result<AllOutputs> compare_all_outputs(const std::array<WorkerSpec, 2>& specs, SideOutputs first_outputs,
                                       bool a_ends_in_product, const Progress& progress) {
  const ExampleSet& set = examples_of_sides(specs[0].load, specs[1].load);
  const size_t count = std::max<size_t>(set.examples.size(), 1);
  std::optional<std::array<Worker, 2>> workers;
  if (count > 1) {
    first_outputs = {};
    workers.emplace(TRY(start_sides(specs)));
  }
  AllOutputs all;
  Predictions predictions(a_ends_in_product);
  for (uint32_t example = 0; example < count; ++example) {
    progress("comparing outputs", example / static_cast<double>(count));
    Result<SideOutputs> outputs = workers ? run_in_lockstep(*workers, {.example = example, .with_outputs = true})
                                          : std::exchange(first_outputs, {});
    if (!outputs) {
      if (all.differences.empty() || outputs.error().id == ErrorId::interrupted) return tl::unexpected(outputs.error());
      all.differences[0] = {.name = all.differences[0].name, .problem = outputs.error().message};
      break;
    }
    predictions.add(*outputs);
    std::vector<OutputDifference> differences = output_differences((*outputs)[0], (*outputs)[1]);
    if (example == 0 || largest_error(differences) > largest_error(all.differences)) {
      all.worst_example = example;
      all.worst_values = beginnings_of(std::move(*outputs));
    }
    keep_worst(all.differences, std::move(differences), set, example);
  }
  predictions.fill(all.differences);
  return all;
}

}  // namespace opscope
