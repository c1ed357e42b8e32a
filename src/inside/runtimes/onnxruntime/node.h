// The nodes of sessions as the probe sees them: each one's site, and the shapes of its calls.
#pragma once

#include <atomic>
#include <vector>

#include "inside/runtimes/onnxruntime/kernels.h"

namespace opscope::onnxruntime {

// It does not change once it is made, so threads may run one node at once.
class Node {
 public:
  // At its first call this defines the site. `parent` is the site of the node that is running this one, or 0.
  static const Node& of(const Api& api, const Kernel* kernel, const OrtKernelContext* context, uint32_t parent);

  // The next session may put another kernel at the same address.
  static void forget(const Kernel* kernel);

  uint32_t site() const { return site_; }
  uint32_t shapes(const Api& api, const OrtKernelContext* context) const;

 private:
  void describe(const Api& api, const OrtKernelInfo* info, const OrtKernelContext* context, uint32_t parent);

  std::atomic<const Kernel*> kernel_ = nullptr;
  uint32_t site_ = 0;
  std::vector<uint32_t> visible_;  // the inputs that are tensors; asking for another allocates an error
  std::vector<Tensor> inputs_;     // as far as the graph declares them
  std::vector<Tensor> outputs_;    // likewise; the API cannot show the real ones
};

}  // namespace opscope::onnxruntime
