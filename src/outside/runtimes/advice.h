// The part of a runtime's descriptor that findings use: the traits of its operators, its wording of each fix, and
// detectors for faults specific to it. Every member has a default, so a runtime with no Advice still gets findings,
// with generic wording.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace opscope {

struct Row;

namespace findings {
class FindingContext;
struct Problem;
}  // namespace findings

// The conversion that an operator of Kind::quantize performs. For `unknown`, findings infer it from the tensor types.
enum class Conversion : uint8_t {
  unknown,
  quantize,            // from float to integers, with a scale that is fixed in the model
  quantize_each_call,  // the same, with a scale that each call computes (dynamic quantization)
  dequantize,
};

// What findings need to know about an operator type, beyond its kind.
struct OperatorTraits {
  Conversion conversion = Conversion::unknown;
  // True if the operator's type name implies int8 arithmetic. Some profiles list no tensors to infer that from.
  bool computes_in_int8 = false;
  bool is_batch_norm = false;
  bool is_backward = false;     // It computes gradients, so the model is being trained.
  bool changes_layout = false;  // It rearranges a tensor in memory, as a transpose does.
  // It rearranges a tensor by calling a copy operator, so the time appears in that copy.
  bool changes_layout_by_copy = false;
  bool copies_to_or_from_device = false;
  bool reads_device_value = false;  // It makes the host wait for a value that the device computes.
};

// The wording of one fix. It is either text, where {} stands for the types of the operators that the fix is about, or a
// function that writes the text from the profile and those operators. Text is a format string, so double any other
// brace.
using Wording =
    std::variant<std::string_view, std::string (*)(const findings::FindingContext&, const std::vector<const Row*>&)>;

// The fixes whose wording depends on the runtime. The fix that sets the number of threads is in TuningSupport.
struct Fixes {
  // The fix for `float-in-quantized`. {} stands for the operators that still run in float.
  Wording quantize_the_rest = "quantize {} too, or replace it by an operator with an integer kernel";
  // The fix for `unfolded-batchnorm`.
  Wording fold_batch_norm = "fold its scale and shift into that layer's weights and bias";
  // The fix for `layout-churn`. {} stands for the operators that need the layout change.
  Wording keep_one_layout = "export the model in one layout, without the transposes between its layers";
  // The fix for `far-from-peak` and `fallback-kernel` when the element type has no fast kernel. If it is empty, each
  // finding uses its own default wording.
  Wording use_float32;
  // The fix for `launch-bound`.
  Wording capture_launches = "capture the launches in a graph, with cudaStreamBeginCapture, or use a larger batch";
  // The fix for `device-sync`. If it is empty, the fix is given in terms of the device's own API.
  Wording avoid_device_waits;
  // The fix for `leak`.
  Wording stop_leak = "find what keeps that memory, and free it; if it is a cache, limit its size";
  // The fix for `grown-arena`.
  Wording shrink_arena = "shrink the arena after a large input, or limit the size of inputs";
  // The code that runs the model. The fix for `slow-first-run` quotes it in "call ... once at start-up".
  std::string_view call_of_model = "the model";
};

// Advice for a runtime that hands parts of a model to a delegate, which is a faster library.
struct Delegation {
  std::string_view dialect;  // The dialect of the operators that the runtime runs itself.
  // How to turn the delegate on. A function may return empty text if the delegate was on and took no operator.
  Wording enable_delegate = "turn its delegate on";
  // What to do about the operators that the delegate left out.
  Wording replace_operators = "replace {} by operators that the delegate supports";
  // False if the runtime's own convolutions and matrix products are plain loops.
  bool has_vectorized_kernels = true;
  // Whether the runtime's own kernel for `type` is as fast as a delegate's. The pointer may be null.
  bool (*is_fast_without_delegate)(std::string_view type) = nullptr;
};

using Detector = std::optional<findings::Problem> (*)(const findings::FindingContext&);

// The detectors of faults that only this runtime has. Each is named after its finding, and may be null.
struct Faults {
  // These three are called if this runtime ran the model.
  Detector cpu_fallback = nullptr;
  Detector slow_quantized_conv = nullptr;
  Detector low_optimization = nullptr;
  // The rest are called if the trace has any operator or kernel in one of this runtime's dialects, so they also work
  // for a library inside another runtime. If several detectors report one finding, the largest saving is shown.
  Detector fallback_kernel = nullptr;
  Detector layout_churn = nullptr;
  Detector graph_break = nullptr;
  Detector recompilation = nullptr;
};

struct Advice {
  // Returns the traits of an operator type in one of this runtime's dialects, even if another runtime ran the operator.
  // The pointer may be null.
  OperatorTraits (*traits_of)(std::string_view type) = nullptr;
  Fixes fixes;
  Faults faults;
  std::optional<Delegation> delegation;

  // For a runtime whose own threads spin by default: the value of TuningSupport::thread_waiting that makes them sleep.
  std::string_view value_that_stops_spinning;
  // Set it if sleeping threads would make the runtime slower, so that `spinning` is never reported.
  bool needs_spinning = false;
  // Set it if a healthy first run takes tens of milliseconds more than later ones, as it does in a Python framework.
  bool warms_up_slowly = false;
  // True if the runtime's users cannot change their models' shapes. `far-from-peak` is then never reported.
  bool has_fixed_models = false;
  // Whether a depthwise convolution's channel count keeps it off the fast kernel. If it is null, `far-from-peak` leaves
  // depthwise convolutions out, because they are usually limited by memory.
  bool (*misses_fast_depthwise_kernel)(const Row& row) = nullptr;
};

}  // namespace opscope
