// A part of a model, such as a module or a call in a compiled graph, looks up the same sites and shapes in every run,
// and in the same order. The model's own work evicts the recorder's large table from the processor's caches, so each
// part keeps the results of its look-ups side by side.
#pragma once

#include <atomic>
#include <bit>
#include <span>

#include "common/tracefile/intern.h"

namespace opscope {

struct SpanIds {
  uint32_t site;
  uint32_t shapes;
};

// The result of one look-up. Several threads may use it at once.
class RememberedIds {
 public:
  // Returns the ids that it got last time if the fingerprint is the same, and otherwise those that `look_up` gives.
  SpanIds get(recorder::Fingerprint fingerprint, const auto& look_up) {
    uint64_t ids = ids_.load(std::memory_order_acquire);
    if ((check_.load(std::memory_order_relaxed) ^ ids) != fingerprint.value()) [[unlikely]] {
      ids = std::bit_cast<uint64_t>(SpanIds(look_up()));
      check_.store(fingerprint.value() ^ ids, std::memory_order_relaxed);
      ids_.store(ids, std::memory_order_release);
    }
    return std::bit_cast<SpanIds>(ids);
  }

 private:
  // This is the fingerprint XOR the ids, so an entry that two threads wrote at once matches nothing.
  std::atomic<uint64_t> check_ = 0;
  std::atomic<uint64_t> ids_ = 0;
};

// The entries that the running part has yet to use. It is empty outside such parts.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local std::span<RememberedIds> ids_ahead;

// Looks ids up through the running part's next entry, if there is one.
SpanIds remembered_ids(recorder::Fingerprint fingerprint, const auto& look_up) {
  if (ids_ahead.empty()) return look_up();
  RememberedIds& entry = ids_ahead.front();
  ids_ahead = ids_ahead.subspan(1);
  constexpr size_t entries_in_cache_line = 4;
  __builtin_prefetch(&entry + entries_in_cache_line);
  return entry.get(fingerprint, look_up);
}

}  // namespace opscope
