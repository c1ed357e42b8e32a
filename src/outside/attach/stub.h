// The few instructions that opscope copies into a running process to start the agent there.
//
// A thread is sent to the start of the stub with a SavedRegisters on top of its stack. It starts a new thread, restores
// everything, and goes on where it was. All of that needs no help from opscope, which may be killed at any moment.
//
// The new thread does what may have to wait for a lock. It loads the agent, unless that has been done before, and calls
// its entry point. It gets the agent's file as common/base/attaching.h describes.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "common/base/result.h"

namespace opscope {

// The stub leaves this much of the thread's stack alone: the red zone of the x86-64 ABI.
inline constexpr uint64_t red_zone_bytes = 128;

struct SavedRegisters {
  uint64_t request;  // for the agent's entry point
  uint64_t r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rbx, rdx, rcx, rax, rflags, rip;
};

// Returns the stub for one process. `find` gives the address there of a function of the C library, or 0.
Result<std::string> make_stub(const std::function<uint64_t(std::string_view)>& find);

}  // namespace opscope
