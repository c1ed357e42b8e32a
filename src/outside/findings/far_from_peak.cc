// Finding: convolutions and matrix products that run far below the machine's peak speed.

#include <fmt/format.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "outside/findings/crowding.h"
#include "outside/findings/detectors.h"
#include "outside/findings/savings.h"
#include "outside/machine/machine.h"

namespace opscope::findings {
namespace {

constexpr double slow_share_of_peak = 0.12;
constexpr double min_call_ns = 50e3;       // A shorter call is mostly set-up.
constexpr int64_t vector_channels = 16;    // Fast kernels work on up to this many channels at once.
constexpr int64_t min_uses_of_input = 16;  // the MACs per input element below which memory is the limit
// If a CPU quota stops the threads for more of the time than this, even a long layer's fastest call may hold a stall.
constexpr double most_throttled_share = 0.1;

// The peak that a layer is compared with.
struct ReferencePeak {
  ElementType type;
  double macs_per_ns;  // 0 if it was not measured
};

// Layers are compared with one core's peak in fp32, so that a kernel is not blamed for poor scaling across threads, or
// for a narrow type that is no faster than fp32. An int8 layer is compared with the int8 peak if that is lower. Layers
// of other types keep the fp32 peak, because their fix is to change to fp32.
ReferencePeak reference_peak_of(const Row& row, const Peaks& peaks) {
  const auto peak_in = [&](ElementType type) {
    return ReferencePeak{type, peaks.macs_per_second(type, 1) / second_ns};
  };
  const ReferencePeak fp32 = peak_in(ElementType::fp32);
  const ReferencePeak int8 = peak_in(ElementType::int8);
  const bool is_quantized = is_8_bit(row.precision) || is_8_bit(input_type(row));
  return is_quantized && int8.macs_per_ns < fp32.macs_per_ns ? int8 : fp32;
}

// The least time that the layer could take, limited by its arithmetic or by memory, divided by the time that it takes.
std::optional<double> share_of_peak(const FindingContext& context, const Row& row, const Peaks& peaks) {
  const double peak = reference_peak_of(row, peaks).macs_per_ns;
  const double time_ns = context.fastest_ns(row).value_or(context.ns(row));
  if (!row.macs || peak <= 0 || time_ns < min_call_ns * static_cast<double>(row.calls) / context.runs)
    return std::nullopt;
  return std::max(static_cast<double>(*row.macs) / context.runs / peak, row.bound.memory_ns / context.runs) / time_ns;
}

// A layer that uses each input element only a few times is limited by memory, whichever kernel it runs on.
bool reuses_its_inputs(const Row& row) {
  const int64_t macs_per_call = row.macs.value_or(0) / row.calls;
  const auto is_reused = [&](const NamedTensor& input) {
    return product(input.tensor.dims).value_or(0) <= macs_per_call / min_uses_of_input;
  };
  return row.macs > 0 && std::ranges::all_of(row.inputs, is_reused);
}

// Whether a convolution's input or output has fewer channels than a vector holds.
bool has_few_channels(const Row& row, const Dims& activations) {
  if (activations.size() < 3) return false;
  const auto weights = std::find_if(row.inputs.begin() + 1, row.inputs.end(), [&](const NamedTensor& input) {
    return input.tensor.dims.size() == activations.size();
  });
  // Channels are on the second axis or the last. A channel count, unlike a height or a width, also appears among the
  // dimensions of the weights.
  const auto is_few_channels = [&](int64_t size) {
    return size < vector_channels &&
           (weights == row.inputs.end() || std::ranges::count(weights->tensor.dims, size) > 0);
  };
  return is_few_channels(activations[1]) || is_few_channels(activations.back());
}

// Kernels pad a short axis to the width of a vector. A layer with a short axis, such as the first layer of an image or
// audio model, is thus far from the peak on any kernel. Widening it would only turn the padding into real work.
bool is_too_narrow_for_vectors(const Row& row) {
  const Dims input = input_dims(row);
  if (input.empty()) return false;
  if (row.kind == Kind::matmul) return input.back() < vector_channels;
  return has_few_channels(row, input) || (!row.outputs.empty() && has_few_channels(row, row.outputs[0].tensor.dims));
}

// Whether a change to the model could be expected to bring the layer nearer to the peak.
bool could_be_faster(const FindingContext& context, const Row& row) {
  // If its threads together did less than one thread's work, they waited for a core and the kernel is not to blame.
  if (row.parallel.efficiency().value_or(1) * std::max(row.parallel.threads, 1U) < 0.8) return false;
  if (row.kind != Kind::depthwise_conv) return reuses_its_inputs(row) && !is_too_narrow_for_vectors(row);
  const auto misses_fast_kernel = context.runtime.advice.misses_fast_depthwise_kernel;
  return misses_fast_kernel != nullptr && misses_fast_kernel(row);
}

std::string how_to_speed_up(const FindingContext& context, const Row& row) {
  const ElementType type = input_type(row);
  if (type != ElementType::fp32 && !is_8_bit(type) && type != ElementType::unknown) {
    std::string fix = context.write(context.runtime.advice.fixes.use_float32);
    if (fix.empty()) fix = "export the model in float32";
    return fmt::format("{}; the runtime has no fast kernel for {} here", fix, name_of(type));
  }
  if (row.kind == Kind::depthwise_conv) return "give it a multiple of 16 channels";
  return is_conv(row.kind) ? "make it a plain or a depthwise convolution, with a multiple of 16 channels"
                           : "write it as one plain matrix product, with sizes that are multiples of 16";
}

}  // namespace

std::optional<Problem> far_from_peak(const FindingContext& context) {
  const Trace& trace = context.trace;
  if (!trace.measurement || !trace.machine || !trace.machine->peaks || !context.runs_on_cpu() ||
      trace.measurement->threads > usable_core_count(*trace.machine) || context.runtime.advice.has_fixed_models)
    return std::nullopt;
  if (throttled_share(trace) > most_throttled_share) return std::nullopt;
  const Peaks& peaks = *trace.machine->peaks;
  const Rows rows = context.where([&](const Row& row) {
    return (is_conv(row.kind) || row.kind == Kind::matmul) &&
           share_of_peak(context, row, peaks).value_or(1) < slow_share_of_peak && could_be_faster(context, row);
  });
  if (rows.empty()) return std::nullopt;
  Problem problem{.message = fmt::format("{} {} under {} of the machine's peak", plural(std::ssize(rows), "layer"),
                                         rows.size() == 1 ? "reaches" : "reach", format_share(slow_share_of_peak)),
                  .fix = how_to_speed_up(context, *rows[0]),
                  .saving_ns = savings::faster_kernel * context.ns(rows),
                  .rows = rows};
  for (const Row* row : std::span(rows).first(std::min(rows.size(), max_evidence_lines))) {
    problem.evidence.push_back(fmt::format("{} reaches {} of one core's peak in {}: {}", row->label(),
                                           format_share(share_of_peak(context, *row, peaks).value_or(0)),
                                           name_of(reference_peak_of(*row, peaks).type),
                                           context.time_of(context.ns(*row))));
  }
  return problem;
}

}  // namespace opscope::findings
