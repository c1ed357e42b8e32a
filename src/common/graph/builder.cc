#include "common/graph/builder.h"

#include <algorithm>
#include <cmath>

namespace opscope {
namespace {

// Weights that keep the activations' size from layer to layer, so that nothing dies away into
// denormals or sticks at a clamp. A rectifier halves the variance, which a gain of 2 restores.
Range weight_range(int64_t fan_in, Range activation) {
  const float gain = activation.low == 0 ? 2 : 1;
  const float bound = std::sqrt(3 * gain / static_cast<float>(fan_in));
  return {-bound, bound};
}

constexpr Range bias_range{-0.1F, 0.1F};

}  // namespace

int GraphBuilder::add_value(std::string name, Tensor tensor, Range range, bool constant) {
  model_.graph.values.push_back({{std::move(name), std::move(tensor), constant}});
  model_.ranges.push_back(range);
  return static_cast<int>(model_.graph.values.size()) - 1;
}

int GraphBuilder::add_layer(std::string type, const std::string& name, std::vector<int> inputs, Tensor output,
                            Range range, Attributes attributes) {
  const int value = add_value(name, std::move(output), range, false);
  model_.graph.values[value].producer = static_cast<int>(model_.graph.layers.size());
  model_.graph.layers.push_back({name, std::move(type), std::move(inputs), {value}, std::move(attributes)});
  return value;
}

int GraphBuilder::input(std::string name, Dims dims) {
  return model_.graph.inputs.emplace_back(
      add_value(std::move(name), {ElementType::fp32, std::move(dims)}, {-1, 1}, false));
}

int GraphBuilder::add_convolution(std::string type, const std::string& name, int x, Dims weights, int64_t channels,
                                  int64_t stride, Range activation) {
  const int64_t kernel = weights[1];
  const int64_t size = dims(x)[1];
  const int64_t out = (size + stride - 1) / stride;
  const int64_t padding = std::max<int64_t>((out - 1) * stride + kernel - size, 0);
  const int64_t before = padding / 2;
  const Range range = weight_range(product(weights).value_or(0) / channels, activation);
  const int filter = add_value(name + ".weight", {type_of(x), std::move(weights)}, range, true);
  const int bias = add_value(name + ".bias", {ElementType::fp32, {channels}}, bias_range, true);
  return add_layer(std::move(type), name, {x, filter, bias}, {type_of(x), {dims(x)[0], out, out, channels}}, activation,
                   {{"strides", {.ints = {stride, stride}}},
                    {"pads", {.ints = {before, before, padding - before, padding - before}}},
                    {"clamp", {.floats = {activation.low, activation.high}}}});
}

int GraphBuilder::conv(const std::string& name, int x, int64_t channels, int64_t kernel, int64_t stride,
                       Range activation) {
  return add_convolution("NhwcConv", name, x, {channels, kernel, kernel, dims(x)[3]}, channels, stride, activation);
}

int GraphBuilder::depthwise_conv(const std::string& name, int x, int64_t kernel, int64_t stride, Range activation) {
  return add_convolution("NhwcDepthwiseConv", name, x, {1, kernel, kernel, dims(x)[3]}, dims(x)[3], stride, activation);
}

int GraphBuilder::global_average_pool(const std::string& name, int x) {
  return add_layer("GlobalAveragePool", name, {x}, {type_of(x), {dims(x)[0], 1, 1, dims(x)[3]}}, model_.ranges[x]);
}

int GraphBuilder::unary(const std::string& type, const std::string& name, int x) {
  return add_layer(type, name, {x}, {type_of(x), dims(x)}, linear);
}

int GraphBuilder::binary(const std::string& type, const std::string& name, int x, int y) {
  return add_layer(type, name, {x, y}, {type_of(x), dims(x)}, linear);
}

int GraphBuilder::reshape(const std::string& name, int x, Dims dims) {
  return add_layer("Reshape", name, {x}, {type_of(x), std::move(dims)}, model_.ranges[x]);
}

BuiltinModel GraphBuilder::finish(int output) && {
  model_.graph.outputs = {output};
  return std::move(model_);
}

}  // namespace opscope
