// The worker's main loop: answers the command's requests, and times each run.

#include <dlfcn.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <set>
#include <utility>

#include "common/base/resident.h"
#include "common/base/units.h"
#include "common/base/usage.h"
#include "common/tracefile/recorder.h"
#include "common/tracefile/window.h"
#include "inside/runner/current_run.h"
#include "inside/runner/elements.h"
#include "inside/runner/examples.h"
#include "inside/runner/observer.h"
#include "inside/runner/runner.h"

namespace opscope {
namespace {

// The limits on the outputs that are gathered beyond the first example's. The time applies only after a few examples.
constexpr int64_t most_checked_values = most_values / 4;
constexpr int64_t longest_check_ns = second_ns;
constexpr size_t fewest_checked_examples = 3;

void sleep_until(int64_t due_ns) {
  prctl(PR_SET_TIMERSLACK, 1);  // Otherwise the kernel may wake us up to 50 µs late, to save power.
  for (int64_t left_ns = 0; (left_ns = due_ns - now_ns()) > 0;) {
    const timespec left{left_ns / second_ns, left_ns % second_ns};
    nanosleep(&left, nullptr);
  }
}

// Reads at most `room` values of a tensor, and subtracts the number read from `room`.
TensorValues values_of(const NamedTensor& named, const OutputData& place, size_t& room) {
  TensorValues tensor{named.name, named.tensor.dims};
  if (place.data != nullptr) tensor.values = load_values(named.tensor, place.quantization, place.data, room);
  room -= tensor.values.size();
  return tensor;
}

// A short vector is often a length or a setting. The length of a text or of a sequence sets the work too.
bool may_set_work(const InputSpec& spec, const Tensor& tensor) {
  if (spec.is_sequence || tensor.type == ElementType::string) return true;
  const int64_t elements = product(tensor.dims).value_or(0);
  return tensor.dims.size() <= 1 && elements >= 1 && elements <= 4;
}

// Lets the agent's device back ends follow the recorder's switch. Returns true if one of them cannot be switched off.
bool settle_devices() {
  static auto* const settle = reinterpret_cast<bool (*)()>(dlsym(RTLD_DEFAULT, "__opscope_settle_devices"));
  return settle != nullptr && settle();
}

class Server {
 public:
  explicit Server(Runner& runner) : runner_(runner) {}

  Result<Reply> answer(const Request& request) {
    switch (request.kind) {
      case RequestKind::load: return Reply{.loaded = TRY(load(request.load))};
      case RequestKind::run: return run(request.slices);
      case RequestKind::finish: return Reply{.finished = TRY(finish(request.with_values))};
      case RequestKind::observe: return observe(request.observe);
    }
    return fail(ErrorId::installation, "the worker got a request that it does not know", "install opscope again");
  }

 private:
  Result<Loaded> load(const LoadRequest& request) {
    if (const char* trace = std::getenv(recorder::trace_variable)) {
      TRY(recorder::attach(trace));
      // Runtimes also call operators while they load a model, to fold constants. Those calls must not be recorded.
      recorder::set_enabled(false);
      settle_devices();
      run_site_ = recorder::define(site_of_runs(Role::run));
      warm_up_site_ = recorder::define(site_of_runs(Role::warm_up));
    }
    Loaded loaded{.version = TRY(runner_.prepare(request)),
                  .resident_before_bytes = resident_memory(getpid()).now_bytes};
    if (request.model.empty()) return loaded;
    const int64_t start_ns = now_ns();
    specs_ = TRY(runner_.load(request));
    loaded.load_ns = now_ns() - start_ns;
    loaded.declared_inputs = specs_;
    TRY(request.example_set.examples.empty() ? bind_only_inputs(request, loaded) : bind_first_example(request, loaded));
    append(loaded.warnings, runner_.warnings());
    return loaded;
  }

  Result<> bind_only_inputs(const LoadRequest& request, Loaded& loaded) {
    ModelInputs made = TRY(about(request.model, make_inputs(specs_, request)));
    inputs_ = std::move(made.inputs);
    loaded.took_reference_inputs = made.took_reference_inputs;
    TRY(runner_.bind(inputs_));
    loaded.inputs.assign(inputs_.begin(), inputs_.end());
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (!inputs_[i].given && may_set_work(specs_[i], inputs_[i].tensor))
        loaded.guessed_inputs.push_back(specs_[i].name);
    }
    return {};
  }

  Result<> bind_first_example(const LoadRequest& request, Loaded& loaded) {
    request_ = request;
    CheckedExamples checked = TRY(check_examples(specs_, request_));
    loaded.inputs = std::move(checked.inputs);
    loaded.took_reference_inputs = checked.took_reference_inputs;
    loaded.warnings = std::move(checked.warnings);
    return bind_example(0);
  }

  const std::vector<Example>& examples() const { return request_.example_set.examples; }

  // A runner's hints are about --shape and --input, so they are replaced.
  Result<> about_example(Result<> result) const {
    if (result || examples().empty()) return result;
    if (result.error().id == ErrorId::runtime_failed)
      result.error().hint = "check that the model takes this example's shapes and values";
    return about(examples()[example_].file, std::move(result));
  }

  Result<> bind_example(uint32_t example) {
    std::vector<InputTensor> inputs = TRY(make_example(specs_, request_, example)).inputs;
    example_ = example;
    TRY(about_example(runner_.bind(inputs)));
    inputs_ = std::move(inputs);
    has_outputs_ = false;
    return {};
  }

  // Finishing ends the runtime's own profiler, so a worker that uses it describes only its last outputs.
  Result<> switch_example(uint32_t example) {
    if (examples().empty() || example == example_) return {};
    if (has_outputs_ && request_.runtime_profile_folder.empty() &&
        described_shapes_.insert(examples()[example_].shape).second)
      merge_shapes(outputs_, TRY(runner_.finish()).outputs);
    return bind_example(example);
  }

  Result<Finished> finish_on(uint32_t example) {
    TRY(switch_example(example));
    if (!has_outputs_) TRY(about_example(invoke(RunMode::warm_up)));
    return runner_.finish();
  }

  std::vector<TensorValues> values_of_outputs(const Finished& finished) {
    std::vector<TensorValues> values;
    size_t room = most_values;
    for (size_t i = 0; i < finished.outputs.size(); ++i)
      values.push_back(values_of(finished.outputs[i], runner_.output(i), room));
    return values;
  }

  Result<std::vector<ExampleOutputs>> outputs_of_checked_examples() {
    std::vector<ExampleOutputs> all;
    int64_t room = most_checked_values;
    size_t ran = 0;
    const int64_t start_ns = now_ns();
    for (const uint32_t example : request_.example_set.checked) {
      if (ran++ >= fewest_checked_examples && now_ns() - start_ns > longest_check_ns) break;
      const Finished finished = TRY(finish_on(example));
      int64_t count = 0;
      for (const NamedTensor& output : finished.outputs) count += product(output.tensor.dims).value_or(0);
      if (count > room) continue;
      room -= count;
      all.push_back({example, values_of_outputs(finished)});
    }
    return all;
  }

  Result<Finished> finish(bool with_values) {
    Finished finished = TRY(with_values && !examples().empty() ? finish_on(0) : runner_.finish());
    if (with_values) {
      size_t room = most_values;
      for (const InputTensor& input : inputs_)
        finished.input_values.push_back(values_of(input, {input.buffer.data(), input.quantization}, room));
      finished.output_values = values_of_outputs(finished);
      finished.checked_outputs = TRY(outputs_of_checked_examples());
    }
    merge_shapes(finished.outputs, outputs_);
    return finished;
  }

  Result<Reply> observe(const ObserveRequest& request) {
    TRY(switch_example(request.example));
    RunObserver observer(request);
    switch_probes(true);
    TRY(about_example(invoke(RunMode::profiled)));
    switch_probes(false);
    const Finished finished = TRY(runner_.finish());
    std::vector<TensorValues> values;
    size_t room = most_values;
    for (size_t i = 0; i < finished.outputs.size(); ++i) {
      const NamedTensor& output = finished.outputs[i];
      const OutputData place = runner_.output(i);
      // Showing an output may replace its values, so they are read afterwards.
      observer.show_if_announced(output.name, {output.tensor.type, output.tensor.dims, const_cast<void*>(place.data)});
      if (request.with_outputs) values.push_back(values_of(output, place, room));
    }
    Reply reply = TRY(observer.finish());
    reply.finished.output_values = std::move(values);
    return reply;
  }

  // Switches recording on or off. The device back ends take a while to follow, so they are told here, outside any run.
  void switch_probes(bool on) const {
    if (run_site_ == 0 || recorder::enabled() == on) return;
    recorder::set_enabled(on);
    settle_devices();
  }

  Result<> invoke(RunMode mode) {
    has_outputs_ = true;
    if (run_site_ == 0 || !is_profiled(mode)) return runner_.invoke();
    const recorder::Scope span(mode == RunMode::profiled ? run_site_ : warm_up_site_);
    return runner_.invoke();
  }

  // A run that compiled is no sample of the latency, unless the model compiles in every run.
  bool must_run_again(RunMode mode) {
    constexpr int most_repeats = 10;
    compiling_runs_ = runner_.compiled_in_last_run() ? compiling_runs_ + 1 : 0;
    return compiling_runs_ > 0 && compiling_runs_ <= most_repeats && !is_warm_up(mode);
  }

  Result<Reply> run(const std::vector<Slice>& slices) {
    std::vector<RunSample> runs;
    CurrentRun current(runner_, !std::exchange(has_run_, true));
    int64_t postponed_ns = 0;  // Changing examples is our own work, so it must make no paced run late.
    for (const Slice& slice : slices) {
      if (!examples().empty() && slice.example != example_) {
        const int64_t ready_ns = std::max(now_ns(), slice.due_ns + postponed_ns);
        switch_probes(false);  // A runtime may call operators when its inputs change.
        TRY(switch_example(slice.example));
        postponed_ns += std::max<int64_t>(now_ns() - ready_ns, 0);
      }
      switch_probes(is_profiled(slice.mode));
      const int64_t due_ns = slice.due_ns != 0 ? slice.due_ns + postponed_ns : 0;
      if (due_ns != 0) sleep_until(due_ns);
      ResourceUsage before = process_usage();
      for (int i = 0; i < slice.runs;) {
        const int64_t start_ns = now_ns();
        current.begin(slice.mode, start_ns);
        if (Result<> ran = invoke(slice.mode); !ran) TRY(about_example(std::move(ran)));
        const int64_t end_ns = now_ns();
        current.end();
        const ResourceUsage after = process_usage();
        const ResourceUsage used = after - before;
        before = run_site_ != 0 && warmer_.keep_ahead(recorder::header()) ? process_usage() : after;
        if (must_run_again(slice.mode)) continue;
        runs.push_back({slice.mode, start_ns, end_ns - start_ns, used.cpu_ns, used.preemptions, used.waits,
                        used.page_faults, runner_.prefill_ns(), due_ns != 0 ? start_ns - due_ns : 0, example_});
        ++i;
      }
    }
    switch_probes(false);
    return Reply{.runs = std::move(runs), .probes_stay_on = run_site_ != 0 && settle_devices()};
  }

  Runner& runner_;
  std::vector<InputSpec> specs_;
  std::vector<InputTensor> inputs_;
  LoadRequest request_;       // It is kept only if it has examples.
  uint32_t example_ = 0;      // The one in `inputs_`.
  bool has_outputs_ = false;  // Whether the model has run on `inputs_`.
  int compiling_runs_ = 0;    // How many runs in a row have compiled the model.
  std::set<uint32_t> described_shapes_;
  std::vector<NamedTensor> outputs_;  // Those of `described_shapes_`, merged.
  uint32_t run_site_ = 0;             // 0 if this worker has no trace.
  uint32_t warm_up_site_ = 0;
  bool has_run_ = false;
  recorder::PageWarmer warmer_;
};

}  // namespace

int serve(Runner& runner) {
  Server server(runner);
  CurrentRun::install_handler();
  for (bool first = true;; first = false) {
    const auto request = receive_message(worker_channel_fd).and_then(wire::decode<Request>);
    if (!request) {
      if (first) std::fputs("This program is started by opscope, and cannot be run by itself.\n", stderr);
      return 1;
    }
    const auto reply = server.answer(*request);
    if (!send_message(worker_channel_fd, wire::encode(reply ? *reply : Reply{.error = reply.error()})) || !reply)
      return 1;
    if (request->kind == RequestKind::finish) return 0;
  }
}

}  // namespace opscope
