// Runs two models side by side on one example. Each waits at its tensors until the other has caught up, so that only a
// few tensors are in memory at a time.
#pragma once

#include <functional>

#include "outside/accuracy/pairing.h"
#include "outside/measure/worker.h"

namespace opscope {

using SideOutputs = std::array<std::vector<TensorValues>, 2>;

struct LockstepRun {
  uint32_t example = 0;
  std::span<const TensorPair> pairs;
  // For a pair, the side whose values are replaced by the other's before any operator reads them. Null replaces none.
  std::function<size_t(const TensorPair&)> receiver_of;
  // If set, it gets the sums of each pair that both runs compute, from before any replacing.
  std::function<void(size_t pair, const ErrorSums&)> on_compared;
  bool with_outputs = false;
  size_t reference = 0;  // If each side awaits a tensor that the other computes later, this one goes on without.
};

Result<SideOutputs> run_in_lockstep(std::array<Worker, 2>& workers, const LockstepRun& run);

}  // namespace opscope
