// What opscope/xnnpack.hpp and opscope/acl.hpp share. They need no library, and use opscope's only
// when it is in the process, as it is under `opscope record`.
#pragma once

#include <dlfcn.h>

#include <chrono>
#include <cstdint>
#include <functional>

#include "opscope/opscope.h"

namespace opscope {
inline namespace v1 {

// Its times are std::chrono::steady_clock's. Its names last only as long as the call.
using Event = opscope_event;
using Tracer = std::function<void(const Event&)>;

namespace detail {

inline int64_t steady_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Each is null without the library.
struct Library {
  decltype(&opscope_add_events) add_events;
  decltype(&opscope_run_begin) run_begin;
  decltype(&opscope_run_end) run_end;
};

inline const Library& library() {
  static const Library found{reinterpret_cast<decltype(&opscope_add_events)>(dlsym(RTLD_DEFAULT, "opscope_add_events")),
                             reinterpret_cast<decltype(&opscope_run_begin)>(dlsym(RTLD_DEFAULT, "opscope_run_begin")),
                             reinterpret_cast<decltype(&opscope_run_end)>(dlsym(RTLD_DEFAULT, "opscope_run_end"))};
  return found;
}

}  // namespace detail
}  // namespace v1
}  // namespace opscope
