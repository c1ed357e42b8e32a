#include "common/graph/xla_operators.h"

#include "common/graph/kind_table.h"

namespace opscope::xla {
namespace {

// Besides opcodes, it has the library functions that a custom call may name, and "dot_general" and
// "conv_general_dilated", after which JAX names its operations.
const KindTable& hlo_table() {
  static const KindTable table = {
      {Kind::conv,
       "convolution conv_general_dilated __onednn$convolution __cudnn$convForward __cudnn$convBiasActivationForward "
       "__cudnn$convBackwardInput __cudnn$convBackwardFilter __cudnn$convForwardGraph"},
      {Kind::matmul,
       "dot dot_general ragged-dot scaled-dot __onednn$matmul __cublas$gemm __cublas$lt$matmul __cublas$lt$matmul$f8"},
      {Kind::attention, "__cudnn$fmhaSoftmax __cudnn$fmhaScaleBiasSoftmax"},
      {Kind::norm, "batch-norm-grad batch-norm-inference batch-norm-training __onednn$layernorm __cudnn$norm"},
      {Kind::softmax, "__onednn$softmax"},
      {Kind::elementwise,
       "abs acos acosh add and asin asinh atan2 atanh cbrt ceil clamp compare complex convert cosh cosine "
       "count-leading-zeros divide erf exponential exponential-minus-one floor imag is-finite log log-plus-one "
       "logistic "
       "map maximum minimum mulhi multiply negate not or popcnt power real reduce-precision remainder "
       "round-nearest-afz "
       "round-nearest-even rsqrt select shift-left shift-right-arithmetic shift-right-logical sign sine sinh sqrt "
       "stochastic-convert subtract tan tanh xor"},
      {Kind::pool, "reduce-window select-and-scatter"},
      {Kind::reduce, "reduce sort topk TopK"},
      {Kind::layout,
       "broadcast concatenate copy copy-done copy-start dynamic-slice dynamic-update-slice pad reverse slice "
       "transpose"},
      {Kind::gather, "gather scatter"},
      {Kind::shape,
       "bitcast bitcast-convert constant dynamic-reshape get-dimension-size get-tuple-element iota parameter reshape "
       "set-dimension-size tuple"},
      {Kind::control, "call conditional while"},
      {Kind::other,
       "add-dependency after-all all-gather all-gather-done all-gather-start all-reduce all-reduce-done "
       "all-reduce-start all-to-all collective-broadcast collective-permute collective-permute-done "
       "collective-permute-start domain infeed opt-barrier outfeed partition-id ragged-all-to-all recv recv-done "
       "reduce-scatter replica-id rng rng-bit-generator rng-get-and-update-state send send-done"},
  };
  return table;
}

std::string_view main_operation(std::string_view type) {
  if (type.ends_with(fusion_suffix)) type.remove_suffix(fusion_suffix.size());
  return type;
}

}  // namespace

Kind kind_of(std::string_view type) { return hlo_table().kind_of(main_operation(type)); }

bool multiplies_nothing(std::string_view type) { return hlo_table().multiplies_nothing(main_operation(type)); }

}  // namespace opscope::xla
