#include "inside/probe/opaque_call.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <tuple>

namespace opscope {
namespace {

template <class... Arguments>
int32_t call_with(void* function, const Arguments&... arguments) {
  return reinterpret_cast<int32_t (*)(Arguments...)>(function)(arguments...);
}

int32_t call_with_registers(const OpaqueCall& call, const auto&... on_stack) {
  return std::apply([&](auto... registers) { return call_with(call.real, registers..., on_stack...); },
                    std::tuple_cat(call.integers, call.floats));
}

#ifdef __x86_64__

using StackArguments = std::array<uintptr_t, largest_opaque_struct / sizeof(uintptr_t)>;

// The copy goes past the arguments, into the callers' frames, and stops early if the stack ends, as a coroutine's may.
// The loads are volatile so that they do not become a call of memcpy, which the program's own sanitizer would check.
[[gnu::no_sanitize("address", "thread")]] void copy_stack(const uintptr_t* stack, StackArguments& copy) {
  constexpr uintptr_t page_size = 4096;
  for (uintptr_t& word : copy) {
    if (reinterpret_cast<uintptr_t>(stack) % page_size == 0 && !is_readable(stack)) return;
    word = *static_cast<const volatile uintptr_t*>(stack++);
  }
}

#endif

}  // namespace

// The kernel reads the signal mask before it rejects the invalid action, so this call changes nothing.
bool is_readable(const uintptr_t* word) {
  constexpr int invalid_action = -1;
  const int outer_errno = errno;
  const bool faults = syscall(SYS_rt_sigprocmask, invalid_action, word, nullptr, sizeof *word) != 0 && errno == EFAULT;
  errno = outer_errno;
  return word != nullptr && !faults;
}

#ifdef __x86_64__

const void* OpaqueCall::second_argument_in_memory() const { return stack; }

int32_t OpaqueCall::forward() const {
  StackArguments on_stack{};
  copy_stack(stack, on_stack);
  return call_with_registers(*this, on_stack);
}

#else

const void* OpaqueCall::second_argument_in_memory() const { return reinterpret_cast<const void*>(integers[1]); }

int32_t OpaqueCall::forward() const { return call_with_registers(*this); }

#endif

}  // namespace opscope
