// What a runtime's probe tells the probe of a library that it hands work to.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "common/tracefile/records.h"

namespace opscope::delegation {

// While a delegate is being built. It gives the shapes of its convolutions and products, in order.
using ListLayers = std::function<std::vector<Shapes>()>;
[[gnu::tls_model("initial-exec")]] inline constinit thread_local const ListLayers* building = nullptr;

struct Call {
  uint32_t site;
  uint32_t model;
  bool shapes_hold;  // the inputs have the sizes that the delegate was built for
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Call running{};

}  // namespace opscope::delegation
