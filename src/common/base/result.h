// Expected failures. An Error has an id for programs, and a message and a hint for people.
#pragma once

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <tl/expected.hpp>
#include <utility>

namespace opscope {

// The cause of a failure. Code that reacts to one failure tests this, and never the message.
// The names are public (docs/diagnostics.md), so a released one keeps its meaning.
enum class ErrorId : uint8_t {
  internal,            // a fault in opscope
  usage,               // the command line is wrong
  file,                // a file cannot be read or written
  system,              // the operating system refused a process, a socket or a mapping
  no_room,             // the disk or the trace is full
  out_of_memory,       // the job needs more memory than there is
  interrupted,         // a signal ended the job
  installation,        // a part of opscope, or a Python package that it needs, is missing
  unknown_format,      // the file is no model or profile that opscope knows
  bad_model,           // the model is damaged, or is past a limit
  bad_profile,         // the profile is damaged, or lacks what the job needs
  not_a_profile,       // a model was given where a profile is needed
  mismatch,            // two files that must belong together do not
  bad_setting,         // a --set has an unknown key or a wrong value
  bad_input,           // an input's shape or data is missing or wrong
  runtime_missing,     // the runtime's library was not found, or does not load
  runtime_failed,      // the runtime returned an error
  runtime_crashed,     // the worker process died
  unsupported,         // opscope cannot do this with this model, runtime or release
  no_device,           // a device, its driver or its profiling library cannot be used
  unknown_metric,      // no GPU has a metric of that name
  unreachable,         // the target of --on does not answer
  login_refused,       // the target does not let the user in
  link_lost,           // the connection to the target ended before the job did
  wrong_architecture,  // opscope has no kit, or no such library, for the target's processor
  no_exec,             // the target does not let programs run from the folder that was chosen
  no_process,          // the process to attach to does not exist, or has ended
  forbidden,           // the system does not let opscope trace the process
};

inline constexpr auto error_names = std::to_array<std::string_view>(
    {"internal",           "usage",        "file",           "system",          "no-room",        "out-of-memory",
     "interrupted",        "installation", "unknown-format", "bad-model",       "bad-profile",    "not-a-profile",
     "mismatch",           "bad-setting",  "bad-input",      "runtime-missing", "runtime-failed", "runtime-crashed",
     "unsupported",        "no-device",    "unknown-metric", "unreachable",     "login-refused",  "link-lost",
     "wrong-architecture", "no-exec",      "no-process",     "forbidden"});
static_assert(error_names.size() == static_cast<size_t>(ErrorId::forbidden) + 1);

constexpr std::string_view name_of(ErrorId id) {
  const auto index = static_cast<size_t>(id);
  return error_names[index < error_names.size() ? index : 0];
}

struct Error {
  ErrorId id = ErrorId::internal;
  std::string message;  // names what failed, and why
  std::string hint;     // says what the user can do about it; may be empty

  void fields(auto& field) { field(1, message), field(2, hint), field(3, id); }
};

template <class T = void>
using Result = tl::expected<T, Error>;

tl::unexpected<Error> fail(ErrorId id, std::string message, std::string hint = {});

// Fails with `what`, followed by the system's description of errno.
tl::unexpected<Error> fail_errno(ErrorId id, std::string_view what, std::string hint = {});

// Puts `subject`, usually a path, before a failure's message.
template <class T>
Result<T> about(std::string_view subject, Result<T> result) {
  if (!result) result.error().message.insert(0, ": ").insert(0, subject);
  return result;
}

template <class T>
T take_value(Result<T>& result) {
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace opscope

// Gives the value of a Result, or returns its error from the enclosing function.
#define TRY(...)                                                 \
  __extension__({                                                \
    auto tried = (__VA_ARGS__);                                  \
    if (!tried) return tl::unexpected(std::move(tried.error())); \
    ::opscope::take_value(tried);                                \
  })
