// The messages that the command exchanges with a worker process. Each request gets one reply.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/observed.h"
#include "common/base/result.h"
#include "common/base/values.h"
#include "common/base/warning.h"

namespace opscope {

// A worker inherits its socket to the command as this file descriptor.
inline constexpr int worker_channel_fd = 3;
inline constexpr int most_threads = 1024;

struct Setting {
  std::string key;
  std::string value;

  bool operator==(const Setting&) const = default;
  void fields(auto& field) { field(1, key), field(2, value); }
};

// Splits "KEY=VALUE" at the first '='. If there is no '=', the key is empty and the whole text is the value.
inline Setting parse_setting(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos) return {"", text};
  return {text.substr(0, equals), text.substr(equals + 1)};
}

// An input as the model declares it.
struct InputSpec {
  std::string name;
  Tensor tensor;                     // A negative dimension is free, which means that the user can choose its size.
  std::vector<std::string> symbols;  // The names of the dimensions, such as "batch", if the model has them.
  Dims default_dims;                 // The default sizes of the dimensions, if the model has any.
  Quantization quantization;
  // Set these only if the runner can pass such an input to its runtime.
  bool takes_strings = false;  // If `tensor` is of strings, they are made in InputTensor::strings.
  bool is_sequence = false;    // `tensor` describes each element, and each --input adds one.

  void fields(auto& field) {
    field(1, name), field(2, tensor), field(3, symbols), field(4, default_dims), field(5, quantization);
    field(6, takes_strings), field(7, is_sequence);
  }
};

// The place of one .npy file's bytes in ExampleSet::data_file.
struct ExampleArray {
  std::string name;  // It is empty if the example is a single .npy file.
  int64_t offset = 0;
  int64_t size = 0;
  bool is_spare = false;  // It is known to be for none of the model's inputs.

  void fields(auto& field) { field(1, name), field(2, offset), field(3, size), field(4, is_spare); }
};

// The data for one run.
struct Example {
  std::string file;  // The user's file, for messages.
  std::vector<ExampleArray> arrays;
  uint32_t shape = 0;  // The index of the first example whose arrays have the same shapes.

  void fields(auto& field) { field(1, file), field(2, arrays), field(3, shape); }
};

// The examples of --inputs, which the command has unpacked into one file.
struct ExampleSet {
  std::string data_file;
  std::vector<Example> examples;
  std::vector<uint32_t> checked;  // The examples after the first whose outputs are compared.
  // If set, the examples are for another model, which has these inputs. They reach this one as reference inputs do.
  std::vector<InputSpec> leading_inputs;

  void fields(auto& field) { field(1, data_file), field(2, examples), field(3, checked), field(4, leading_inputs); }
};

struct LoadRequest {
  std::string model;    // If empty, the worker opens the runtime and loads no model.
  std::string library;  // The path of the runtime's library. It is empty if the runtime is built into the worker.
  int threads = 1;
  std::vector<Setting> settings;
  std::vector<Setting> shapes;  // The key is an input's name, which may be empty, and the value is like "1x3x224x224".
  std::vector<Setting> inputs;  // The key is an input's name, and the value is a .npy path or a number to fill it with.
  std::string runtime_profile_folder;  // If set, the runtime's own profiler is switched on and writes into this folder.
  // In a comparison, the values that the other model's inputs had. They fill the inputs that `inputs` does not name.
  std::vector<TensorValues> reference_inputs;
  bool takes_reference_shapes = false;  // Whether free dimensions take their sizes from `reference_inputs`.
  ExampleSet example_set;               // It has no examples without --inputs.

  void fields(auto& field) {
    field(1, model), field(2, library), field(3, threads), field(4, settings), field(5, shapes);
    field(6, inputs), field(7, runtime_profile_folder), field(8, reference_inputs), field(9, takes_reference_shapes);
    field(10, example_set);
  }
};

// Traces store these numbers, so new values go at the end.
enum class RunMode : uint8_t { unprofiled, profiled, warm_up, profiled_warm_up };

constexpr bool is_profiled(RunMode mode) { return mode == RunMode::profiled || mode == RunMode::profiled_warm_up; }

constexpr bool is_warm_up(RunMode mode) { return mode == RunMode::warm_up || mode == RunMode::profiled_warm_up; }

// A group of runs that the worker makes back to back, all in the same mode.
struct Slice {
  RunMode mode = RunMode::unprofiled;
  int runs = 1;
  int64_t due_ns = 0;    // With --rate, the time at which the first run is due. 0 means at once.
  uint32_t example = 0;  // With --inputs, the example to run on.

  void fields(auto& field) { field(1, mode), field(2, runs), field(3, due_ns), field(4, example); }
};

// The measurements of one run, taken around the call into the runtime. Traces store this struct.
struct RunSample {
  RunMode mode = RunMode::unprofiled;
  int64_t start_ns = 0;
  int64_t duration_ns = 0;
  int64_t cpu_ns = 0;  // Summed over all of the worker's threads.
  int64_t preemptions = 0;
  int64_t waits = 0;
  int64_t page_faults = 0;
  int64_t prefill_ns = 0;  // For a language model, the part of the run before its first token.
  int64_t late_ns = 0;     // With --rate, how long after its due time the run started.
  uint32_t example = 0;    // With --inputs, which of the examples it ran on.

  int64_t latency_ns() const { return late_ns + duration_ns; }
  void fields(auto& field) {
    field(1, mode), field(2, start_ns), field(3, duration_ns), field(4, cpu_ns), field(5, preemptions);
    field(6, waits), field(7, page_faults), field(8, prefill_ns), field(9, late_ns), field(10, example);
  }
};

enum class RequestKind : uint8_t {
  load,     // Open the runtime and load a model. The answer is Reply::loaded.
  run,      // Run the model. The answer is Reply::runs.
  finish,   // Describe the outputs, and exit. The answer is Reply::finished.
  observe,  // Run the model once, and show its tensors. ObserveRequest describes the answers.
};

struct Request {
  RequestKind kind = RequestKind::load;
  LoadRequest load;           // Used by `load`.
  std::vector<Slice> slices;  // Used by `run`.
  bool with_values = false;   // Used by `finish`: the reply also holds the values of the inputs and outputs.
  ObserveRequest observe;     // Used by `observe`.

  static Request to_load(LoadRequest load) { return {.kind = RequestKind::load, .load = std::move(load)}; }
  static Request to_run(std::vector<Slice> slices) { return {.kind = RequestKind::run, .slices = std::move(slices)}; }
  static Request to_finish(bool with_values) { return {.kind = RequestKind::finish, .with_values = with_values}; }

  void fields(auto& field) {
    field(1, load), field(2, slices), field(3, with_values), field(4, kind), field(5, observe);
  }
};

struct Loaded {
  std::string version;
  std::vector<NamedTensor> inputs;  // A dimension whose size differs among the examples is negative.
  int64_t load_ns = 0;
  int64_t resident_before_bytes = 0;
  // Inputs that got generated values although they have so few elements that they are probably parameters.
  std::vector<std::string> guessed_inputs;
  bool took_reference_inputs = false;  // True if every input was filled from LoadRequest::reference_inputs.
  Warnings warnings;
  std::vector<InputSpec> declared_inputs;

  void fields(auto& field) {
    field(1, version), field(2, inputs), field(3, load_ns), field(4, resident_before_bytes), field(5, guessed_inputs);
    field(6, took_reference_inputs), field(7, warnings), field(8, declared_inputs);
  }
};

struct ExampleOutputs {
  uint32_t example = 0;
  std::vector<TensorValues> values;

  void fields(auto& field) { field(1, example), field(2, values); }
};

struct Finished {
  std::vector<NamedTensor> outputs;
  std::string runtime_profile;  // The path of the runtime's own profile, if LoadRequest asked for one.
  // The path of the model as the runtime optimized it. The file is saved together with `runtime_profile`.
  std::string executed_model;
  bool used_device = false;
  std::vector<TensorValues> input_values;  // With --inputs, these two are the first example's.
  std::vector<TensorValues> output_values;
  std::vector<ExampleOutputs> checked_outputs;  // Those of ExampleSet::checked, as far as there is room.

  void fields(auto& field) {
    field(1, outputs), field(2, runtime_profile), field(3, executed_model), field(4, used_device);
    field(5, input_values), field(6, output_values), field(7, checked_outputs);
  }
};

struct Reply {
  std::optional<Error> error;
  Loaded loaded;
  std::vector<RunSample> runs;
  Finished finished;
  bool probes_stay_on = false;  // Sent with runs: no run that follows a profiled one is free of the probes' cost.
  std::optional<ObservedTensor> shown;
  std::vector<ObservedTensor> listed;
  std::vector<ObservedCall> calls;

  void fields(auto& field) {
    field(1, error), field(2, loaded), field(3, runs), field(4, finished), field(5, probes_stay_on);
    field(6, shown), field(7, listed), field(8, calls);
  }
};

// On the socket, each message is a 32-bit size followed by that many bytes.
Result<> send_message(int socket, std::string_view message);
Result<std::string> receive_message(int socket);

// These move bytes whose number both processes know already.
Result<> send_all(int socket, std::string_view bytes);
Result<> receive_exactly(int socket, char* into, size_t size);

}  // namespace opscope
