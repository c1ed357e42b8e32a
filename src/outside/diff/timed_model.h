// Reduces a profile to a model's layers and the time spent on them. Two profiles in this form can be aligned, whichever
// runtimes they came from.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/graph/graph.h"
#include "outside/analysis/repeats.h"
#include "outside/trace/trace.h"

namespace opscope {

// A layer of the source model. If there is no source model, an operator and those that it calls count as one layer.
struct ModelLayer {
  std::string name;
  std::string module;  // the module that calls it, if any; reports then list the layer under that name
  std::string type;
  Kind kind = Kind::other;
  bool inserted = false;             // whether the runtime added it to the model
  std::optional<double> macs;        // per run
  std::vector<int> producers;        // the layers that write its inputs; they are earlier in the list
  std::string dialect;               // the vocabulary that `type` belongs to
  OperatorPlace place;               // that of the operator whose main layer it is
  std::vector<std::string> outputs;  // the names of its tensors in the source model
};

// The type with fewer bits. One whose size is unknown does not count.
inline ElementType narrower(ElementType a, ElementType b) {
  return bits_of(b) != 0 && (bits_of(a) == 0 || bits_of(b) < bits_of(a)) ? b : a;
}

// One operator's time in one run.
struct LayerWork {
  std::vector<int> layers;  // the layers that the operator computes, the main one first
  double ns = 0;
  uint32_t site = 0;
  uint32_t call = 0;                             // which of the site's calls in a run it is, as TensorId counts them
  ElementType narrowest = ElementType::unknown;  // of the types that it multiplies in and stores its weights in
};

struct TimedModel {
  std::vector<ModelLayer> layers;  // in the source model's order if there is one, or else in execution order
  std::vector<LayerWork> work;
  bool has_edges = false;  // whether the layers' producers are known
  bool has_order = true;   // if false, each layer sums all calls of one name, and its position means nothing
  std::string runtime;     // for another tool's profile, the name of its format
  int64_t runs = 0;        // if 0, times are totals and not per run
  double run_ns = 0;       // the duration of a typical profiled run, from medians where they are known

  // The only layer among these that multiplies, or `none`.
  int only_product(std::span<const int> among) const;
};

// Whether it ran on examples of several shapes. Its times per run are then means, since a median would be of one shape.
inline bool ran_on_several_shapes(const Measurement& measured) {
  return measured.examples.size() > 1 &&
         std::ranges::any_of(measured.inputs, [](const NamedTensor& input) { return !product(input.tensor.dims); });
}

// The two sides of a comparison. If one only replays a captured graph, its kernels cannot be matched to the other's
// operators, and it gets no layers.
std::array<TimedModel, 2> timed_models(const Trace& a, const Trace& b);

}  // namespace opscope
