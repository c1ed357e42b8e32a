// Replaces Compute in the vtable of every kernel with a function that times the real one.

#include "inside/runtimes/onnxruntime/probe.h"

#include <bit>

#include "inside/probe/breadcrumb.h"
#include "inside/probe/copies.h"
#include "inside/probe/counters.h"
#include "inside/probe/patch.h"
#include "inside/runtimes/onnxruntime/hidden_api.h"
#include "inside/runtimes/onnxruntime/node.h"
#include "inside/runtimes/onnxruntime/observed_call.h"
#include "inside/runtimes/onnxruntime/sessions.h"

namespace opscope::onnxruntime {
namespace {

size_t hash(const void* address) { return (reinterpret_cast<uintptr_t>(address) * 0x9e3779b97f4a7c15) >> 40; }

// A hash table of the functions that each vtable held. It is filled before any slot is replaced, and is then read-only.
class Originals {
 public:
  struct Entry {
    const uintptr_t* vtable = nullptr;
    Compute* compute = nullptr;
    Delete* destroy = nullptr;
  };

  explicit Originals(const std::vector<uintptr_t*>& vtables) : entries_(std::bit_ceil(vtables.size() * 4)) {
    for (const uintptr_t* vtable : vtables) {
      entries_[place(vtable)] = {vtable, reinterpret_cast<Compute*>(vtable[compute_slot]),
                                 reinterpret_cast<Delete*>(vtable[delete_slot])};
    }
  }

  const Entry& of(const Kernel* kernel) const { return entries_[place(kernel->vtable)]; }

 private:
  size_t place(const uintptr_t* vtable) const {
    for (size_t at = hash(vtable);; ++at) {
      at &= entries_.size() - 1;
      if (entries_[at].vtable == vtable || entries_[at].vtable == nullptr) return at;
    }
  }

  std::vector<Entry> entries_;
};

struct Copy {
  Api api;
  Originals originals;
  bool is_cuda_provider = false;
};

constinit Copies<Copy> copies;
[[gnu::tls_model("initial-exec")]] constinit thread_local uint32_t running_site = 0;

struct PrefetchAtEnd {
  const Node& node;
  ~PrefetchAtEnd() { node.prefetch_next(); }
};

[[gnu::noinline]] Status timed(const Copy& copy, Compute* real, const Kernel* kernel, OrtKernelContext* context) {
  const Node& node = Node::of(copy.api, kernel, context, running_site, copy.is_cuda_provider);
  const Scoped running(running_site, node.site());
  if (tensor_observer != nullptr) [[unlikely]]
    return compute_observed(copy.api, real, kernel, context, node.site());
  const uint32_t shapes = node.shapes(copy.api, context);
  // The counters are read outside the span, so that reading them does not add to the operator's time.
  std::optional<counters::Scope> counting;
  if (counters::active()) [[unlikely]]
    counting.emplace(node.site());
  const recorder::Scope span(node.site(), shapes);
  const PrefetchAtEnd prefetching{node};
  return real(kernel, context);
}

Status compute(const Kernel* kernel, OrtKernelContext* context) {
  const Copy& copy = copies.at(kernel->vtable);
  Compute* real = copy.originals.of(kernel).compute;
  const Breadcrumb breadcrumb(
      [kernel](Position& position) { add_node(copies.at(kernel->vtable).api, kernel, position); });
  return recorder::enabled() && !loading ? timed(copy, real, kernel, context) : real(kernel, context);
}

void destroy(const Kernel* kernel) {
  Node::forget(kernel);
  copies.at(kernel->vtable).originals.of(kernel).destroy(kernel);
}

Result<> replace_slot(const Library& library, std::vector<uintptr_t*> vtables, size_t slot, auto* function) {
  for (uintptr_t*& vtable : vtables) vtable += slot;
  return overwrite(library, vtables, reinterpret_cast<uintptr_t>(function));
}

Result<> watch_kernels(const Library& library, const Api& api, bool is_cuda) {
  const auto vtables = find_kernel_vtables(library);
  if (vtables.empty())
    return fail(ErrorId::unsupported, "this build of ONNX Runtime has no RTTI to find its kernels by");
  copies.add(library, {api, Originals(vtables), is_cuda});
  TRY(replace_slot(library, vtables, delete_slot, destroy));
  return replace_slot(library, vtables, compute_slot, compute);
}

}  // namespace

Result<> attach(const Library& library) {
  auto* get_base = library.find<const ApiBase*()>("OrtGetApiBase");
  const Api api = TRY(get_base != nullptr ? Api::open(get_base(), oldest_probeable) : find_hidden_api(library));
  TRY(watch_kernels(library, api, false));
  if (!recorder::marks_runs()) return {};
  if (library.exports(python_entry)) TRY(watch_python_sessions(library));
  return get_base != nullptr ? watch_c_sessions(library, api) : Result<>();
}

// The provider's nodes are read through the API of the runtime that loaded it, so the probe must be attached to that.
bool is_cuda_provider(const Library& library) {
  return contains(library.path, "libonnxruntime_providers_cuda") && copies.has(host_of_providers());
}

Result<> attach_cuda_provider(const Library& library) {
  return watch_kernels(library, copies.at(host_of_providers()).api, true);
}

std::span<const Probe> probes() {
  static constexpr std::array all = {probe, cuda_probe};
  return all;
}

}  // namespace opscope::onnxruntime
