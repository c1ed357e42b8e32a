// Gives equal sites and shapes one id, with no lock or allocation once they are known.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <string_view>

#include "common/tracefile/recorder.h"

namespace opscope::recorder {

// 64 bits that stand for all that was added. Different contents are taken never to share them.
class Fingerprint {
 public:
  Fingerprint& add(uint64_t word) {
    __extension__ const auto product = static_cast<unsigned __int128>(value_ ^ word) * 0x9e3779b97f4a7c15;
    value_ = static_cast<uint64_t>(product >> 64) ^ static_cast<uint64_t>(product);
    return *this;
  }
  // Inline and by words, since each of PyTorch's calls needs its name's.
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

// `check` is the fingerprint xor the id, so an entry that two threads wrote at once matches nothing.
struct Interned {
  std::atomic<uint64_t> check;
  std::atomic<uint32_t> id;
};

// A cache of fixed size. What falls out is defined again, and readers merge the copies.
alignas(64) inline constinit std::array<std::array<Interned, 4>, 8192> interned{};

}  // namespace detail

// The id of the Site or Shapes that `make` gives. It is called only when the fingerprint is new.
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

// A site that is no node of a model.
inline uint32_t named_site(Level level, std::string_view name, std::string_view type, Role role = Role::work) {
  const auto fingerprint = Fingerprint().add(static_cast<uint64_t>(level) << 8 | static_cast<uint64_t>(role));
  return intern(Fingerprint(fingerprint).add(name).add(type), [&] {
    return Site{.level = level, .role = role, .name = std::string(name), .type = std::string(type)};
  });
}

}  // namespace opscope::recorder
