// Keeps count of the bytes that each holder has, as a process allocates and frees.
#pragma once

#include <unordered_map>

#include "outside/analysis/breakdown.h"

namespace opscope {

// An account is the part of a holder's memory that one origin allocated in one way.
class Accounts {
 public:
  static constexpr uint32_t unused_arena = 0;

  Accounts(const Trace& trace, const Breakdown& breakdown);

  // `site` is the operator or the range that holds the memory, or 0 if the origin's function does.
  uint32_t find(uint32_t site, uint32_t origin, bool is_mapped);
  uint32_t holder_of(uint32_t account) const { return accounts_[account].holder; }

  // Sums amounts that are indexed by account. The result has the most bytes first, and no holder without any.
  std::vector<Holder> holders(std::span<const int64_t> bytes) const;

 private:
  struct Account {
    uint32_t holder;
    uint32_t origin;
    bool is_mapped;
  };

  const Trace& trace_;
  std::vector<std::string> site_names_;
  std::unordered_map<uint64_t, uint32_t> by_site_and_origin_;
  std::map<std::tuple<HolderKind, std::string, std::string, int>, uint32_t> holders_by_name_;
  std::vector<Account> accounts_;
  std::vector<Holder> holders_;
};

// The bytes in each account, now and at the peak. Marking a peak takes constant time, because a heap that grows has a
// new one with every allocation.
class Ledger {
 public:
  void change(uint32_t account, int64_t bytes);
  void mark_peak() { ++peaks_; }

  const std::vector<int64_t>& now() const { return now_; }
  std::vector<int64_t> at_peak() const;

 private:
  struct Saved {
    int64_t bytes = 0;  // what the account held at peak number `peak`
    uint64_t peak = 0;
  };

  std::vector<int64_t> now_;
  std::vector<Saved> saved_;
  uint64_t peaks_ = 0;
};

}  // namespace opscope
