// What findings need to know about ATen's operators, PyTorch's wording of the fixes, and its slow convolution kernel.

#include <fmt/format.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/graph/inductor_types.h"
#include "outside/findings/context.h"
#include "outside/findings/savings.h"
#include "outside/runtimes/pytorch/parts.h"

namespace opscope::pytorch {
namespace {

using findings::FindingContext;
using findings::Problem;
using findings::Rows;

constexpr double min_onednn_call_ns = 80e3;  // oneDNN is no faster for a shorter convolution of one input.

Conversion conversion_of_operator(std::string_view type) {
  if (contains(type, "dequantize")) return Conversion::dequantize;
  // The overload "tensor_out" takes its scale as a tensor, which the run has just computed.
  if (contains(type, "dynamic") || lowercase(type).ends_with(".tensor_out")) return Conversion::quantize_each_call;
  return contains(type, "quantize_per") ? Conversion::quantize : Conversion::unknown;
}

OperatorTraits traits_of_operator(std::string_view type) {
  return {.conversion = conversion_of_operator(type),
          .computes_in_int8 = type.starts_with("quantized::"),
          .is_batch_norm = contains(type, "batch_norm"),
          .is_backward = contains(type, "backward") || contains(type, "Backward"),
          .changes_layout = contains(type, "permute_copy"),
          .changes_layout_by_copy = type == "aten::contiguous",
          .reads_device_value =
              one_of(type, {"aten::item", "aten::_local_scalar_dense", "aten::is_nonzero", "aten::nonzero"})};
}

bool is_fallback_convolution(const Row& row) {
  if (row.device_ns > 0) return false;  // A GPU has kernels of the same names, and oneDNN is no remedy there.
  return row.type.starts_with("aten::") && contains(row.type, "slow_conv") && !contains(row.type, "backward");
}

bool calls_operator(const FindingContext& context, std::string_view type) {
  return context.has([&](const Row& row) { return row.type == type; });
}

std::string how_to_fold_batch_norm(const FindingContext& context, const Rows& /*rows*/) {
  return std::string(context.has_dialect(inductor::dialect)
                         ? inductor::freezing
                         : "model = torch.fx.experimental.optimization.fuse(model.eval())");
}

// Estimates the time saved by moving these convolutions to oneDNN. The saving is limited, because the fallback kernel
// is a matrix product that may already be near the peak, and each oneDNN call has a fixed cost.
double saving_from_onednn_ns(const FindingContext& context, const Rows& rows) {
  const double of_peak = rows[0]->of_peak().value_or(savings::assumed_of_peak);
  // If other convolutions do run on oneDNN, the fallback also makes them reorder their tensors, so the gain is larger.
  const double gain = calls_operator(context, "aten::mkldnn_convolution")
                          ? savings::tuned_convolution_max
                          : std::clamp(savings::tuned_convolution_of_peak - of_peak, savings::tuned_convolution_min,
                                       savings::tuned_convolution_max);
  const double setup_ns = savings::tuned_convolution_setup_ns * static_cast<double>(context.calls(rows));
  return std::min(gain * context.ns(rows), savings::tuned_convolution_limit * context.ns(rows) - setup_ns);
}

std::optional<Problem> fallback_convolutions(const FindingContext& context) {
  const Rows rows = context.where(is_fallback_convolution);
  if (rows.empty()) return std::nullopt;
  Problem problem{.message = fmt::format("PyTorch runs {} on its fallback kernel, not on oneDNN",
                                         plural(context.calls(rows), "convolution")),
                  .evidence = context.slowest_types_and_operators(rows),
                  .saving_ns = savings::tuned_convolution_max * context.ns(rows),
                  .rows = rows};
  const ElementType type = findings::input_type(*rows[0]);
  const Dims dims = findings::input_dims(*rows[0]);
  const bool is_batched = !dims.empty() && dims[0] > 1;
  if (type != ElementType::fp32 && type != ElementType::unknown) {
    problem.evidence.push_back(fmt::format("oneDNN has no kernel for {} here", name_of(type)));
    problem.fix = "model.float(), with inputs in float32";
  } else if (is_batched || context.ns(rows) >= min_onednn_call_ns * static_cast<double>(context.calls(rows))) {
    problem.fix =
        "torch.jit.optimize_for_inference(torch.jit.trace(model, inputs)), with torch.backends.mkldnn.enabled = True";
    // A convolution whose padding is given as a string goes through this operator.
    if (calls_operator(context, "aten::_convolution_mode"))
      problem.fix += R"(; it converts only layers whose padding is a number, not "same")";
    if (context.has_dialect(inductor::dialect)) problem.fix = inductor::freezing;
    problem.saving_ns = saving_from_onednn_ns(context, rows);
  } else {
    problem.evidence.emplace_back(
        "oneDNN is no faster for one input this small, so the saving is per input of a batch");
    problem.fix = "run 16 or more inputs at once, as model(torch.stack(inputs))";
  }
  return problem;
}

}  // namespace

Advice advice() {
  return {.traits_of = traits_of_operator,
          .fixes = {.quantize_the_rest = "give {} a qconfig or replace it, so that no DeQuantStub is inside the model",
                    .fold_batch_norm = how_to_fold_batch_norm,
                    .keep_one_layout =
                        "drop the permute(...).contiguous() calls between layers, and keep one layout throughout",
                    .use_float32 = "model.float(), without autocast",
                    .capture_launches =
                        R"(torch.compile(model, mode="reduce-overhead") or torch.cuda.graph(...), or a larger batch)",
                    .avoid_device_waits = "keep values on the device: no .item(), .cpu(), torch.cuda.synchronize() or "
                                          "branch on a tensor until the end of the run",
                    .stop_leak = "find what keeps that memory, and free it; outside torch.inference_mode(), a kept "
                                 "output keeps all the tensors of its run",
                    .call_of_model = "model(*inputs)"},
          .faults = {.fallback_kernel = fallback_convolutions,
                     .graph_break = graph_breaks,
                     .recompilation = recompilations},
          // PyTorch's first run also looks up operators and creates oneDNN's primitives.
          .warms_up_slowly = true};
}

}  // namespace opscope::pytorch
