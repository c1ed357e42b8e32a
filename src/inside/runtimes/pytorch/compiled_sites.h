// The sites and shapes of the calls that a compiled graph makes, for torch.compile and for AOTInductor alike.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/runtimes/pytorch/inductor_kernel.h"
#include "inside/probe/remembered_ids.h"

namespace opscope::pytorch {

using inductor::GeneratedKernel;

// True while the operators that PyTorch reports on this thread must not be recorded. Those of its compiler work on
// tensors without data, and one that a generated kernel reports is the kernel itself.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool hides_operators = false;

using IdsOfCall = std::array<RememberedIds, 16>;  // enough for the operators and kernels inside a convolution

struct CallPlace {
  std::string tag;                   // It differs between the calls of one function at one path.
  std::optional<std::string> path;   // that of the module which the call counts for
  std::vector<std::string> modules;  // all whose work it does
};

// The site that is the parent of a call's operators. While the call runs, it takes the place of the running module.
Site site_of_call(const CallPlace& place, uint32_t model);

uint32_t site_of_kernel(const GeneratedKernel& kernel);  // in the running module

// One tensor of a call. Its sizes belong to the tensor.
struct TensorView {
  ElementType type = ElementType::unknown;
  std::span<const int64_t> sizes;
};

// An integer argument, or one element of a list of them.
struct IntegerAt {
  uint32_t position;
  int64_t value;
};

void add_integer(Shapes& shapes, IntegerAt integer);  // The integers must be added in the order of their positions.

uint32_t shapes_of_call(std::span<const TensorView> tensors, std::span<const IntegerAt> integers);

// A kernel has no main input, so unless it multiplies, its largest tensor is moved to the front.
uint32_t shapes_of_kernel(const GeneratedKernel& kernel, std::span<TensorView> tensors, std::optional<int64_t> macs);

}  // namespace opscope::pytorch
