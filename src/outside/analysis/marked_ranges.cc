#include "outside/analysis/marked_ranges.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "common/base/saturating.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "outside/analysis/counted_time.h"
#include "outside/trace/merge_sites.h"

namespace opscope {
namespace {

constexpr std::string_view other_ranges = "(other ranges)";

// A range that holds other sites is a part of their names, so it always stays.
std::vector<uint32_t> foldable_ranges(const Trace& trace) {
  std::vector<bool> is_parent(trace.sites.size());
  for (const Site& site : trace.sites) is_parent[site.parent] = true;
  std::vector<uint32_t> ranges;
  for (const Site& site : trace.sites) {
    if (is_marked_range(site) && !is_parent[site.id]) ranges.push_back(site.id);
  }
  return ranges;
}

std::vector<int64_t> counted_ns_by_site(const Trace& trace, Counting counting) {
  const CountedTime counted(trace, counting);
  std::vector<int64_t> sums(trace.sites.size());
  for (const Lane& lane : trace.lanes) {
    const CountedTime::Owner owner = counted.owner_of(lane);
    for (size_t i = 0; i < lane.size(); ++i) {
      if (counted.holds(owner, lane.start_ns[i])) sums[lane.site[i]] = add(sums[lane.site[i]], lane.duration_ns[i]);
    }
  }
  return sums;
}

// Removes the `count` ranges with the most time from the list.
void remove_longest(std::vector<uint32_t>& ranges, ptrdiff_t count, const std::vector<int64_t>& ns_by_site) {
  std::ranges::nth_element(ranges, ranges.begin() + count, {},
                           [&](uint32_t site) { return std::pair(-ns_by_site[site], site); });
  ranges.erase(ranges.begin(), ranges.begin() + count);
}

}  // namespace

bool is_marked_range(const Site& site) {
  return site.level == Level::scope && site.role == Role::work &&
         one_of(site.type, {"range", "nvtx", "user_annotation"});
}

void fold_range_names(Trace& trace, Counting counting, size_t most) {
  std::vector<uint32_t> folded = foldable_ranges(trace);
  if (folded.size() <= most) return;
  remove_longest(folded, static_cast<ptrdiff_t>(most), counted_ns_by_site(trace, counting));

  std::vector<uint32_t> kept_as(trace.sites.size());
  std::iota(kept_as.begin(), kept_as.end(), 0);
  std::map<std::tuple<uint32_t, std::string_view, std::string_view>, uint32_t> shared_sites;
  for (const uint32_t id : folded) {
    Site& site = trace.sites[id];
    kept_as[id] = shared_sites.try_emplace({site.model, site.type, site.phase}, id).first->second;
    site.name = other_ranges;
    site.parent = 0;
  }
  merge_sites(trace, kept_as);
  trace.notices.push_back(
      Warning{"ranges-folded",
              fmt::format("only the {} range names with the most time have rows; \"{}\" sums {} more",
                          with_commas(static_cast<int64_t>(most)), other_ranges, with_commas(std::ssize(folded)))});
}

}  // namespace opscope
