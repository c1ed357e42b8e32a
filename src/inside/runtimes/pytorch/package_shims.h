// The C functions through which an AOTInductor package calls PyTorch. Their signatures never change between releases.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inside/probe/entry_hooks.h"
#include "inside/runtimes/pytorch/compiled_sites.h"

namespace opscope::pytorch {

struct TensorHandle;

// The functions that describe a tensor.
class TensorReader {
 public:
  static Result<TensorReader> find();

  TensorView view(TensorHandle* tensor) const;  // Its type is unknown if `tensor` is null.
  uintptr_t data(TensorHandle* tensor) const;

 private:
  int32_t (*get_type_)(TensorHandle*, int32_t*) = nullptr;
  int32_t (*get_rank_)(TensorHandle*, int64_t*) = nullptr;
  int32_t (*get_sizes_)(TensorHandle*, int64_t**) = nullptr;
  int32_t (*get_data_)(TensorHandle*, void**) = nullptr;
};

// A call's arguments, at the positions that they have in the operator's schema.
struct ShimArguments {
  std::vector<TensorHandle*> tensors;  // null where there is no tensor
  std::vector<IntegerAt> integers;
};

// A function that runs one operator, mostly without the dispatcher, so that PyTorch does not report it.
struct Shim {
  std::string type;             // the operator, such as "aten::addmm"
  std::string_view parameters;  // It is empty unless the operator multiplies. The table of shims explains it.

  static std::optional<Shim> named(std::string_view symbol);
  void read(const EnteredCall& call, ShimArguments& arguments) const;
};

}  // namespace opscope::pytorch
