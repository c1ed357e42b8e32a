// Intercepts a function that takes a struct by value, without knowing the struct. A handler that declared the struct
// would pass on only as much of it as it knew, and the real function would read garbage for the rest.
//
// Instead the entry point keeps every register that can hold an argument, and the address of the arguments on the
// stack. The function must return a 32-bit integer, and its first parameter must be a pointer.
#pragma once

#include "inside/probe/patch.h"

namespace opscope {

#ifdef __x86_64__
inline constexpr size_t integer_registers = 6;
inline constexpr size_t registers_for_result_address = 1;  // among those, for a result that is returned in memory
#else
inline constexpr size_t integer_registers = 8;
inline constexpr size_t registers_for_result_address = 0;
#endif
inline constexpr size_t float_registers = 8;

// The size of the largest struct that is passed on whole. Only x86-64 has this limit, because AArch64 passes a large
// struct by address.
inline constexpr size_t largest_opaque_struct = 8192;

bool is_readable(const uintptr_t* word);  // It takes a system call.

// One call, with its arguments as the caller left them.
struct OpaqueCall {
  void* real;
  std::array<uintptr_t, integer_registers> integers;
  std::array<double, float_registers> floats;
  const uintptr_t* stack;  // The first argument on the stack. It is used only on x86-64.

  void* first_argument() const { return reinterpret_cast<void*>(integers[0]); }

  // The address of the second argument, which must be a struct that is too large for registers.
  const void* second_argument_in_memory() const;

  // Calls the real function with the same arguments.
  int32_t forward() const;
};

namespace detail {

template <size_t, class T>
using Repeated = T;

template <auto handler, class = std::make_index_sequence<integer_registers>,
          class = std::make_index_sequence<float_registers>>
struct OpaqueEntryPoints;

template <auto handler, size_t... integer, size_t... floating>
struct OpaqueEntryPoints<handler, std::index_sequence<integer...>, std::index_sequence<floating...>> {
  static inline constinit std::array<Hook, usual_copies> hooks{};

  template <size_t copy>
  static int32_t enter(Repeated<integer, uintptr_t>... integers, Repeated<floating, double>... floats) {
    // The saved frame pointer and the return address come before the arguments.
    const auto* stack = static_cast<const uintptr_t*>(__builtin_frame_address(0)) + 2;
    return handler(OpaqueCall{reinterpret_cast<void*>(hooks[copy].real), {integers...}, {floats...}, stack});
  }

  static Hooks all() {
    static const auto entries = []<size_t... copy>(std::index_sequence<copy...>) {
      return std::array{reinterpret_cast<uintptr_t>(&enter<copy>)...};
    }(std::make_index_sequence<usual_copies>());
    return {hooks, entries};
  }
};

}  // namespace detail

// Like redirect(), for a handler that receives an OpaqueCall.
template <int32_t (*handler)(const OpaqueCall&)>
Result<> redirect_opaque(const Library& library, std::string_view name) {
  return detail::redirect(library, name, detail::OpaqueEntryPoints<handler>::all());
}

}  // namespace opscope
