// Builds the graphs of the built-in models. Images are [batch, height, width, channels].
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "common/graph/graph.h"

namespace opscope {

// The range of a value. An input or a weight is drawn evenly from it; a value in 8 bits spans it.
struct Range {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

inline constexpr Range linear;
inline constexpr Range relu{.low = 0};
inline constexpr Range relu6{0, 6};

struct BuiltinModel {
  Graph graph;
  std::vector<Range> ranges;  // one for each value
};

// Each method adds one layer and returns its output. Layers compute in their input's element type.
class GraphBuilder {
 public:
  int input(std::string name, Dims dims);

  // Padded as TensorFlow's SAME, and clamped to `activation`.
  int conv(const std::string& name, int x, int64_t channels, int64_t kernel, int64_t stride, Range activation);
  int depthwise_conv(const std::string& name, int x, int64_t kernel, int64_t stride, Range activation);
  int global_average_pool(const std::string& name, int x);

  int unary(const std::string& type, const std::string& name, int x);
  int binary(const std::string& type, const std::string& name, int x, int y);  // y broadcasts
  int reshape(const std::string& name, int x, Dims dims);

  const Dims& dims(int x) const { return model_.graph.values[x].tensor.dims; }
  BuiltinModel finish(int output) &&;

 private:
  using Attributes = decltype(Layer::attributes);

  ElementType type_of(int x) const { return model_.graph.values[x].tensor.type; }
  int add_value(std::string name, Tensor tensor, Range range, bool constant);
  int add_layer(std::string type, const std::string& name, std::vector<int> inputs, Tensor output, Range range,
                Attributes attributes = {});
  int add_convolution(std::string type, const std::string& name, int x, Dims weights, int64_t channels, int64_t stride,
                      Range activation);

  BuiltinModel model_;
};

}  // namespace opscope
