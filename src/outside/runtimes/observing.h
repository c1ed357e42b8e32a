// The part of a runtime's descriptor that `compare --accuracy` uses.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/messages.h"
#include "common/base/vocabulary.h"

namespace opscope {

struct AdvisedLayer {
  std::string name;
  std::string module;  // the module that calls it, if the model has no graph
  std::string type;
  Kind kind = Kind::other;
  std::string output;  // the name of its first output, if the model has a graph
};

// Layers that should be left in float.
struct FloatLayers {
  std::vector<AdvisedLayer> original;       // as the float model has them; empty if that runs on another runtime
  std::vector<AdvisedLayer> reduced;        // as the quantized model has them
  ElementType type = ElementType::unknown;  // the narrowest type that they have there
};

struct Observing {
  // What an observed worker needs, so that the probe sees every tensor on the thread that runs the model.
  std::vector<Setting> settings;
  // Returns the part of an operator's name that is the same each time that the model is loaded. Null if all of it is.
  std::string_view (*stable_name)(std::string_view name) = nullptr;
  // Returns what to write so that this runtime's quantizer leaves the layers in float.
  std::string (*leave_in_float)(const FloatLayers& layers) = nullptr;
};

// Writes the names as a Python list without repeats, such as ["a", "b"].
std::string python_list(std::span<const std::string> names);

}  // namespace opscope
