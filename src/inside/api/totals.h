// Sums a session's spans by site.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "common/tracefile/definitions.h"

namespace opscope::api {

struct SiteTotal {
  Site site;
  int64_t calls = 0;
  int64_t total_ns = 0;
  int64_t last_ns = 0;
  uint64_t first_start = UINT64_MAX;
  uint64_t last_start = 0;
};

class SiteTotals {
 public:
  void add(const tracefile::Span& span);  // Its times are in nanoseconds.

  // Returns the totals of equal sites as one, in the order of their first calls.
  std::vector<SiteTotal> merged(const tracefile::Definitions& definitions) const;

 private:
  std::unordered_map<uint32_t, SiteTotal> by_site_;
};

}  // namespace opscope::api
