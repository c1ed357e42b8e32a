// One node of a session as the probe sees it: its site, and the shapes of its calls.
#pragma once

#include <map>
#include <vector>

#include "inside/runtimes/onnxruntime/api.h"

namespace opscope::onnxruntime {

class Node {
 public:
  // Defines the site. `parent` is the site of the node that is running this one, or 0.
  Node(const Api& api, const OrtKernelInfo* info, uint32_t parent);

  uint32_t site() const { return site_; }

  // The id of this call's shapes. It allocates only when they differ from the last call's.
  uint32_t shapes(const Api& api, const OrtKernelContext* context) {
    if (shapes_ == 0 || !same_shapes(api, context)) [[unlikely]]
      look_up_shapes(api, context);
    return shapes_;
  }

 private:
  bool same_shapes(const Api& api, const OrtKernelContext* context) const;
  void look_up_shapes(const Api& api, const OrtKernelContext* context);

  uint32_t site_ = 0;
  uint32_t shapes_ = 0;
  std::vector<int64_t> last_;  // position, rank and dimensions of each input that was a tensor
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;  // as far as the graph declares them; the API cannot show the real ones
  std::map<std::vector<int64_t>, uint32_t> known_;
};

}  // namespace opscope::onnxruntime
