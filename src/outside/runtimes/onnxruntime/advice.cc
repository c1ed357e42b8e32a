// What findings need to know about ONNX's operators, and ONNX Runtime's wording of the fixes.

#include <fmt/format.h>

#include "outside/runtimes/onnxruntime/faults.h"
#include "outside/runtimes/onnxruntime/parts.h"

namespace opscope::onnxruntime {
namespace {

OperatorTraits traits_of_operator(std::string_view type) {
  if (type == "QuantizeLinear") return {.conversion = Conversion::quantize};
  if (type == "DynamicQuantizeLinear") return {.conversion = Conversion::quantize_each_call};
  if (type == "DequantizeLinear") return {.conversion = Conversion::dequantize};
  return {.is_batch_norm = type == "BatchNormalization",
          .changes_layout = type == "Transpose" || is_reorder(type),
          .copies_to_or_from_device = type.starts_with("Memcpy")};
}

std::string how_to_quantize_the_rest(const FindingContext& context, const Rows& in_float) {
  // The advice below is about the kernels that the CPU provider has.
  if (!context.runs_on_cpu()) return context.write(Fixes().quantize_the_rest, in_float);
  const Rows without_int8_kernel = only(in_float, [](const Row& row) {
    return !has_macs(row.kind) && row.kind != Kind::pool &&
           !one_of(row.type, {"Relu", "Clip", "Add", "Concat", "Sigmoid", "Softmax"});
  });
  if (2 * context.ns(without_int8_kernel) <= context.ns(in_float))
    return fmt::format("{}, with none of them in nodes_to_exclude", quantize_to_uint8);
  return fmt::format("replace {} by operators with integer kernels, such as Relu, or use {}",
                     findings::types_of(without_int8_kernel), quantize_only_products);
}

// ONNX Runtime folds every batch norm that it can unless optimization is disabled. Any that remain in an optimized
// model must be folded before the export.
std::string how_to_fold_batch_norms(const FindingContext& context, const Rows& /*batch_norms*/) {
  const bool was_optimized = context.trace.measurement && optimization_level_of(context) != OptimizationLevel::disabled;
  return was_optimized ? "model = torch.fx.experimental.optimization.fuse(model.eval()) before the export"
                       : how_to_optimize_fully(context);
}

// Transposes come from the model. Reorders are inserted around the operators that lack a kernel for the blocked layout.
std::string how_to_keep_one_layout(const FindingContext& context, const Rows& consumers) {
  const double reorders_ns = context.ns(context.where([](const Row& row) { return is_reorder(row.type); }));
  std::string fix = "export the model in one layout, without the transposes between its layers";
  if (reorders_ns > context.ns(context.where(has_type("Transpose"))) && !consumers.empty()) {
    fix = fmt::format("replace {} between the convolutions by operators that keep the blocked layout, such as Relu",
                      findings::types_of(consumers));
  }
  if (optimization_level_of(context) != OptimizationLevel::disabled) return fix;
  return fmt::format("{}, which cancels pairs of them; or {}", how_to_optimize_fully(context), fix);
}

// ONNX Runtime refuses to capture a graph that copies to or from the CPU.
std::string how_to_capture_launches(const FindingContext& context, const Rows& /*rows*/) {
  if (context.has([&](const Row& row) { return context.traits(row).copies_to_or_from_device; }))
    return R"(a larger batch, or the CUDA provider's option "enable_cuda_graph": "1" once no Memcpy node is left)";
  return fmt::format(R"(the CUDA provider's option "enable_cuda_graph": "1" with I/O binding{}, or a larger batch)",
                     context.to_try("--set provider.enable_cuda_graph=1"));
}

// The fast depthwise kernel needs a multiple of four channels. Smaller counts are not reported, because they are
// usually an image's colour channels, which the user cannot change.
bool has_awkward_channel_count(const Row& row) {
  const Dims dims = input_dims(row);
  return input_type(row) == ElementType::fp32 && dims.size() == 4 && dims[1] > 4 && dims[1] % 4 != 0;
}

}  // namespace

Advice advice() {
  return {.traits_of = traits_of_operator,
          .fixes = {.quantize_the_rest = how_to_quantize_the_rest,
                    .fold_batch_norm = how_to_fold_batch_norms,
                    .keep_one_layout = how_to_keep_one_layout,
                    .capture_launches = how_to_capture_launches,
                    .avoid_device_waits = "session.io_binding(), and replace the nodes that fall back to the CPU",
                    .shrink_arena =
                        "give the runs of large inputs a RunOptions with add_run_config_entry("
                        "\"memory.enable_memory_arena_shrinkage\", \"cpu:0\"), or set enable_cpu_mem_arena = False",
                    .call_of_model = "session.run(None, inputs)"},
          .faults = {.cpu_fallback = cpu_fallback,
                     .slow_quantized_conv = slow_quantized_conv,
                     .low_optimization = low_optimization},
          .value_that_stops_spinning = "0",
          .misses_fast_depthwise_kernel = has_awkward_channel_count};
}

}  // namespace opscope::onnxruntime
