// All that the probe assumes about ONNX Runtime's private layout. It was checked on 1.24 to 1.32, on x86-64.
//
// Every operator is a subclass of onnxruntime::OpKernel. Its vtable begins with two destructors and Compute. Its first
// member points to the OrtKernelInfo that the public API reads. The CUDA provider's library has its own RTTI for the
// same class.
#pragma once

#include <cstdint>
#include <vector>

#include "inside/probe/library.h"
#include "inside/runtimes/onnxruntime/api.h"

namespace opscope::onnxruntime {

// onnxruntime::Status, which is one pointer. The non-trivial destructor makes the ABI return it in memory, as the real
// one is returned.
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

// Returns the vtables of OpKernel's concrete subclasses, which are found through RTTI. Returns none if the library has
// no RTTI.
std::vector<uintptr_t*> find_kernel_vtables(const Library& library);

inline constexpr size_t arena_take_slot = 2;
inline constexpr size_t arena_return_slot = 5;

// Returns the vtable of the arena that holds the CPU's tensors, or null if the layout is not the known one.
uintptr_t* find_arena_vtable(const Library& library);

// Whether a kernel of the runtime's own library computes on the CPU. A few hand their node to another provider.
bool computes_on_cpu(const Kernel* kernel);

// Returns an address in the copy of the runtime that last loaded a provider's library, or null if none has.
const void* host_of_providers();

}  // namespace opscope::onnxruntime
