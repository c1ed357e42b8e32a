// Times PyTorch's own operators without its callbacks, which cost several times as much. For a callback, PyTorch copies
// every argument, allocates each list, and takes the GIL for each tensor that Python owns.
//
// Once the callback has seen an operator, the probe wraps the functions that enter it, such as
// at::_ops::add_Tensor::call, and reads the arguments where the caller left them. That reading is used only after it
// has agreed with the callback's. The callback still records all other calls: custom operators, TorchScript's, and any
// that another profiler watches.
#pragma once

#include "inside/probe/library.h"
#include "inside/runtimes/pytorch/operator_ids.h"

namespace opscope::pytorch {

// Notes where `caller` calls the operators.
void add_caller_of_operators(const Library& caller);

// Wraps all overloads of an operator. `torch` is the library that defines them.
void wrap_operator(const Library& torch, std::string_view name);
void switch_wrappers(bool on);

// Call this whenever PyTorch asks for callbacks. `may_record` says that it has found ours and no other. Returns true if
// the call is recorded directly, and so must not get the callback.
bool record_directly(bool may_record);

// Call this from the callback. If the call came through a wrapper that is not yet trusted, the two are compared.
void check_wrapper(const BoxedInputs& inputs);

}  // namespace opscope::pytorch
