// What the probe knows about one node of a session: its site, and the shapes of its calls.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <vector>

#include "common/base/position.h"
#include "common/tracefile/records.h"
#include "inside/probe/remembered_ids.h"
#include "inside/runtimes/onnxruntime/kernels.h"

namespace opscope::onnxruntime {

// Several threads may use a Node at once.
class alignas(64) Node {
 public:
  // Returns the Node of `kernel`. The first call for a kernel defines its site. `parent` is the site of the If or Loop
  // that is running this node, or 0. `is_cuda` says that the kernel is one of the CUDA provider's.
  static const Node& of(const Api& api, const Kernel* kernel, const OrtKernelContext* context, uint32_t parent,
                        bool is_cuda);

  // Call this when a kernel is destroyed, because a later session may put another kernel at the same address.
  static void forget(const Kernel* kernel);

  uint32_t site() const { return site_; }
  uint32_t shapes(const Api& api, const OrtKernelContext* context) const;

  // Call this as the node ends. Its work has probably evicted the next node from the processor's caches.
  void prefetch_next() const { __builtin_prefetch(next_.load(std::memory_order_relaxed)); }

 private:
  void describe(const Api& api, const OrtKernelInfo* info, const OrtKernelContext* context, uint32_t parent,
                Placement placement);

  // Its model was guessed if it first ran in a call that had begun before opscope attached.
  bool has_wrong_model() const;

  static const Node& look_up(const Api& api, const Kernel* kernel, const OrtKernelContext* context, uint32_t parent,
                             bool is_cuda);
  bool belongs_to(const Kernel* kernel) const;
  std::span<const uint32_t> visible() const {
    return {visible_count_ <= first_visible_.size() ? first_visible_.data() : visible_.data(), visible_count_};
  }
  [[gnu::noinline]] Shapes describe_call(const Api& api, const OrtKernelContext* context) const;

  // Most calls need only the members up to `first_visible_`, which fill one cache line.
  std::atomic<const Kernel*> kernel_ = nullptr;
  mutable std::atomic<const Node*> next_ = nullptr;  // the node that its thread ran after it last time
  mutable RememberedIds last_ids_;
  uint32_t model_ = 0;
  uint32_t site_ = 0;
  std::optional<uint32_t> sets_work_;  // The position of an input whose values the MACs depend on.
  uint32_t visible_count_ = 0;
  std::array<uint32_t, 3> first_visible_{};
  // The positions of the inputs whose shapes can be read. For any other input, the API may allocate an error status.
  std::vector<uint32_t> visible_;
  std::vector<Tensor> inputs_;   // The types and shapes that the graph declares.
  std::vector<Tensor> outputs_;  // The declared outputs. The API cannot show a call's actual outputs.
};

// Adds the kernel's node to `position`, under the name that its site has. A signal handler may call this.
void add_node(const Api& api, const Kernel* kernel, Position& position);

}  // namespace opscope::onnxruntime
