// A runner loads a model into one runtime and invokes it. It lives in a worker process, where serve() does the rest: it
// builds the inputs, times the runs and answers the command.
#pragma once

#include <string>
#include <vector>

#include "common/base/messages.h"
#include "common/base/position.h"
#include "inside/runner/inputs.h"

namespace opscope {

// The location of an output's values in the runtime's memory.
struct OutputData {
  const void* data = nullptr;  // Null if the values cannot be read.
  Quantization quantization;
};

// serve() calls the methods in the order below, and invoke() many times. With --inputs, it calls bind()
// again for each example, and may call finish() and output() after any run.
class Runner {
 public:
  virtual ~Runner() = default;

  // Does the work that must not count as loading time, such as opening the runtime's library and checking the settings.
  // Returns the runtime's version. If `request.model` is empty, nothing is loaded afterwards.
  virtual Result<std::string> prepare(const LoadRequest& request) = 0;
  // Loads the model and describes its inputs. This call is timed as the load.
  virtual Result<std::vector<InputSpec>> load(const LoadRequest& request) = 0;
  // Hands the input buffers to the runtime. They are in the order that load() returned, and last until the next
  // call has returned.
  virtual Result<> bind(std::vector<InputTensor>& inputs) = 0;
  // What the user should be told about the loaded model, such as a setting that has no effect.
  virtual Warnings warnings() const { return {}; }
  // Runs the model once. This call is timed as the latency.
  virtual Result<> invoke() = 0;
  // Adds what the probes cannot tell about where invoke() is. It runs in a signal handler that has interrupted
  // invoke().
  virtual void add_to_position(Position& /*position*/) const {}
  // Whether the last run compiled the model. It is then no sample of the latency, and is run again.
  virtual bool compiled_in_last_run() { return false; }
  // For a language model, the time that its last run spent on the prompt.
  virtual int64_t prefill_ns() const { return 0; }
  // Describes the outputs of the last run.
  virtual Result<Finished> finish() = 0;
  virtual OutputData output(size_t index) = 0;  // `index` refers to the outputs that finish() listed.
};

// A worker's main loop. It answers the command's requests until it is told to finish, and returns the exit status.
int serve(Runner& runner);

}  // namespace opscope
