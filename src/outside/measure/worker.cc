#include "outside/measure/worker.h"

#include <fmt/ranges.h>
#include <poll.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <ctime>

#include "common/base/counter_names.h"
#include "common/base/resident.h"
#include "common/base/units.h"
#include "common/base/wire.h"
#include "common/tracefile/clock.h"
#include "common/tracefile/recorder.h"
#include "outside/machine/core_choice.h"
#include "outside/measure/installation.h"
#include "outside/measure/interrupt.h"

namespace opscope {
namespace {

// The user's `env.` settings come last, and replace ours of the same name.
std::vector<Setting> worker_environment(const WorkerSpec& spec) {
  std::vector<Setting> environment = {{recorder::trace_variable, spec.trace},
                                      {counters_variable, fmt::format("{}", fmt::join(spec.counters, ","))}};
  if (!spec.trace.empty())
    environment.insert(environment.end(), spec.probe_environment.begin(), spec.probe_environment.end());
  for (const Setting& setting : spec.load.settings) {
    if (!setting.key.starts_with(variable_prefix)) continue;
    const std::string name = setting.key.substr(variable_prefix.size());
    std::erase_if(environment, [&](const Setting& earlier) { return earlier.key == name; });
    environment.push_back({name, setting.value});
  }
  return environment;
}

}  // namespace

std::vector<Setting> without_variables(std::vector<Setting> settings) {
  std::erase_if(settings, [](const Setting& setting) { return setting.key.starts_with(variable_prefix); });
  return settings;
}

Result<Worker> Worker::start(const WorkerSpec& spec) {
  const std::vector<std::string> arguments = spec.interpreter.empty()
                                                 ? words_to_start(spec.program, spec.load.library)
                                                 : std::vector<std::string>{spec.interpreter, spec.program};
  Worker worker(TRY(Process::start_with_channel({arguments, worker_environment(spec), spec.cores})), spec.cores);

  LoadRequest load = spec.load;
  load.settings = without_variables(std::move(load.settings));
  worker.loaded_ = TRY(worker.ask(Request::to_load(std::move(load)), "loading " + spec.load.model)).loaded;
  return worker;
}

Result<std::vector<RunSample>> Worker::run(std::vector<Slice> slices) {
  Reply reply = TRY(ask(Request::to_run(std::move(slices)), "running"));
  TRY(check_still_confined(process_.id(), cores_));
  probes_stay_on_ = reply.probes_stay_on;
  return std::move(reply.runs);
}

Result<Finished> Worker::finish(bool with_values) {
  Finished finished = TRY(ask(Request::to_finish(with_values), "finishing")).finished;
  process_.kill();  // Some runtimes take long to exit by themselves, or crash as they do.
  return finished;
}

Result<Reply> Worker::observe(ObserveRequest request) {
  return ask({.kind = RequestKind::observe, .observe = std::move(request)}, "running");
}

Result<> Worker::read_shown(std::span<float> values) {
  if (receive_exactly(process_.channel(), reinterpret_cast<char*>(values.data()), values.size_bytes())) return {};
  return tl::unexpected(explain_death("running"));
}

Result<Reply> Worker::go_on(std::span<const float> replacement) {
  const char is_replaced = replacement.empty() ? 0 : 1;
  const bool was_sent =
      send_all(process_.channel(), {&is_replaced, 1}) && send_all(process_.channel(), bytes_of(replacement));
  return take_reply(was_sent, RequestKind::observe, "running");
}

int64_t Worker::cpu_used_ns() const {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(process_.id(), &clock) == 0) clock_gettime(clock, &used);
  return used.tv_sec * second_ns + used.tv_nsec;
}

int64_t Worker::peak_resident_bytes() const { return resident_memory(process_.id()).peak_bytes; }

Result<Reply> Worker::ask(const Request& request, std::string_view activity) {
  if (process_.id() == 0) return fail(ErrorId::runtime_crashed, "the worker has ended");
  return take_reply(send_message(process_.channel(), wire::encode(request)).has_value(), request.kind, activity);
}

Result<Reply> Worker::take_reply(bool was_asked, RequestKind kind, std::string_view activity) {
  if (was_asked) TRY(await_reply(kind));
  const auto message = receive_message(process_.channel());
  if (!message) return tl::unexpected(explain_death(activity));
  Reply reply = TRY(wire::decode<Reply>(*message));
  if (!reply.error) return reply;
  process_.kill();
  return tl::unexpected(*reply.error);
}

// After an interrupt, the worker has one second to answer before it is killed. A second interrupt ends that wait. A
// worker that has been running for over a second is first asked where it is.
Result<> Worker::await_reply(RequestKind kind) {
  const int earlier_interrupts = interrupt_count();
  const int64_t asked_ns = now_ns();
  pollfd channel{.fd = process_.channel(), .events = POLLIN};
  for (int64_t deadline_ns = INT64_MAX; poll(&channel, 1, interrupt_poll_ms) <= 0;) {
    const int interrupts = interrupt_count() - earlier_interrupts;
    if (interrupts > 0) deadline_ns = std::min(deadline_ns, now_ns() + second_ns);
    if (now_ns() > deadline_ns || interrupts > 1) {
      if (kind == RequestKind::run && now_ns() - asked_ns > second_ns) unfinished_run_ = find_unfinished_run(process_);
      process_.kill();
      if (!unfinished_run_) return fail(ErrorId::interrupted, "interrupted");
      const bool is_found = !unfinished_run_->operators.empty() || unfinished_run_->is_between_operators;
      return fail(ErrorId::interrupted, "interrupted: " + describe(*unfinished_run_),
                  is_found ? "" : "to find the operator, give the model to opscope run and interrupt that");
    }
  }
  return {};
}

Error Worker::explain_death(std::string_view activity) {
  const int status = process_.wait();
  const std::string last_line = process_.last_output_line();
  const std::string quoted = last_line.empty() ? "" : "; its last output: " + last_line;

  if (!WIFSIGNALED(status)) {
    return {ErrorId::runtime_crashed,
            fmt::format("the runtime exited with status {} while {}{}", WEXITSTATUS(status), activity, quoted),
            "opscope doctor checks the installation"};
  }
  const int signal = WTERMSIG(status);
  if (signal == SIGKILL) {
    return {ErrorId::runtime_crashed, fmt::format("the runtime was killed (SIGKILL) while {}", activity),
            "if the system ran out of memory, try a smaller shape or model"};
  }
  return {ErrorId::runtime_crashed,
          fmt::format("the runtime crashed (signal {}, {}) while {}{}", signal, strsignal(signal), activity, quoted),
          "try real inputs (--input), other settings (--set) or another build of the runtime (--runtime-lib)"};
}

}  // namespace opscope
