// Works out which modules a call in an AOTInductor package belongs to. A package keeps no graph, but it does keep the
// names of its weights, so a call belongs to the modules whose weights it reads.
#pragma once

#include <map>
#include <string>

#include "inside/runtimes/pytorch/compiled_sites.h"

namespace opscope::pytorch {

struct TensorAt {
  uintptr_t data = 0;
  Tensor tensor;
};

class PackagePlaces {
 public:
  void add_weight(std::string_view name, const TensorAt& weight);
  const Tensor* tensor_of_weight(uintptr_t address) const;  // null unless the address is in a weight

  // Call these once for each call in the package, in the order in which they run.
  CallPlace place_of_kernel(Kind kind, std::span<const TensorAt> tensors);
  CallPlace place_of_operator(std::span<const TensorAt> tensors);

 private:
  struct Weight {
    std::string module;
    Tensor tensor;
  };

  const Weight* weight_at(uintptr_t address) const;
  CallPlace place_among(std::vector<std::string> modules);

  std::map<uintptr_t, Weight> weights_;
  std::map<uintptr_t, Weight> copies_;  // of a convolution's filters, which a kernel has put in another layout
  int calls_ = 0;
};

}  // namespace opscope::pytorch
