// Where the arguments of a function such as at::_ops::add_Tensor::call lie as it is entered. That follows from the
// types in its mangled name, and from the platform's calling convention.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace opscope::pytorch {

enum class ParameterType : uint8_t {
  tensor,           // the address of a pointer to a TensorImpl
  optional_tensor,  // the same, where a flag follows that pointer
  integer,
  flag,
  symbolic_integer,  // the address of a c10::SymInt
  integer_list,      // the address of the integers, and then their number
  other,
};

struct Parameter {
  ParameterType type;
  uint8_t position;  // in the operator's schema
  uint8_t word;      // as EnteredCall::integer counts them
};

struct Signature {
  std::vector<Parameter> parameters;
  size_t stack_words = 0;  // It may be too high, but is never too low.
};

// On x86-64, the address of a result that is returned in memory takes the first register. A mangled name does not show
// the result's type, so `has_result_address` must say so. Returns nothing if a type is unknown, or if a tensor's place
// cannot be worked out.
std::optional<Signature> read_signature(std::string_view symbol, bool has_result_address);

}  // namespace opscope::pytorch
