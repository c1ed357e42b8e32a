// Starts and talks to a worker: a fresh process that holds one model in one runtime.
#pragma once

#include <span>

#include "common/base/messages.h"
#include "outside/measure/process.h"
#include "outside/measure/timed_worker.h"
#include "outside/measure/unfinished_run.h"

namespace opscope {

// `--set env.NAME=VALUE` sets a variable in the worker's environment. The runtime does not get it as a setting.
inline constexpr std::string_view variable_prefix = "env.";

// Removes the settings whose keys begin with `variable_prefix`.
std::vector<Setting> without_variables(std::vector<Setting> settings);

struct WorkerSpec {
  Path program;
  LoadRequest load;
  Path trace;                              // The file that its probes write. If it is empty, no probe is attached.
  std::vector<int> cores;                  // The cores to pin it to. If there are none, it is not pinned.
  std::vector<std::string> counters;       // The performance counters that its probes read.
  Path interpreter;                        // Set when `program` is a Python file.
  std::vector<Setting> probe_environment;  // Variables that it gets only when `trace` is set.
};

class Worker final : public TimedWorker {
 public:
  // Returns once the model is loaded.
  static Result<Worker> start(const WorkerSpec& spec);

  const Loaded& loaded() const override { return loaded_; }
  Result<std::vector<RunSample>> run(std::vector<Slice> slices) override;
  Result<Finished> finish(bool with_values) override;
  Result<Finished> finish() { return finish(false); }
  void pause() override { process_.stop(); }
  void resume() override { process_.resume(); }
  int64_t cpu_used_ns() const override;
  int64_t peak_resident_bytes() const override;

  // The steps of an observed run, as ObserveRequest describes them. While a reply has `shown`, read its values and
  // then let the run go on. An empty `replacement` leaves the tensor as it is.
  Result<Reply> observe(ObserveRequest request);
  Result<> read_shown(std::span<float> values);
  Result<Reply> go_on(std::span<const float> replacement);

  Process& process() { return process_; }
  // Set once an interrupt has ended the worker in a long run.
  const std::optional<UnfinishedRun>& unfinished_run() const { return unfinished_run_; }

  // Whether its probes slow every run after the first profiled one, as a GPU's tracing does. Known after any run.
  bool probes_stay_on() const { return probes_stay_on_; }

 private:
  Worker(Process process, std::vector<int> cores) : process_(std::move(process)), cores_(std::move(cores)) {}

  // `activity`, such as "running", is for the error message if the worker dies.
  Result<Reply> ask(const Request& request, std::string_view activity);
  Result<Reply> take_reply(bool was_asked, RequestKind kind, std::string_view activity);
  Result<> await_reply(RequestKind kind);
  Error explain_death(std::string_view activity);

  Process process_;
  std::vector<int> cores_;
  Loaded loaded_;
  bool probes_stay_on_ = false;
  std::optional<UnfinishedRun> unfinished_run_;
};

}  // namespace opscope
