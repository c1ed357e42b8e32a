// The sites and shapes of the calls that a compiled graph makes, for torch.compile and for AOTInductor alike.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/runtimes/pytorch/inductor_kernel.h"
#include "common/tracefile/intern.h"

namespace opscope::pytorch {

using inductor::GeneratedKernel;

// True while the operators that PyTorch reports on this thread must not be recorded. Those of its compiler work on
// tensors without data, and one that a generated kernel reports is the kernel itself.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool hides_operators = false;

// A call in a compiled graph looks up the same sites and shapes in every run, in the same order. The model's own work
// evicts the recorder's large table from the processor's caches, so each call keeps those ids side by side.
struct RememberedId {
  std::atomic<uint64_t>
      check;  // the fingerprint XOR the id, so an entry that two threads wrote at once matches nothing
  std::atomic<uint32_t> id;
};
using RememberedIds = std::array<RememberedId, 24>;  // enough for the operators inside a convolution

// The entries that the running call has yet to use. It is empty outside compiled graphs.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local std::span<RememberedId> ids_ahead;

// Does what recorder::intern does, but first tries the id that the running call got at this point last time.
template <class Make>
uint32_t intern_in_call(recorder::Fingerprint fingerprint, const Make& make) {
  if (ids_ahead.empty()) return recorder::intern(fingerprint, make);
  RememberedId& entry = ids_ahead.front();
  ids_ahead = ids_ahead.subspan(1);
  const uint64_t key = recorder::Fingerprint(fingerprint).add(decltype(make())::record_type).value();
  uint32_t id = entry.id.load(std::memory_order_acquire);
  if ((entry.check.load(std::memory_order_relaxed) ^ id) != key) [[unlikely]] {
    id = recorder::intern(fingerprint, make);
    entry.check.store(key ^ id, std::memory_order_relaxed);
    entry.id.store(id, std::memory_order_release);
  }
  return id;
}

struct CallPlace {
  std::string tag;                   // It differs between the calls of one function at one path.
  std::optional<std::string> path;   // that of the module which the call counts for
  std::vector<std::string> modules;  // all whose work it does
};

// The site that is the parent of a call's operators. While the call runs, it takes the place of the running module.
Site site_of_call(const CallPlace& place, uint32_t model);

uint32_t site_of_kernel(const GeneratedKernel& kernel);  // in the running module

// One tensor of a call. Its sizes belong to the tensor.
struct TensorView {
  ElementType type = ElementType::unknown;
  std::span<const int64_t> sizes;
};

// An integer argument, or one element of a list of them.
struct IntegerAt {
  uint32_t position;
  int64_t value;
};

void add_integer(Shapes& shapes, IntegerAt integer);  // The integers must be added in the order of their positions.

uint32_t shapes_of_call(std::span<const TensorView> tensors, std::span<const IntegerAt> integers);

// A kernel has no main input, so unless it multiplies, its largest tensor is moved to the front.
uint32_t shapes_of_kernel(const GeneratedKernel& kernel, std::span<TensorView> tensors, std::optional<int64_t> macs);

}  // namespace opscope::pytorch
