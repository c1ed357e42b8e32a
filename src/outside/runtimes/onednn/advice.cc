// The faults that only oneDNN has: primitives that run on its reference code, and repeated reorders.

#include <fmt/format.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/graph/inductor_types.h"
#include "outside/findings/context.h"
#include "outside/findings/savings.h"
#include "outside/runtimes/onednn/parts.h"

namespace opscope::onednn {
namespace {

using findings::FindingContext;
using findings::Problem;
using findings::Rows;

constexpr int64_t min_reorders = 4;

// A primitive's name is its type and then its implementation, as in "convolution ref:any".
bool runs_reference_code(const Row& row) { return has_macs(row.kind) && row.name.starts_with(row.type + " ref"); }

std::optional<Problem> reference_primitives(const FindingContext& context) {
  const Rows rows = context.where(Level::kernel, runs_reference_code);
  if (rows.empty()) return std::nullopt;
  // The finding also covers the operators that may have called these primitives. Otherwise `far-from-peak` would report
  // the same time again.
  const Rows callers = context.where([](const Row& row) { return has_macs(row.kind) && row.level == Level::op; });
  std::string fix = context.write(context.runtime.advice.fixes.use_float32);
  if (fix.empty()) fix = "use f32 or another type that this processor supports, and format_tag::any";
  return Problem{
      .message = fmt::format("oneDNN runs {} on its reference code", plural(context.calls(rows), "primitive")),
      .evidence = context.slowest_operators(rows),
      .fix = std::move(fix),
      .saving_ns = savings::tuned_over_reference * context.ns(rows),
      .rows = findings::joined(rows, callers)};
}

bool is_eager_convolution(const Row& row) { return row.type == "aten::mkldnn_convolution"; }

// Inductor's kernels that mostly copy, and whose largest tensor has the shape of a convolution's filters.
Rows filter_copies(const FindingContext& context) {
  return context.where([&](const Row& kernel) {
    if (kernel.dialect != inductor::dialect || kernel.kind != Kind::layout || kernel.inputs.empty()) return false;
    return context.has([&](const Row& row) {
      return is_eager_convolution(row) && row.inputs.size() > 1 && row.inputs[1].tensor == kernel.inputs[0].tensor;
    });
  });
}

// Unless a compiled model is frozen, its filters are rearranged twice in every run: by a kernel, and then by oneDNN.
void advise_freezing(const FindingContext& context, const Rows& reorders, Problem& problem) {
  problem.fix = inductor::freezing;
  // If there are more reorders than convolutions, some are of inputs and outputs, and those may remain.
  if (context.calls(reorders) <= context.calls(context.where(is_eager_convolution)))
    problem.saving_ns = savings::packed_filters * context.ns(reorders);
  const Rows copies = filter_copies(context);
  if (copies.empty()) return;
  problem.evidence.push_back(fmt::format("copying filters for oneDNN in {}: {}",
                                         plural(context.calls(copies), "generated kernel"),
                                         context.time_of(context.ns(copies))));
  problem.saving_ns += savings::packed_filters * context.ns(copies);
  problem.rows = findings::joined(problem.rows, copies);
}

// oneDNN reorders each convolution's input, weights and output, unless its caller keeps them in oneDNN's layout. The
// fix is known for two callers: PyTorch, and a program that uses oneDNN directly and so has no operators.
std::optional<Problem> repeated_reorders(const FindingContext& context) {
  const bool is_eager = context.has(is_eager_convolution);
  if (context.level == Level::op && !is_eager) return std::nullopt;
  const Rows rows = context.where(Level::kernel, [](const Row& row) { return row.type == "reorder"; });
  if (context.calls(rows) < min_reorders) return std::nullopt;
  std::string fix =
      is_eager ? "torch.jit.optimize_for_inference(torch.jit.trace(model, inputs)), which keeps oneDNN's layout"
               : "create primitives with format_tag::any, reorder the weights once, and pass each output on in its own "
                 "layout; in PyTorch, use torch.jit.optimize_for_inference";
  Problem problem{.message = fmt::format("oneDNN reorders tensors {} times", with_commas(context.calls(rows))),
                  .evidence = context.slowest_types_and_operators(rows),
                  .fix = std::move(fix),
                  .saving_ns = savings::removed_reorders * context.ns(rows),
                  .rows = findings::joined(rows, context.where(is_eager_convolution))};
  if (context.has_dialect(inductor::dialect)) advise_freezing(context, rows, problem);
  return problem;
}

}  // namespace

Advice advice() {
  return {
      .traits_of = [](std::string_view type) { return OperatorTraits{.is_batch_norm = type == "batch_normalization"}; },
      .faults = {.fallback_kernel = reference_primitives, .layout_churn = repeated_reorders}};
}

}  // namespace opscope::onednn
