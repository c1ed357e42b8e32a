// How `compare --accuracy` sees the tensors inside a run. A probe shows each tensor to the worker's observer, which
// sends its values to the command, and may get other values back to put in their place.
#pragma once

#include <compare>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/values.h"

namespace opscope {

// One output of one call in a run.
struct TensorId {
  uint32_t site = 0;
  uint32_t call = 0;  // How many calls of the site came before it in the run, not counting those inside another.
  uint32_t output = 0;

  auto operator<=>(const TensorId&) const = default;
  void fields(auto& field) { field(1, site), field(2, call), field(3, output); }
};

// What a probe knows about an output as soon as its operator has run.
struct OutputFacts {
  TensorId id;
  std::string_view name;  // empty if the runtime does not name its tensors
  Quantization quantization;
  bool is_writable = false;  // False if its memory may be a weight's, which later runs need unchanged.
};

// A dense tensor in the host's memory. `dims` are in the order in which the memory holds them.
struct DenseTensor {
  ElementType type = ElementType::unknown;
  std::span<const int64_t> dims;
  void* data = nullptr;
};

// The worker implements this, and the probes call it on the thread that runs the model.
class TensorObserver {
 public:
  // Returns the TensorId::call of a call that is beginning.
  virtual uint32_t count_call(uint32_t site) = 0;
  virtual void show(const OutputFacts& output, const DenseTensor& memory) = 0;
  // These two are for a runtime that gives access only to an operator's inputs. An output is announced when it has been
  // computed, and is shown when an operator first reads a tensor of its name, or when the run returns it.
  virtual void announce(const OutputFacts& output) = 0;
  virtual void show_if_announced(std::string_view name, const DenseTensor& memory) = 0;
  // A runtime that has no graph brackets each call with these two, which gives the edges. Each tensor is named by any
  // address that is its own for as long as it lives.
  virtual void enter_call(const TensorId& call, std::span<const void* const> inputs) = 0;
  virtual void leave_call(std::span<const void* const> outputs) = 0;

 protected:
  ~TensorObserver() = default;
};

struct ObservedTensor {
  TensorId id;
  std::string name;
  Tensor tensor;
  Quantization quantization;
  bool is_writable = false;
  uint32_t order = 0;  // It rises as the run computes its tensors.

  // Whether its values are real numbers, as opposed to indices, flags or integers whose scale is unknown.
  bool is_real() const { return is_float(tensor.type) || quantization.scale != 0; }
  void fields(auto& field) {
    field(1, id), field(2, name), field(3, tensor), field(4, quantization), field(5, is_writable), field(6, order);
  }
};

// The numbers are places in the list of a run's calls, which is in the order of their starts.
struct ObservedCall {
  TensorId id;
  std::optional<uint32_t> caller;
  std::vector<uint32_t> producers;  // the innermost calls that returned its inputs

  void fields(auto& field) { field(1, id), field(2, caller), field(3, producers); }
};

// One run that is not timed.
//
// For each wanted tensor the worker sends a Reply with `shown`, and then the values as floats. It waits for one byte,
// and if that is not 0, for as many floats to replace the values. A last Reply, without `shown`, ends the run.
struct ObserveRequest {
  uint32_t example = 0;
  std::vector<TensorId> wanted;
  bool lists_tensors = false;  // The last reply lists the calls, and every tensor that could have been shown.
  bool with_outputs = false;   // The last reply has the values of the model's outputs.

  void fields(auto& field) { field(1, example), field(2, wanted), field(3, lists_tensors), field(4, with_outputs); }
};

}  // namespace opscope
