#include "common/graph/kinds.h"

#include <array>
#include <unordered_map>
#include <utility>

#include "common/base/text.h"
#include "common/graph/torch_operators.h"

namespace opscope {
namespace {

constexpr auto types_by_kind = std::to_array<std::pair<Kind, std::string_view>>({
    {Kind::conv,
     "Conv ConvInteger ConvTranspose ConvTransposeWithDynamicPads DeformConv FusedConv NhwcConv NhwcFusedConv "
     "QLinearConv QLinearConvTranspose"},
    {Kind::depthwise_conv, "NhwcDepthwiseConv"},
    {Kind::matmul,
     "DynamicQuantizeMatMul Einsum FusedGemm FusedMatMul FusedMatMulActivation Gemm GemmFastGelu MatMul MatMulBnb4 "
     "MatMulInteger MatMulInteger16 MatMulIntegerToFloat MatMulNBits QGemm QLinearMatMul TransposeMatMul "
     "FullyConnected LinearClassifier LinearRegressor MoE QMoE"},
    {Kind::attention,
     "Attention GroupQueryAttention MultiHeadAttention QAttention DecoderAttention DecoderMaskedMultiHeadAttention "
     "DecoderMaskedSelfAttention LongformerAttention PackedAttention PackedMultiHeadAttention PagedAttention "
     "SparseAttention"},
    {Kind::recurrent, "DynamicQuantizeLSTM GRU LSTM RNN"},
    {Kind::norm,
     "BatchNormalization EmbedLayerNormalization GroupNorm GroupNormalization InstanceNormalization LRN "
     "LayerNormalization LpNormalization MeanVarianceNormalization QEmbedLayerNormalization RMSNormalization "
     "SimplifiedLayerNormalization SkipGroupNorm SkipLayerNormalization SkipSimplifiedLayerNormalization"},
    {Kind::softmax, "BiasSoftmax Hardmax LogSoftmax QLinearSoftmax Softmax"},
    {Kind::elementwise,
     "Abs Acos Acosh Add And Asin Asinh Atan Atanh BiasAdd BiasGelu BiasSplitGelu BitShift BitwiseAnd BitwiseNot "
     "BitwiseOr BitwiseXor Cast CastLike Ceil Celu Clip Cos Cosh Div Dropout Elu Equal Erf Exp FastGelu Floor Gelu "
     "Greater GreaterOrEqual HardSigmoid HardSwish IsInf IsNaN LeakyRelu Less LessOrEqual Log Max Mean Min Mish Mod "
     "Mul Neg Not Or PRelu Pow QLinearAdd QLinearLeakyRelu QLinearMul QLinearSigmoid QLinearWhere QuickGelu "
     "Reciprocal Relu RotaryEmbedding Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Sub Sum Swish "
     "Tan Tanh ThresholdedRelu Trilu Where Xor"},
    {Kind::pool,
     "AveragePool GlobalAveragePool GlobalLpPool GlobalMaxPool LpPool MaxPool MaxRoiPool MaxUnpool NhwcMaxPool "
     "QLinearAveragePool QLinearGlobalAveragePool RoiAlign"},
    {Kind::reduce,
     "ArgMax ArgMin CumSum QLinearReduceMean ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean "
     "ReduceMin ReduceProd ReduceSum ReduceSumSquare TopK"},
    {Kind::layout,
     "Col2Im Concat DepthToSpace Expand Flatten Identity MemcpyFromHost MemcpyToHost Pad QLinearConcat ReorderInput "
     "ReorderOutput Reshape ReverseSequence Slice SpaceToDepth Split Squeeze Tile Transpose Unsqueeze"},
    {Kind::gather,
     "Compress Gather GatherBlockQuantized GatherElements GatherND NonZero OneHot Scatter ScatterElements ScatterND "
     "TensorScatter"},
    {Kind::resize, "GridSample Resize Upsample"},
    {Kind::quantize, "DequantizeLinear DynamicQuantizeLinear QuantizeLinear"},
    {Kind::shape, "Constant ConstantOfShape EyeLike Range Shape Size"},
    {Kind::control, "BeamSearch GreedySearch If Loop Sampling Scan SequenceMap WhisperBeamSearch XnnpackBackend"},
    // oneDNN's and BLAS's
    {Kind::conv, "convolution deconvolution"},
    {Kind::matmul, "inner_product matmul sgemm dgemm sgemv dgemv ssyrk dsyrk"},
    {Kind::recurrent, "rnn"},
    {Kind::norm, "batch_normalization group_normalization layer_normalization lrn"},
    {Kind::softmax, "softmax"},
    {Kind::elementwise, "binary eltwise prelu sum"},
    {Kind::pool, "pooling"},
    {Kind::reduce, "reduction"},
    {Kind::layout, "concat reorder shuffle"},
    {Kind::resize, "resampling"},
});

// XNNPACK's names go on with a layout and types: "Convolution (NHWC, F32) DWConv". The first that matches counts.
constexpr auto xnnpack_words = std::to_array<std::pair<std::string_view, Kind>>({
    {"DWConv", Kind::depthwise_conv},
    {"onvolution", Kind::conv},
    {"Fully Connected", Kind::matmul},
    {"Matrix Multiply", Kind::matmul},
    {"Attention", Kind::attention},
    {"Pooling", Kind::pool},
    {"Softmax", Kind::softmax},
    {"Convert", Kind::quantize},
    {"Elementwise", Kind::elementwise},
    {"Mean", Kind::reduce},
    {"Clamp", Kind::elementwise},
    {"Pack LH", Kind::layout},
    {"Sum", Kind::reduce},
    {"Reduce", Kind::reduce},
    {"Transpose", Kind::layout},
    {"Copy", Kind::layout},
    {"Pad", Kind::layout},
    {"Slice", Kind::layout},
    {"Resize", Kind::resize},
});

}  // namespace

Kind kind_of_type(std::string_view type) {
  static const auto kinds = [] {
    std::unordered_map<std::string_view, Kind> table;
    for (const auto& [kind, types] : types_by_kind) {
      for (const std::string_view name : split(types, ' ')) table.emplace(name, kind);
    }
    return table;
  }();
  if (const auto found = kinds.find(type); found != kinds.end()) return found->second;
  if (!contains(type, " (")) return torch::kind_of(type);
  for (const auto& [word, kind] : xnnpack_words) {
    if (contains(type, word)) return kind;
  }
  return Kind::other;
}

size_t weights_position(std::string_view type) {
  return one_of(type, {"QLinearConv", "QLinearConvTranspose", "QLinearMatMul", "QGemm"}) ? 3 : 1;
}

Kind kind_of_layer(const Layer& layer, std::span<const Tensor> inputs) {
  const Kind kind = kind_of_type(layer.type);
  const int64_t groups = layer.integer("group", 1);
  const size_t position = weights_position(layer.type);
  if (kind != Kind::conv || groups == 1 || position >= inputs.size() || inputs[position].dims.size() < 3) return kind;
  const Dims& weights = inputs[position].dims;
  const bool one_channel_a_group = contains(layer.type, "Transpose")
                                       ? weights[0] == groups
                                       : (layer.type == "NhwcConv" ? weights.back() : weights[1]) == 1;
  return one_channel_a_group ? Kind::depthwise_conv : kind;
}

}  // namespace opscope
