// A compiled XLA program, as a profile stores it. Its strings point into the profile's bytes.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/base/tensor.h"

namespace opscope::xla {

struct Instruction {
  std::string_view name;
  std::string_view opcode;
  std::string_view target;       // the function that a custom call calls
  std::string_view source_name;  // what it was compiled from, such as "jit(f)/mlp/dot_general"
  std::string_view source_type;  // the type of that operator, which only TensorFlow states
  std::vector<Tensor> outputs;   // several if the result is a tuple
  std::vector<size_t> operands;  // indices into HloModule::instructions
  std::vector<size_t> called;    // indices into HloModule::computations, all lower than that of its own computation
  std::optional<size_t> first_user;
  std::optional<size_t> fused_as;  // if its first user is a fusion, the parameter that stands for it in there
  bool is_whole = true;            // false if it calls a computation that is missing

  // These three are messages, or JSON, that only the cost of a few opcodes needs.
  std::string_view dimension_numbers;  // of a dot or a convolution
  std::string_view window;
  std::string_view backend_config;
  int64_t feature_groups = 1;
};

// The instructions from `begin` up to `end`. Each comes after its operands.
struct Computation {
  size_t begin = 0;
  size_t end = 0;
  std::unordered_map<int64_t, size_t> parameters;  // by number
};

struct HloModule {
  std::vector<Instruction> instructions;
  std::vector<Computation> computations;
};

// Parses an HloProto. Returns nothing if it is damaged.
std::optional<HloModule> parse_hlo(std::string_view bytes);

}  // namespace opscope::xla
