// The dialect of Inductor, PyTorch's compiler: the types of the sites that the probe defines for compiled code.
#pragma once

#include <string_view>

namespace opscope::inductor {

inline constexpr std::string_view dialect = "inductor";

// A generated kernel's type is this and the name of its Kind. If it multiplies and its MACs are known, they are the
// only argument in its shapes.
inline constexpr std::string_view kernel_prefix = "fused_";
// A kernel of the kind `norm` has this type instead if it is a batch norm, which freezing would fold away.
inline constexpr std::string_view batch_norm_type = "fused_batch_norm";

// The code that torch.compile made of one function, if all the work that it does is in other operators.
inline constexpr std::string_view region_type = "compiled_region";

// Compiling a function for the first time, or again. These are operators, so their time is no part of the self time of
// the compiled code that called the function.
inline constexpr std::string_view compilation_type = "compilation";
inline constexpr std::string_view recompilation_type = "recompilation";

// A site without spans, for a place at which torch.compile had to end a graph.
inline constexpr std::string_view graph_break_type = "graph break";

// Under this setting, Inductor packs the weights of each layer once, folds batch norms, and runs every convolution on
// oneDNN. A finding counts only one of those gains.
inline constexpr std::string_view freezing =
    "torch._inductor.config.freezing = True, before compiling for inference; "
    "the saving is a lower bound, because freezing speeds up other operators too";

// A recompilation or a graph break is named by its place, this, and the reason.
inline constexpr std::string_view before_reason = ": ";

}  // namespace opscope::inductor
