// The factors that turn the time of some operators into an estimate of what a fix would save.
//
// Each is the share of that time which the fix is expected to remove. They are judgements, chosen to be low, and each
// has its reason beside it. `make bench ONLY=fixes` checks that each fix gains at least half of its estimate, and
// docs/findings.md has the results. Each group's heading gives the finding's id, and the time that its factors multiply
// if that is not obvious.
#pragma once

namespace opscope::savings {

// not-delegated: shares of the time of the operators outside the delegate.
inline constexpr double delegating = 0.4;              // The runtime's own kernels work, but are less tuned.
inline constexpr double delegating_plain_loops = 0.8;  // Scalar convolutions and products become vectorized ones.

// slow-quantized-conv, if dynamically quantized convolutions go back to float.
inline constexpr double depthwise_in_float = 0.7;    // Float is several times faster, and needs no conversions.
inline constexpr double dense_in_float = 0.8;        // It multiplies the time beyond a float kernel's estimated time.
inline constexpr double dense_loss_in_float = 0.4;   // The most a dense layer can lose, as int8 is faster with VNNI.
inline constexpr double dense_float_of_peak = 0.25;  // A low estimate of a float kernel's share of the peak.
// slow-quantized-conv, if the convolutions are quantized statically instead.
inline constexpr double static_conversions = 0.5;    // Conversions remain only around operators that stay in float.
inline constexpr double static_convolutions = 0.25;  // The arithmetic is the same, but outputs are no longer int32.
// slow-quantized-conv, if activations become unsigned.
inline constexpr double unsigned_activations = 0.6;  // A portable kernel is replaced by one written for x86.

// float-in-quantized.
inline constexpr double inner_conversions = 0.75;  // Conversions go, but their neighbours must then rescale outputs.
inline constexpr double products_in_int8 = 0.3;    // Without VNNI, int8 is only a little faster than float.

// unfolded-batchnorm.
inline constexpr double folded_batch_norm = 0.7;  // The batch norm goes, but the layer before it has to add a bias.

// low-optimization: shares of the time of the operators that full optimization would rewrite.
inline constexpr double fused_conversions = 0.5;  // Conversions at the edges of the quantized parts remain.
inline constexpr double fused_quantized = 0.25;  // The layers move from float to int8, which gains little without VNNI.
inline constexpr double blocked_depthwise = 0.6;   // The blocked layout lets the kernel vectorize across channels.
inline constexpr double blocked_dense = 0.1;       // Dense convolutions already run as efficient matrix products.
inline constexpr double channels_last_int8 = 0.2;  // Only the transposes inside each convolution disappear.
inline constexpr double fused_activations = 0.7;   // The pass over memory disappears, but the arithmetic remains.
inline constexpr double fused_formulas = 0.2;      // The arithmetic remains, and unrelated operators are counted too.
inline constexpr double fused_biases = 0.3;        // The fused matrix product still has to write the bias.
inline constexpr double removed_identities = 0.7;  // Identities go, but part of their time is profiling overhead.

// fallback-kernel: shares of the time of convolutions that run as a generic matrix product.
inline constexpr double tuned_convolution_max = 0.25;  // The generic product is vectorized too, so the gain is modest.
inline constexpr double tuned_convolution_min = 0.06;  // Near the peak, only the copying of the input is saved.
// Between that minimum and maximum, the gain is this number minus the generic product's share of the peak.
inline constexpr double tuned_convolution_of_peak = 0.45;
inline constexpr double assumed_of_peak = 0.3;          // The share of the peak to assume if the trace has no peaks.
inline constexpr double tuned_convolution_limit = 0.4;  // The gain at best, from which the set-up below is subtracted.
inline constexpr double tuned_convolution_setup_ns = 20e3;  // What each call of the tuned library costs.
// fallback-kernel: the share of the time of a library's reference kernels.
inline constexpr double tuned_over_reference = 0.6;  // Reference kernels are plain loops, written to check results.

// layout-churn.
inline constexpr double removed_transposes = 0.7;  // Some operators are slower in the one layout that remains.
inline constexpr double removed_reorders = 0.4;    // Inputs, outputs and unsupported operators still need reorders.
inline constexpr double packed_filters = 0.8;  // Filters are copied only once, but the same kernels do other work too.

// far-from-peak.
inline constexpr double faster_kernel = 0.5;  // Twice as fast is still under a quarter of the peak.

// scalar-code.
inline constexpr double vector_code = 0.5;  // Vectors are 4 to 16 times as wide, but more operators are needed.

// python-bound: the share of Python's time between operators.
inline constexpr double without_python = 0.5;  // Part of that time is the probes' own, which an ordinary run lacks.

// fresh-pages.
inline constexpr double page_fault_ns = 600;  // To fault in, zero and unmap a page on a fast core. Most take longer.

// grown-arena: the share of what only the rare input used.
inline constexpr double shrunk_arena = 0.7;  // An arena gives back only those of its regions that are wholly free.

// thread-imbalance: the share of the time that threads wait for the longest task.
inline constexpr double even_split = 0.6;  // No real split is perfectly even.

// too-many-threads: shares of the time beyond what fewer threads would need.
inline constexpr double one_thread = 0.6;         // Part of the time to hand out tasks is profiling overhead.
inline constexpr double a_thread_per_core = 0.6;  // The baseline has every operator at its fastest, which no run has.
inline constexpr double a_thread_per_free_core = 0.5;  // Lower still, as the number of free cores is only estimated.

// spinning. The larger of the two estimates is used.
inline constexpr double sleeping_of_wasted_cpu = 0.35;  // Only some spinning keeps a working thread off its core.
inline constexpr double sleeping_of_lost_time = 0.15;   // The rest is lost to the shortage of cores itself.
inline constexpr double wake_up_ns = 30e3;              // The cost of waking sleeping threads for each OpenMP region.

// cpu-fallback: the share of the nodes' time on the CPU, and of the device's time in the copies around them.
inline constexpr double back_on_device = 0.7;  // The nodes that replace them still need launches and kernels.

// device-sync: the share of the device's idle time after the waits.
inline constexpr double removed_waits = 0.7;  // The host may still fall behind the device.

// launch-bound: the share of the gaps between kernels.
inline constexpr double fewer_launches = 0.5;  // The profiler slows each launch, so the real gaps are shorter.

}  // namespace opscope::savings
