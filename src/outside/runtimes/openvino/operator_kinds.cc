#include "outside/runtimes/openvino/operator_kinds.h"

#include "common/graph/kind_table.h"

namespace opscope::openvino {
namespace {

// Subgraph is not listed. It is code that OpenVINO generated for several layers, which may or may not multiply.
const KindTable& kinds() {
  static const KindTable table = {
      {Kind::conv,
       "BinaryConvolution Convolution ConvolutionBackpropData Deconvolution DeformableConvolution GroupConvolution "
       "GroupConvolutionBackpropData"},
      {Kind::matmul, "Einsum FullyConnected GatherMatmul Interaction LLMMLP LoRA MatMul QKVProjection"},
      {Kind::attention, "MHA PagedAttention ScaledDotProductAttention"},
      {Kind::recurrent, "GRUCell GRUSequence LSTMCell LSTMSequence RNNCell RNNSeq RNNSequence"},
      {Kind::norm, "BatchNormInference GRN GroupNormalization LRN Lrn MVN NormalizeL2 RMS"},
      {Kind::softmax, "LogSoftmax SoftMax Softmax"},
      {Kind::elementwise,
       "Abs Acos Acosh Add Asin Asinh Atan Atanh BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Ceiling Clamp Convert "
       "ConvertLike Cos Cosh Divide Eltwise Elu Equal Erf Exp Floor FloorMod Gelu Greater GreaterEqual HSigmoid HSwish "
       "HardSigmoid IsFinite IsInf IsNaN Less LessEqual Log LogicalAnd LogicalNot LogicalOr LogicalXor Math Maximum "
       "Minimum Mish Mod Multiply Negative NotEqual PReLU Power ReLU RoPE Round Select Selu Sigmoid Sign Sin Sinh "
       "SoftPlus SoftSign Sqrt SquaredDifference Subtract Swish Tan Tanh"},
      {Kind::pool,
       "AdaptiveAvgPool AdaptiveMaxPool AdaptivePooling AvgPool MaxPool PSROIPooling Pooling ROIAlign ROIPooling"},
      {Kind::reduce,
       "CumSum Reduce ReduceL1 ReduceL2 ReduceLogicalAnd ReduceLogicalOr ReduceMax ReduceMean ReduceMin ReduceProd "
       "ReduceSum TopK"},
      {Kind::layout,
       "BatchToSpace Broadcast Col2Im Concat Concatenation DepthToSpace Identity Pad Reorder Reshape ReverseSequence "
       "Roll ShuffleChannels Slice SpaceToBatch SpaceToDepth Split Squeeze StridedSlice Tile Transpose Unsqueeze "
       "VariadicSplit"},
      {Kind::gather,
       "EmbeddingBagOffsets EmbeddingBagOffsetsSum EmbeddingBagPacked EmbeddingBagPackedSum EmbeddingSegmentsSum "
       "Gather GatherElements GatherND GatherTree NonZero OneHot ScatterElementsUpdate ScatterNDUpdate ScatterUpdate"},
      {Kind::resize, "GridSample Interpolate"},
      {Kind::quantize, "FakeConvert FakeQuantize"},
      {Kind::shape, "Const Eye Range ShapeOf"},
      {Kind::control, "If Loop TensorIterator"},
      {Kind::other,
       "Assign Bucketize CTCGreedyDecoder CTCGreedyDecoderSeqLen CausalMaskPreprocess ColorConvert DetectionOutput "
       "Input MatrixNms MemoryInput MemoryOutput MulticlassNms Multinomial NonMaxSuppression Output Parameter "
       "PriorBox PriorBoxClustered Proposal RandomUniform ReadValue RegionYolo ReorgYolo Result SearchSorted Unique"}};
  return table;
}

}  // namespace

Kind kind_of(std::string_view type) { return kinds().kind_of(type); }

// The nodes in the body of an If or a Loop are not seen, so what it multiplies is unknown.
bool multiplies_nothing(std::string_view type) {
  return kinds().multiplies_nothing(type) && kind_of(type) != Kind::control;
}

}  // namespace opscope::openvino
