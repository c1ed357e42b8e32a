// A probe intercepts the calls of one runtime inside the profiled process, and writes them to the trace as spans. Each
// folder in inside/runtimes lists its probes in a function `std::span<const Probe> probes()`, which the agent calls.
#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <string_view>

#include "common/base/result.h"
#include "inside/probe/library.h"

namespace opscope {

namespace itt {
struct Subscriber;
}

struct Probe {
  std::string_view runtime;
  // Symbol names, separated by spaces. A library that exports any of them is the runtime.
  std::string_view symbols;

  // Called once for each copy of the library, just after it is relocated. That may be before the library's constructors
  // and before libopscope's, so a probe's globals must be constinit. An error says why the probe cannot attach.
  Result<> (*attach)(const Library& library);

  // What the probe cannot see if the library was already in use when it attached. Users read this text.
  std::string_view misses_when_late;

  // Whether the probe has begun to see the runtime's calls. Only a runtime that also has a header in include/opscope
  // needs this, so that its calls are not recorded twice.
  bool (*sees_calls)() = nullptr;

  // A further test of a library that exports one of `symbols`, for names that unrelated libraries export too.
  bool (*recognises)(const Library& library) = nullptr;

  // Replaces `misses_when_late` under `record --pid`, if that misses something else.
  std::optional<std::string_view> misses_when_attached;

  // After attaching late, does what the probe would have done as Python imported the runtime. It is called as a session
  // starts, and several times a second under `record --pid`. The probes' lock is not held, so it may take the GIL. It
  // must return at once if there is nothing to do.
  void (*catch_up)() = nullptr;

  // Under --memory, redirects the runtime's own allocator if it is in this library. It is offered every library.
  Result<> (*watch_allocator)(const Library& library) = nullptr;

  // Receives the tasks that the runtime reports through ITT, even from a copy that `symbols` does not identify.
  const itt::Subscriber* itt_subscriber = nullptr;
};

inline constexpr std::string_view misses_of_late_runs = "the operators of the models that it had loaded";

// What `record --pid` has asked for. It is all zeros in a process that opscope has never attached to.
struct AttachmentOptions {
  bool is_from_outside;
  bool names_modules;
  uint64_t number;  // Counts the attachments.
};
inline constinit AttachmentOptions attachment{};

// Writes to the trace that a probe has attached or, if `refusal` is not empty, why it could not.
void report_probe(std::string_view runtime, std::string_view refusal = {});

// Locks the tables that probes share between threads. The lock is held during a fork and reset in the child, so the
// child finds the tables consistent and the lock free.
std::unique_lock<std::recursive_mutex> lock_probes();

}  // namespace opscope
