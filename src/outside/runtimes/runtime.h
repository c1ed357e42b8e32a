// A runtime's descriptor: all that the command knows about it. Each is defined in runtimes/NAME/descriptor.cc,
// and the rest of the command asks the descriptors instead of naming runtimes.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "outside/runtimes/advice.h"
#include "outside/runtimes/dialect.h"
#include "outside/runtimes/layer_matching.h"
#include "outside/runtimes/observing.h"
#include "outside/runtimes/recording.h"
#include "outside/runtimes/running.h"
#include "outside/runtimes/tuning.h"

namespace opscope {

// Every part after the title is optional.
struct Runtime {
  std::string_view name;   // as options, traces and JSON write it, such as "onnxruntime"
  std::string_view title;  // as prose writes it, such as "ONNX Runtime"

  std::optional<Running> running;     // absent when `run` cannot load a model on it
  std::optional<ProbeSupport> probe;  // absent when only its own profiles can be read
  std::string_view without_probe;     // tells a user whose recording is empty how to profile it instead
  std::vector<Dialect> dialects;      // the vocabularies of operator types that it defines
  LayerMatching layers;
  TuningSupport tuning;
  Advice advice;
  std::optional<Observing> observing;  // absent when its probe cannot show the tensors inside a run
};

// Returns all descriptors, in the order of the list in src/CMakeLists.txt.
std::span<const Runtime> known_runtimes();

// Returns the runtimes that `run` can load a model on, in the order of known_runtimes().
std::vector<const Runtime*> runnable_runtimes();

// Null for an unknown name.
const Runtime* find_runtime(std::string_view name);

}  // namespace opscope
