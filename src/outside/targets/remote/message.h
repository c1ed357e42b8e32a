// What the command says to the opscope that it has started on a target, and what that says back.
#pragma once

#include <optional>
#include <string>

#include "common/base/result.h"
#include "common/base/units.h"
#include "common/base/warning.h"

namespace opscope {

enum class MessageKind : uint8_t {
  heartbeat,  // Both sides send it during a job.
  file_part,  // `data` is the next part of the file `name`: of a bundle, or of a job's results.

  // From the host. All but the last get one answer.
  find_bundle,   // Is the bundle `name` there? If not, make room for `bytes`, because its files come next.
  keep_bundle,   // The files that came make up the bundle `name`.
  find_runtime,  // Does the target have the runtime `name`, at the path `data` if that is given?
  job,           // Do the job `name`, with the plan in `data`. The connection ends with its answer.
  interrupt,     // The user pressed Ctrl-C.

  // From the target, which begins with an answer that says whether it is ready.
  answer,        // Either `error`, or else `is_found` or the result in `data`.
  progress,      // The stage `name` is `done` so far.
  output,        // A program printed `data` on its standard output,
  errors,        // or on its standard error.
  announcement,  // `data` says how long the job will take.
};

struct Message {
  MessageKind kind = MessageKind::heartbeat;
  std::string name;
  std::string data;
  uint64_t bytes = 0;
  std::optional<double> done;
  bool is_found = false;
  std::optional<Error> error;
  Warnings warnings;

  void fields(auto& field) {
    field(1, kind), field(2, name), field(3, data), field(4, bytes), field(5, done), field(6, is_found);
    field(7, error), field(8, warnings);
  }
};

// A cable that is pulled closes no connection. So each side gives up once the other has been silent for too long.
inline constexpr int64_t heartbeat_ns = 2 * second_ns;
inline constexpr int64_t longest_silence_ns = 60 * second_ns;

// The hidden command that runs on the target. Its arguments are the store's folder and its limit in bytes.
inline constexpr std::string_view serve_command = "serve-job";

// The files that a job leaves in this folder, under its working folder, are sent to the host.
inline constexpr const char* results_folder = "results";

}  // namespace opscope
