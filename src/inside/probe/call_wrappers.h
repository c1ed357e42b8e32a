// Runs code both before and after a function whose signature is known only at run time. The handler gets the arguments
// as the caller left them and passes them on. Results and exceptions come back unchanged.
//
// The function's floating-point arguments and results must be no wider than a double.
#pragma once

#include <atomic>

#include "inside/probe/entry_hooks.h"

namespace opscope {

struct WrappedCall;

struct CallWrapper {
  std::atomic<uintptr_t> target;  // Where calls go: to the handler, or straight to `real`.
  uintptr_t real;
  void (*handler)(const WrappedCall& call);  // It must call forward() once.
  void* data;
  size_t stack_words;  // At least as many as the function takes on the stack.

  // While a wrapper is off, it costs a call one more jump.
  void switch_to(bool on);
  uintptr_t entry() const;  // The address to call in place of `real`.
};

struct WrappedCall : EnteredCall {
  const CallWrapper& wrapper;

  void forward() const;
};

// Returns a wrapper that is off, or null if there are too many. The caller must hold the probes' lock. Wrappers are
// never removed.
CallWrapper* add_call_wrapper(uintptr_t real, size_t stack_words, void (*handler)(const WrappedCall&), void* data);

}  // namespace opscope
