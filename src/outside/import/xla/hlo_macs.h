// The MACs of one HLO instruction, apart from those of the computations that it calls.
#pragma once

#include "common/base/vocabulary.h"
#include "outside/import/xla/hlo_module.h"

namespace opscope::xla {

struct OwnWork {
  std::string_view type;  // its opcode, or the function that it calls
  Kind kind = Kind::other;
  std::optional<int64_t> macs;
};

OwnWork own_work_of(const HloModule& module, const Instruction& instruction);

// Whether the instruction was compiled from a matrix product or a convolution.
bool comes_from_product(const Instruction& instruction);

// How often a `while` runs its body, if the compiler knew that.
std::optional<int64_t> trip_count_of(const Instruction& loop);

}  // namespace opscope::xla
