// Sees the start of calls of functions whose number and signatures are known only at run time, such as generated
// kernels. A hook runs before the function and then jumps to it, so the function finds its registers, its stack and its
// return address as the caller left them.
#pragma once

#include <cstdint>

#include "common/base/result.h"
#include "inside/probe/opaque_call.h"

// Begins a block of assembly that is repeated `count` times, where `count` may be a macro.
#define OPSCOPE_REPEAT(count) ".rept " OPSCOPE_TEXT_OF(count) "\n"
#define OPSCOPE_TEXT_OF(number) #number

namespace opscope {

struct EnteredCall {
  const uintptr_t* registers;
  const uintptr_t* stack;
  uintptr_t return_address;

  // An argument that is an integer or a pointer. `position` counts only such arguments. The function must have that
  // many, and at most eight floating-point ones.
  uintptr_t integer(size_t position) const {
    return position < integer_registers ? registers[position] : stack[position - integer_registers];
  }
};

struct EntryHook {
  uintptr_t real;
  void (*before)(const EntryHook& hook, const EnteredCall& call);  // It must not throw.
  const void* data;
};

// Returns an address to call in place of `hook.real`. The caller must hold the probes' lock. Hooks are never removed.
Result<uintptr_t> add_entry_hook(const EntryHook& hook);

}  // namespace opscope
