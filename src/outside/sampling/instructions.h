// Tells what machine code does, which needs no symbols. Every build can decode both architectures.
#pragma once

#include <string_view>
#include <vector>

#include "common/tracefile/code_records.h"

namespace opscope::sampling {

struct Instruction {
  enum class Flow : uint8_t { next, call, branch, jump, stop };  // A branch is conditional, and a jump is not.
  enum class Role : uint8_t { other, vector_move, string_move, pause, system_call };
  uint64_t address = 0;
  uint8_t length = 0;  // 0 if it could not be decoded
  InstructionSet set = InstructionSet::scalar;
  Role role = Role::other;
  Flow flow = Flow::next;
  uint64_t target = 0;  // of a direct call, branch or jump
};

// Each decodes the instruction at the start of `bytes`.
using Decoder = Instruction (*)(std::string_view bytes, uint64_t address);
Instruction decode_x86(std::string_view bytes, uint64_t address);
Instruction decode_aarch64(std::string_view bytes, uint64_t address);

#if defined(__x86_64__)
inline constexpr Decoder decode_native = decode_x86;
#else
inline constexpr Decoder decode_native = decode_aarch64;
#endif

struct MachineCode {
  std::string bytes;
  uint64_t address = 0;
  Decoder decode = decode_native;

  // The next few instructions that would run from `from`, if loops go round and forward branches are not taken.
  std::vector<Instruction> running_from(uint64_t from) const;
  std::vector<Instruction> all() const;  // up to the first that cannot be decoded
  bool follows_system_call(uint64_t at) const;
};

// A vector loop has scalar instructions too, for its counters and addresses, so the widest decides.
InstructionSet widest_of(const std::vector<Instruction>& instructions);

// Whether they move vectors or strings, and compute with none.
bool only_moves(const std::vector<Instruction>& instructions);

InstructionSet widest_vectors_of_this_processor();

}  // namespace opscope::sampling
