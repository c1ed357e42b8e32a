// The operations of XLA's compiled programs, by the opcodes of its HLO.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/base/vocabulary.h"

namespace opscope::xla {

inline constexpr std::string_view dialect_name = "hlo";

// The type of a fusion is the type of its main operation followed by this, as in "dot fusion".
inline constexpr std::string_view fusion_suffix = " fusion";

// The cost of an operation follows from the computations that it calls, which a call's Shapes cannot hold. So they have
// an argument at this position with two values: the MACs, or -1 if those are unknown, and the operation's Kind.
inline constexpr uint32_t cost_argument = 0;

Kind kind_of(std::string_view type);
bool multiplies_nothing(std::string_view type);

}  // namespace opscope::xla
