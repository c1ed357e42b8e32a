// The host's side of a connection to a target. One connection is one login, and does one job.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/wire.h"
#include "outside/measure/process.h"
#include "outside/measure/progress.h"
#include "outside/targets/remote/bundle.h"
#include "outside/targets/remote/install_kit.h"
#include "outside/targets/remote/link.h"

namespace opscope {

// What Ctrl-C does to a job.
enum class OnInterrupt : uint8_t { give_up, await_partial_result };

// Its errors begin with the target's name.
class Connection {
 public:
  // `target` is the value of --on.
  Connection(std::string target, Progress progress) : target_(std::move(target)), progress_(std::move(progress)) {}

  // Logs in and starts opscope there, unless that has been done. All that follows needs it.
  Result<> open();

  const std::string& target() const { return target_; }
  const std::string& architecture() const { return kit_.architecture; }

  // Sends a bundle, unless the target has it. Returns its folder there. `what` names it in the progress bar.
  Result<Path> send(const Bundle& bundle, std::string_view what);

  // Fails with `runtime_missing` unless the target has its own copy of the runtime, at `library` if that is given.
  // Returns `library` as an absolute path.
  Result<std::string> find_runtime(std::string_view runtime, const std::string& library);

  // Makes `as_given` write a path on the target as the user wrote the path on this machine.
  void note_path(std::string on_target, std::string given) {
    paths_.emplace_back(std::move(on_target), std::move(given));
  }
  std::string as_given(std::string text) const;

  template <class Answer>
  Result<Answer> run(std::string_view job, const auto& plan, OnInterrupt on_interrupt) {
    return wire::decode<Answer>(TRY(run_encoded(job, wire::encode(plan), on_interrupt)));
  }

  // Where a file is on this machine that the job left in its `results_folder`.
  Path result_file(std::string_view name) const { return results_->path() / name; }

  const Warnings& warnings() const { return warnings_; }  // About the target's store, once the job is done.

 private:
  Result<std::string> run_encoded(std::string_view job, std::string plan, OnInterrupt on_interrupt);
  Result<> log_in();
  Result<Path> send_unless_kept(const Bundle& bundle, std::string_view what);
  Result<Message> ask(const Message& request);
  Result<Message> await_answer();
  Result<Message> follow_job();
  Result<> take(const Message& message);
  Error explain(Error error);

  std::string target_;
  Progress progress_;
  std::optional<Process> client_;
  std::optional<Link> link_;
  std::optional<ScratchFolder> results_;
  StartedKit kit_;
  std::map<Bundle, Path> sent_;  // The folder of each bundle, so that one which both sides use is read only once.
  int patience_ = 0;             // After more interrupts than this, the host waits no longer.
  std::vector<std::pair<std::string, std::string>> paths_;
  Warnings warnings_;
};

}  // namespace opscope
