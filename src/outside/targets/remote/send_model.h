// Sends all that a model needs to a target: its files, its inputs and its runtime.
#pragma once

#include "outside/measure/model_options.h"
#include "outside/runtimes/runtime.h"
#include "outside/targets/remote/connection.h"

namespace opscope {

// Returns the same options with the target's paths. A bad model is refused before the connection is opened.
Result<ModelOptions> send_model(Connection& connection, ModelOptions options);

// Finds a copy of the runtime that the target can run, and sends it if need be. `given` is --runtime-lib. Returns the
// value that --runtime-lib should have on the target.
Result<std::string> send_runtime(Connection& connection, const Runtime& runtime, const std::string& given);

// Undoes `send_model`, for options that came back from the target. `given` are those that it was called with.
ModelOptions with_given_paths(const Connection& connection, ModelOptions options, const ModelOptions& given);

}  // namespace opscope
