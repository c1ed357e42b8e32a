// Looks a name up in an ELF file's GNU hash table (DT_GNU_HASH), which may be in another process's memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace opscope {

// Calls `visit` with the index of each symbol that may have this name. `word_at(i)` gives the table's 32-bit word i,
// or 0 if that cannot be read. The table's Bloom filter is not used.
void search_gnu_hash_table(const auto& word_at, std::string_view name, const auto& visit) {
  const uint32_t bucket_count = word_at(0);
  if (bucket_count == 0) return;
  uint32_t hash = 5381;
  for (const char c : name) hash = hash * 33 + static_cast<unsigned char>(c);
  const uint32_t first_hashed = word_at(1);
  const size_t buckets = 4 + size_t{word_at(2)} * (sizeof(uint64_t) / sizeof(uint32_t));
  const size_t chains = buckets + bucket_count;
  for (uint32_t index = word_at(buckets + hash % bucket_count); index != 0 && index >= first_hashed; ++index) {
    const uint32_t chained = word_at(chains + index - first_hashed);
    if ((chained | 1) == (hash | 1)) visit(index);
    if ((chained & 1) != 0 || chained == 0) break;
  }
}

}  // namespace opscope
