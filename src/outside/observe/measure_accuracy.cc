#include "outside/observe/measure_accuracy.h"

#include "common/base/units.h"
#include "common/tracefile/trace_file.h"
#include "outside/accuracy/branches.h"
#include "outside/accuracy/candidates.h"
#include "outside/import/read_profile.h"
#include "outside/observe/float_search.h"

namespace opscope {
namespace {

constexpr std::array layers_of_side = {&Counterparts::a, &Counterparts::b};

// Below this error in the outputs, no layer is worth leaving in float.
constexpr double least_error_to_advise_on = 0.002;

Result<> check_is_observable(const TimedSide& side) {
  if (!side.runtime.observing)
    return fail(ErrorId::unsupported, fmt::format("opscope cannot see the tensors inside {}", side.runtime.title));
  if (side.trace.uses_accelerator())
    return fail(ErrorId::unsupported, "opscope sees only tensors in the host's memory, so run the model on the CPU");
  if (side.trace.measurement->profiler != Profiler::probe)
    return fail(ErrorId::unsupported, "the tensors can be seen only with opscope's probe, which was not used");
  return {};
}

WorkerSpec observed_worker(const TimedSide& side, const Path& trace) {
  WorkerSpec spec = side.worker;
  spec.trace = trace;
  for (const Setting& setting : side.runtime.observing->settings) spec.load.settings.push_back(setting);
  return spec;
}

class AccuracyMeasurer {
 public:
  AccuracyMeasurer(const std::array<TimedSide, 2>& timed, const AllOutputs& outputs, Warnings& warnings)
      : timed_(timed), outputs_(outputs), output_error_(largest_error(outputs.differences)), warnings_(warnings) {}

  Result<Accuracy> measure(const Progress& progress) && {
    progress("finding the layers' tensors", std::nullopt);
    const ScratchFolder scratch = TRY(ScratchFolder::create());
    const auto a_file = TRY(tracefile::TraceFile::create(scratch.path(), "a"));
    const auto b_file = TRY(tracefile::TraceFile::create(scratch.path(), "b"));
    const std::array specs = {observed_worker(timed_[0], a_file.path()), observed_worker(timed_[1], b_file.path())};
    ObservedSides sides{TRY(start_sides(specs)), example_names(specs), outputs_.worst_example};
    for (const size_t side : {0, 1})
      TRY(about(side_letters[side], list_tensors(side, sides.workers[side], specs[side].trace)));
    const std::vector<TensorPair> pairs = TRY(find_pairs(sides));
    if (pairs.empty()) return fail(ErrorId::mismatch, "no layer has an output of the same size on both sides");
    Accuracy accuracy = TRY(measure_layer_errors(sides, pairs, groups_.size(), progress));
    accuracy.groups = groups_;
    accuracy.undone_delegates = std::move(undone_delegates_);
    warn_of_layers_left_out(accuracy);
    if (!is_repeatable_ || output_error_ < least_error_to_advise_on) return accuracy;

    const FloatChoice choice = TRY(search_float_layers(sides, pairs, reduced_, accuracy.layers, outputs_, progress));
    accuracy.found_no_advice = choice.layers.empty() && choice.has_tried_any;
    if (!choice.layers.empty()) {
      accuracy.advice = {static_cast<uint32_t>(reduced_.side), choice.layers, *output_error_, choice.expected_error,
                         code_to_leave_in_float(choice.layers)};
    }
    return accuracy;
  }

 private:
  // A framework's first run may call operators that later ones do not. A second run also shows if a model has state.
  Result<> list_tensors(size_t side, Worker& worker, const Path& trace) {
    const TimedSide& timed = timed_[side];
    TRY(worker.observe({.example = outputs_.worst_example, .lists_tensors = true}));
    Reply reply = TRY(worker.observe({.example = outputs_.worst_example, .lists_tensors = true, .with_outputs = true}));
    if (reply.listed.empty())
      return fail(ErrorId::unsupported,
                  fmt::format("the probe found no tensors in this release of {}", timed.runtime.title));
    check_observed_outputs(
        side, largest_error(output_differences(outputs_.worst_values[side], reply.finished.output_values)));
    std::vector<Site> sites = TRY(read_profile(trace)).sites;
    observed_[side] =
        observed_model(timed.trace, timed.model, *timed.runtime.observing, std::move(reply), std::move(sites));
    return {};
  }

  // Aligns the models, and measures every pair of tensors that could be a layer's output.
  Result<TensorPairing> align_and_pair(ObservedSides& sides, const std::map<int, int>& partners) {
    groups_ = align_outputs(observed_[0].model, observed_[1].model, partners);
    std::array<std::vector<std::vector<ObservedTensor>>, 2> candidates;
    std::array<std::vector<ElementType>, 2> types;
    has_real_tensor_.assign(groups_.size(), false);
    for (const size_t side : {0, 1}) {
      candidates[side] = candidates_of(observed_[side], groups_, layers_of_side[side]);
      types[side] = narrowest_types(observed_[side].model, groups_, layers_of_side[side], candidates[side]);
      for (size_t group = 0; group < groups_.size(); ++group) {
        if (std::ranges::any_of(candidates[side][group], &ObservedTensor::is_real)) has_real_tensor_[group] = true;
      }
    }
    reduced_ = reduced_layers(types);
    sides.reference = 1 - reduced_.side;
    std::vector<TensorPair> possible;
    for (uint32_t group = 0; group < groups_.size(); ++group)
      std::ranges::move(possible_pairs(group, candidates[0][group], candidates[1][group]),
                        std::back_inserter(possible));
    return TensorPairing(TRY(measured_on_worst_example(sides, std::move(possible))), sides.reference);
  }

  Result<std::vector<TensorPair>> find_pairs(ObservedSides& sides) {
    TensorPairing pairing = TRY(align_and_pair(sides, {}));
    const BranchMatcher branches(observed_[0].model, observed_[1].model, groups_, pairing.pairs());
    const std::map<int, int> partners =
        branches.better_partners(TRY(measured_on_worst_example(sides, branches.crossed_pairs())));
    if (!partners.empty()) pairing = TRY(align_and_pair(sides, partners));
    if (!is_same_runtime()) pairing.reject_harmless();
    return with_later_iterations(TRY(verified_pairs(sides, std::move(pairing))), observed_, sides.reference);
  }

  bool is_same_runtime() const { return &timed_[0].runtime == &timed_[1].runtime; }

  // Without its delegate a side rounds differently. That is harmless while it is small beside the sides' difference.
  void check_observed_outputs(size_t side, std::optional<double> change) {
    const bool had_delegate =
        std::ranges::any_of(timed_[side].trace.sites, [](const Site& site) { return is_delegate_call(site); });
    const bool agree = !change || *change <= std::max(rounding_error, had_delegate ? output_error_.value_or(0) / 2 : 0);
    const bool is_known = change && std::isfinite(*change);
    is_repeatable_ &= agree || had_delegate;
    if (had_delegate)
      undone_delegates_.push_back({static_cast<uint32_t>(side), is_known ? change : std::nullopt, agree});
    if (agree) return;
    const std::string_view cause =
        had_delegate
            ? "when its layers are observed without its delegate, so the layers' errors may not explain the outputs'"
            : "from run to run, so it may have state or draw random numbers; a layer that reads those may be "
              "blamed for error that it did not add";
    warnings_.push_back(
        Warning{"observed-run-differs", fmt::format("{}'s outputs change {}{}", side_letters[side],
                                                    is_known ? fmt::format("by {:.3g}% ", 100 * *change) : "", cause)});
  }

  // A layer that only works out shapes, moves data or calls other layers cannot add any error, so it is not mentioned.
  void warn_of_layers_left_out(const Accuracy& accuracy) {
    std::vector<std::string_view> names;
    for (size_t group = 0; group < groups_.size(); ++group) {
      const size_t side = groups_[group].a.empty() ? 1 : 0;
      for (const int index : groups_[group].*layers_of_side[side]) {
        const ModelLayer& layer = timed_[side].model.layers[index];
        const bool computes = layer.kind != Kind::shape && layer.kind != Kind::layout && layer.kind != Kind::gather &&
                              layer.kind != Kind::control && !dialect_of(layer).holds_several_layers(layer.type);
        if (accuracy.layers[group].position || !computes || !(has_real_tensor_[group] || has_macs(layer.kind)))
          continue;
        names.push_back(layer.name);
        break;
      }
    }
    if (names.empty()) return;
    warnings_.push_back(Warning{
        "layers-not-compared",
        fmt::format("no output that means the same on both sides was found for {}, such as \"{}\"; any error that "
                    "arises there counts in the next layer that was compared, if there is one",
                    plural(std::ssize(names), "layer"), names[0])});
  }

  std::string code_to_leave_in_float(std::span<const uint32_t> chosen) const {
    const auto layers_in = [&](size_t side) {
      std::vector<AdvisedLayer> layers;
      for (const uint32_t group : chosen) {
        for (const int index : groups_[group].*layers_of_side[side]) {
          const ModelLayer& layer = timed_[side].model.layers[index];
          if (!layer.inserted)
            layers.push_back(
                {layer.name, layer.module, layer.type, layer.kind, layer.outputs.empty() ? "" : layer.outputs[0]});
        }
      }
      return layers;
    };
    FloatLayers layers{.reduced = layers_in(reduced_.side), .type = reduced_.types.at(chosen[0])};
    if (is_same_runtime()) layers.original = layers_in(1 - reduced_.side);
    return timed_[reduced_.side].runtime.observing->leave_in_float(layers);
  }

  const std::array<TimedSide, 2>& timed_;
  const AllOutputs& outputs_;
  std::optional<double> output_error_;
  Warnings& warnings_;
  std::vector<Counterparts> groups_;
  std::array<ObservedModel, 2> observed_;
  std::vector<bool> has_real_tensor_;  // for each group, on either side
  ReducedLayers reduced_;
  bool is_repeatable_ = true;  // If not, trials of layers in float could not be compared.
  std::vector<UndoneDelegate> undone_delegates_;
};

}  // namespace

Result<Accuracy> measure_accuracy(const std::array<TimedSide, 2>& timed, const AllOutputs& outputs, Warnings& warnings,
                                  const Progress& progress) {
  for (const size_t side : {0, 1}) TRY(about(side_letters[side], check_is_observable(timed[side])));
  return AccuracyMeasurer(timed, outputs, warnings).measure(progress);
}

}  // namespace opscope
