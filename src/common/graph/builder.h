// Builds the graphs of the built-in models. Images are [batch, height, width, channels].
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "common/graph/graph.h"

namespace opscope {

struct Range {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

struct Activation {
  Range clamp;
  float gain = 1;  // of the weights' variance, so that values keep their size from layer to layer
  bool hard_swish = false;
};

inline constexpr Activation linear;
inline constexpr Activation relu{{.low = 0}, 2};
inline constexpr Activation relu6{{0, 6}, 2};
inline constexpr Activation hard_swish{{}, 2.5F, true};

// How a value's integers stand for numbers.
enum class Scaling : uint8_t { plain, per_tensor, per_channel, dynamic };

// What a value's type and shape leave unsaid.
struct Recipe {
  Range range;  // a weight is drawn evenly from it, and an int8 value spans it
  Scaling scaling = Scaling::plain;
  float scale = 1;  // per channel, the mean of the scales
  int zero_point = 0;
  int channel_axis = 0;
};

struct BuiltinModel {
  Graph graph;
  std::vector<Recipe> recipes;  // one for each value
  bool force_fp16 = false;      // the runtime rewrites the FP32 graph
};

// Each method adds a layer and returns its output. Layers compute in their input's element type,
// so a network is quantized by putting quantize() at its start.
class GraphBuilder {
 public:
  int input(std::string name, Dims dims);

  // Padded as TensorFlow's SAME.
  int conv(const std::string& name, int x, int64_t channels, int64_t kernel, int64_t stride, Activation activation);
  int depthwise_conv(const std::string& name, int x, int64_t kernel, int64_t stride, Activation activation);
  int fully_connected(const std::string& name, int x, int64_t channels);  // no bias after quantize_dynamically()
  int matmul(const std::string& name, int x, int y, bool transpose_y);

  int global_average_pool(const std::string& name, int x);
  int spatial_mean(const std::string& name, int x);  // the same, without the two axes

  int unary(const std::string& type, const std::string& name, int x);
  int binary(const std::string& type, const std::string& name, int x, int y);  // y broadcasts
  int scale(const std::string& name, int x, float factor);
  int reshape(const std::string& name, int x, Dims dims);
  int transpose(const std::string& name, int x, const Dims& order);

  int quantize(const std::string& name, int x);
  int quantize_dynamically(const std::string& name, int x);
  int dequantize(const std::string& name, int x);

  // Moves the bias of the convolution that made `x`.
  void shift_bias(int x, float by);

  const Dims& dims(int x) const { return model_.graph.values[x].tensor.dims; }
  BuiltinModel finish(int output) &&;

 private:
  using Attributes = decltype(Layer::attributes);

  ElementType type_of(int x) const { return model_.graph.values[x].tensor.type; }
  int add_value(std::string name, Tensor tensor, Recipe recipe, bool constant);
  int add_layer(std::string type, const std::string& name, std::vector<int> inputs, Tensor output, Range range = {},
                Attributes attributes = {});
  std::vector<int> with_weights(const std::string& name, int x, Dims dims, int channel_axis, float gain,
                                Scaling scaling);
  int add_convolution(std::string type, const std::string& name, int x, const Dims& weights, int channel_axis,
                      int64_t stride, Activation activation);

  BuiltinModel model_;
};

}  // namespace opscope
