// Replaces Compute in the vtable of every kernel with a function that times the real one.

#include "inside/runtimes/onnxruntime/probe.h"

#include <array>
#include <atomic>
#include <bit>
#include <mutex>
#include <unordered_map>

#include "common/tracefile/recorder.h"
#include "inside/probe/counters.h"
#include "inside/probe/patch.h"
#include "inside/runtimes/onnxruntime/kernels.h"
#include "inside/runtimes/onnxruntime/node.h"

namespace opscope::onnxruntime {
namespace {

size_t hash(const void* address) { return (reinterpret_cast<uintptr_t>(address) * 0x9e3779b97f4a7c15) >> 40; }

// What each vtable held. Filled before any slot is replaced, and only read from then on.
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

// The nodes by kernel. Threads may run one node at once, so each has a copy of its own.
class Nodes {
 public:
  Node& of(const Api& api, const Kernel* kernel, uint32_t parent) {
    Mine& mine = this_threads();
    const uint64_t deletions = deletions_.load(std::memory_order_relaxed);
    if (mine.deletions != deletions) [[unlikely]]
      mine = {deletions};
    // Nodes run in the same order each time, which saves the look-up.
    Entry* entry = mine.last != nullptr ? mine.last->next : nullptr;
    if (entry == nullptr || entry->kernel != kernel) [[unlikely]] {
      entry = &look_up(mine, api, kernel, parent);
      if (mine.last != nullptr) mine.last->next = entry;
    }
    mine.last = entry;
    __builtin_prefetch(entry->next);
    return entry->node;
  }

  // The next session may put another kernel at the same address.
  void forget(const Kernel* kernel) {
    const std::lock_guard lock(mutex_);
    if (all_.erase(kernel) != 0) ++deletions_;
  }

 private:
  struct Entry {
    const Kernel* kernel;
    Entry* next;
    Node node;
  };

  struct Mine {
    uint64_t deletions = 0;
    Entry* last = nullptr;
    std::unordered_map<const Kernel*, Entry> entries;
  };

  Entry& look_up(Mine& mine, const Api& api, const Kernel* kernel, uint32_t parent) {
    if (const auto found = mine.entries.find(kernel); found != mine.entries.end()) return found->second;
    const std::lock_guard lock(mutex_);
    const Node& node = all_.try_emplace(kernel, api, kernel->info, parent).first->second;
    return mine.entries.emplace(kernel, Entry{kernel, nullptr, node}).first->second;
  }

  static Mine& this_threads() {
    [[gnu::tls_model("initial-exec")]] static thread_local Mine mine;
    return mine;
  }

  std::mutex mutex_;
  std::unordered_map<const Kernel*, Node> all_;
  std::atomic<uint64_t> deletions_ = 0;
};

struct State {
  Api api;
  Originals originals;
  Nodes nodes;
};

constinit State* state = nullptr;  // never freed: sessions are destroyed as the program exits
[[gnu::tls_model("initial-exec")]] constinit thread_local uint32_t running_site = 0;

// Restores the site when Compute throws, too.
class Running {
 public:
  explicit Running(uint32_t site) : outer_(std::exchange(running_site, site)) {}
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { running_site = outer_; }

 private:
  uint32_t outer_;
};

[[gnu::noinline]] Status timed(Compute* real, const Kernel* kernel, OrtKernelContext* context) {
  Node& node = state->nodes.of(state->api, kernel, running_site);
  const Running running(node.site());
  const uint32_t shapes = node.shapes(state->api, context);
  // Outside the span, so that reading them is not the operator's time.
  std::optional<counters::Scope> counting;
  if (counters::active()) [[unlikely]]
    counting.emplace(node.site());
  const recorder::Scope span(node.site(), shapes);
  return real(kernel, context);
}

Status compute(const Kernel* kernel, OrtKernelContext* context) {
  Compute* real = state->originals.of(kernel).compute;
  return recorder::enabled() ? timed(real, kernel, context) : real(kernel, context);
}

void destroy(const Kernel* kernel) {
  state->nodes.forget(kernel);
  state->originals.of(kernel).destroy(kernel);
}

Result<> replace_slot(const Library& library, std::vector<uintptr_t*> vtables, size_t slot, auto* function) {
  for (uintptr_t*& vtable : vtables) vtable += slot;
  return overwrite(library, vtables, reinterpret_cast<uintptr_t>(function));
}

}  // namespace

Result<> attach(const Library& library) {
  const Api api = TRY(Api::open(library.function<const ApiBase*()>(probe.symbol)(), oldest_probeable));
  const auto vtables = find_kernel_vtables(library);
  if (vtables.empty()) return fail("this build of ONNX Runtime has no RTTI to find its kernels by");
  state = new State{api, Originals(vtables), {}};
  TRY(replace_slot(library, vtables, delete_slot, destroy));
  return replace_slot(library, vtables, compute_slot, compute);
}

}  // namespace opscope::onnxruntime
