// Describes the operations of a compiled program as operators: their types, scopes, shapes and MACs.
#pragma once

#include <set>

#include "common/tracefile/records.h"
#include "outside/import/xla/hlo_module.h"

namespace opscope::xla {

struct HloOperator {
  std::string type;
  std::string path;  // in the model's tree
  Shapes shapes;     // with the argument that states its cost
};

// Describes each instruction that is named in `executed`. A loop or a call has the MACs of its body only if no
// instruction of that body is named, as when the compiler made one kernel of the whole loop.
std::unordered_map<std::string_view, HloOperator> describe_operators(const HloModule& module,
                                                                     const std::set<std::string_view>& executed);

}  // namespace opscope::xla
