#include "common/graph/mobilenets.h"

#include <fmt/format.h>

#include <array>

namespace opscope {
namespace {

constexpr int64_t classes = 1001;

// Sandler et al., "MobileNetV2", table 2.
struct Stage {
  int64_t expansion, channels, repeats, stride;
};
constexpr auto v2_stages = std::to_array<Stage>(
    {{1, 16, 1, 1}, {6, 24, 2, 2}, {6, 32, 3, 2}, {6, 64, 4, 2}, {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}});

}  // namespace

BuiltinModel mobilenet_v2() {
  GraphBuilder net;
  int x = net.conv("stem", net.input("image", {1, 224, 224, 3}), 32, 3, 2, relu6);
  int index = 0;
  for (const Stage& stage : v2_stages) {
    for (int repeat = 0; repeat < stage.repeats; ++repeat) {
      const std::string name = fmt::format("block{}", ++index);
      int y = stage.expansion == 1 ? x : net.conv(name + ".expand", x, net.dims(x)[3] * stage.expansion, 1, 1, relu6);
      y = net.depthwise_conv(name + ".depthwise", y, 3, repeat == 0 ? stage.stride : 1, relu6);
      y = net.conv(name + ".project", y, stage.channels, 1, 1, linear);
      x = net.dims(y) == net.dims(x) ? net.binary("Add", name + ".add", y, x) : y;
    }
  }
  x = net.global_average_pool("pool", net.conv("head", x, 1280, 1, 1, relu6));
  x = net.reshape("flatten", net.conv("classifier", x, classes, 1, 1, linear), {1, classes});
  x = net.unary("Softmax", "softmax", x);
  return std::move(net).finish(x);
}

}  // namespace opscope
