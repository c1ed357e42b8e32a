// All that we assume of ONNX Runtime's private layout. Checked on 1.24 to 1.32, x86-64.
//
// Every operator is a subclass of onnxruntime::OpKernel. Its vtable begins with two destructors and
// Compute, and its first member is the OrtKernelInfo that the public API reads.
#pragma once

#include <cstdint>
#include <vector>

#include "inside/probe/library.h"
#include "inside/runtimes/onnxruntime/api.h"

namespace opscope::onnxruntime {

// One pointer. The destructor makes it come back through a hidden reference, as the real one does.
struct Status {
  void* state;
  ~Status() {}  // NOLINT(modernize-use-equals-default): a defaulted one would be trivial
};

struct Kernel {
  const uintptr_t* vtable;
  const OrtKernelInfo* info;
};

inline constexpr size_t delete_slot = 1;
inline constexpr size_t compute_slot = 2;
using Delete = void(const Kernel*);
using Compute = Status(const Kernel*, OrtKernelContext*);

// The vtables of the concrete kernels, found through RTTI. None when the library has no RTTI.
std::vector<uintptr_t*> find_kernel_vtables(const Library& library);

}  // namespace opscope::onnxruntime
