#include "common/tracefile/spool_scanner.h"

#include <algorithm>
#include <utility>

#include "common/base/units.h"

namespace opscope::tracefile {

void SpoolScanner::scan(Extent extent, int64_t seen_ns, std::vector<FoundChunk>& found) {
  std::vector<Extent> gaps;
  for (const FoundChunk& chunk : find_chunks(spool_, extent, gaps)) {
    in_use_[chunk.offset] = chunk.offset + chunk.header.size;
    found.push_back(chunk);
  }
  for (const Extent gap : gaps) {
    in_use_[gap.begin] = gap.end;
    gaps_[gap.begin] = seen_ns;
  }
}

std::vector<FoundChunk> SpoolScanner::scan_to(uint64_t end, Gaps gaps) {
  std::vector<FoundChunk> found;
  for (const auto& [offset, seen_ns] : std::exchange(gaps_, {})) {
    if (gaps == Gaps::recent && now_ns() - seen_ns > second_ns) {
      gaps_[offset] = seen_ns;
    } else {
      scan({offset, in_use_.extract(offset).mapped()}, seen_ns, found);
    }
  }
  end = std::clamp(end, ahead_.begin, ahead_.end);
  scan({std::exchange(ahead_.begin, end), end}, now_ns(), found);
  return found;
}

Extent SpoolScanner::largest_free_extent() const {
  Extent largest;
  const auto consider = [&](uint64_t begin, uint64_t end) {
    if (end > begin && end - begin > largest.end - largest.begin) largest = {begin, end};
  };
  // Threads may be claiming what is ahead at this moment, so it is not free.
  auto taken = in_use_;
  taken.emplace(ahead_.begin, ahead_.end);
  uint64_t from = header_bytes;
  for (const auto& [begin, end] : taken) consider(std::exchange(from, end), begin);
  consider(from, capacity_);
  return largest;
}

void SpoolScanner::forget_gaps_older_than(int64_t age_ns) {
  const int64_t now = now_ns();
  std::erase_if(gaps_, [&](const auto& gap) { return now - gap.second > age_ns && in_use_.erase(gap.first) != 0; });
}

void SpoolScanner::release(const FoundChunk& chunk) {
  released_.push_back({chunk.offset, chunk.offset + chunk.header.size});
  released_bytes_ += chunk.header.size;
}

// A file system frees only whole pages, so each hole takes in all the free space around a released chunk.
uint64_t SpoolScanner::free_released() {
  for (const Extent chunk : released_) in_use_.erase(chunk.begin);
  std::ranges::sort(released_, {}, &Extent::begin);
  uint64_t freed_until = 0;
  for (const Extent chunk : std::exchange(released_, {})) {
    if (chunk.end <= freed_until) continue;
    const auto next = in_use_.lower_bound(chunk.begin);
    Extent hole{next == in_use_.begin() ? header_bytes : std::prev(next)->second,
                next == in_use_.end() ? capacity_ : next->first};
    if (chunk.begin < ahead_.begin) hole.end = std::min(hole.end, ahead_.begin);
    if (chunk.begin >= ahead_.end) hole.begin = std::max(hole.begin, ahead_.end);
    free_extent(spool_, hole);
    freed_until = hole.end;
  }
  return std::exchange(released_bytes_, 0);
}

}  // namespace opscope::tracefile
