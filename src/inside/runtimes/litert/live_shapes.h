// Reads an interpreter's tensors while it runs: their shapes for the trace, and their memory for an observer.
#pragma once

#include "common/base/observed.h"
#include "common/tracefile/intern.h"
#include "inside/runtimes/litert/live_tensors.h"

namespace opscope::litert {

// Follows one invocation of a subgraph. If the interpreter's tensors were not found, all ids of shapes are 0.
class LiveShapes {
 public:
  LiveShapes() = default;
  // Construct it when the invocation begins. Both arguments must outlive it.
  LiveShapes(const tflite::Subgraph& declared, const LiveSubgraph& live);

  // Returns the id of the shapes of a node that has just run. A node that the file lacks is taken as a delegate's.
  uint32_t after_node(size_t index, uint32_t site);

  // Returns the id of the shapes of a delegate call that has just ended, as tflite_reader.h describes them.
  uint32_t after_delegate(uint32_t site) const;

  // Shows the observer the outputs of a node that has just run.
  void show_outputs(size_t index, uint32_t site, TensorObserver& observer) const;

 private:
  recorder::Fingerprint fingerprint_of(const std::vector<int64_t>& ids) const;
  std::vector<Tensor> tensors(const std::vector<int64_t>& ids) const;

  const tflite::Subgraph* declared_ = nullptr;
  const LiveSubgraph* live_ = nullptr;
  // The shapes of the subgraph's inputs, and of all that its nodes have read and written so far. A delegate's shapes
  // follow from these, so its call need not look at every tensor.
  recorder::Fingerprint so_far_;
};

}  // namespace opscope::litert
