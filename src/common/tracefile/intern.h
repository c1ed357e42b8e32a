// Gives equal sites, and equal shapes, the same id. Looking up a known one takes no lock and allocates nothing.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <string_view>

#include "common/base/dialect_names.h"
#include "common/tracefile/recorder.h"

namespace opscope::recorder {

// A 64-bit hash of everything that was added. Collisions are assumed not to happen.
class Fingerprint {
 public:
  Fingerprint& add(uint64_t word) {
    __extension__ const auto product = static_cast<unsigned __int128>(value_ ^ word) * 0x9e3779b97f4a7c15;
    value_ = static_cast<uint64_t>(product >> 64) ^ static_cast<uint64_t>(product);
    return *this;
  }
  // This is inline and reads a word at a time, because the PyTorch probe hashes an operator's name on every call.
  Fingerprint& add(std::string_view text) {
    add(text.size());
    if (text.size() < sizeof(uint64_t))
      return add(std::accumulate(text.begin(), text.end(), uint64_t{0},
                                 [](uint64_t word, unsigned char c) { return word << 8 | c; }));
    for (size_t at = 0; at < text.size(); at += sizeof(uint64_t)) {
      uint64_t word = 0;
      std::memcpy(&word, &text[std::min(at, text.size() - sizeof word)], sizeof word);
      add(word);
    }
    return *this;
  }

  uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 0x243f6a8885a308d3;
};

namespace detail {

// One entry of the lock-free cache. `check` is the fingerprint XOR the id, so an entry that two threads wrote at once,
// with one field from each, matches no fingerprint.
struct Interned {
  std::atomic<uint64_t> check;
  std::atomic<uint32_t> id;
};

// The cache has a fixed size. An evicted site is defined again under a new id, and readers merge the duplicates.
alignas(64) inline constinit std::array<std::array<Interned, 4>, 8192> interned{};

}  // namespace detail

// Returns the id of the definition with this fingerprint. `make` builds it, and is called only on a cache miss.
template <class Make>
uint32_t intern(Fingerprint fingerprint, const Make& make) {
  const uint64_t key = fingerprint.add(decltype(make())::record_type).value();
  auto& bucket = detail::interned[key % detail::interned.size()];
  for (detail::Interned& entry : bucket) {
    const uint32_t id = entry.id.load(std::memory_order_acquire);
    if ((entry.check.load(std::memory_order_relaxed) ^ id) == key) [[likely]]
      return id;
  }
  const uint32_t id = define(make());
  const auto unused = std::ranges::find_if(bucket, [](const detail::Interned& entry) { return entry.id == 0; });
  detail::Interned& entry = unused != bucket.end() ? *unused : bucket[id % bucket.size()];
  entry.check = key ^ id;
  entry.id = id;
  return id;
}

// Returns the id of a site that is not a node of a model, such as a range or a library call. `dialect` must be a
// constant, like those in dialect_names.h: its address is hashed instead of its text, so that it adds no work per span.
inline uint32_t named_site(Level level, std::string_view name, std::string_view type, Role role = Role::work,
                           std::string_view dialect = dialects::plain) {
  const uint64_t category = reinterpret_cast<uintptr_t>(dialect.data()) << 16 | static_cast<uint64_t>(level) << 8 |
                            static_cast<uint64_t>(role);
  return intern(Fingerprint().add(category).add(name).add(type), [&] {
    return Site{.level = level,
                .role = role,
                .name = std::string(name),
                .type = std::string(type),
                .dialect = std::string(dialect)};
  });
}

}  // namespace opscope::recorder
