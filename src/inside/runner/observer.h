// The worker's side of an observed run: it sends the wanted tensors to the command while the run waits.
#pragma once

#include <map>
#include <set>

#include "common/base/messages.h"

namespace opscope {

class RunObserver final : public TensorObserver {
 public:
  // The probes show it their tensors until it is destroyed.
  explicit RunObserver(const ObserveRequest& request);
  RunObserver(const RunObserver&) = delete;
  RunObserver& operator=(const RunObserver&) = delete;
  ~RunObserver();

  uint32_t count_call(uint32_t site) override { return calls_[site]++; }
  void show(const OutputFacts& output, const DenseTensor& memory) override;
  void announce(const OutputFacts& output) override;
  void show_if_announced(std::string_view name, const DenseTensor& memory) override;
  void enter_call(const TensorId& call, std::span<const void* const> inputs) override;
  void leave_call(std::span<const void* const> outputs) override;

  // Returns what the request asked to list, or the error if the command could not be reached.
  Result<Reply> finish();

 private:
  std::optional<ObservedTensor> begin_describing(const OutputFacts& output);
  void offer(ObservedTensor tensor, const DenseTensor& memory);

  std::set<TensorId> wanted_;
  bool lists_tensors_;
  std::map<uint32_t, uint32_t> calls_;
  uint32_t computed_ = 0;
  std::map<std::string, ObservedTensor, std::less<>> announced_;
  Reply listed_;
  std::vector<uint32_t> open_calls_;
  std::map<const void*, uint32_t> producers_;
  Result<> exchanged_;
};

}  // namespace opscope
