#include "inside/api/totals.h"

#include <algorithm>

#include "common/tracefile/same_sites.h"

namespace opscope::api {
namespace {

void add_total(SiteTotal& total, const SiteTotal& more) {
  total.calls += more.calls;
  total.total_ns += more.total_ns;
  total.first_start = std::min(total.first_start, more.first_start);
  if (more.last_start >= total.last_start)
    std::tie(total.last_start, total.last_ns) = std::pair(more.last_start, more.last_ns);
}

}  // namespace

void SiteTotals::add(const tracefile::Span& span) {
  const auto ns = static_cast<int64_t>(span.duration);
  add_total(by_site_[span.site],
            {.calls = 1, .total_ns = ns, .last_ns = ns, .first_start = span.start, .last_start = span.start});
}

std::vector<SiteTotal> SiteTotals::merged(const tracefile::Definitions& definitions) const {
  std::set<uint32_t> called;
  for (const auto& [site, total] : by_site_) called.insert(site);
  const tracefile::Renumbered renumbered(definitions, called, {});
  std::vector<Site> sites = renumbered.sites();
  const std::vector<uint32_t> first_copy = merge_same_sites(sites);

  std::vector<SiteTotal> totals(sites.size());
  for (const auto& [site, total] : by_site_) add_total(totals[first_copy[renumbered.site(site)]], total);
  for (size_t site = 0; site < sites.size(); ++site) totals[site].site = std::move(sites[site]);
  std::erase_if(totals, [](const SiteTotal& total) { return total.calls == 0 || total.site.id == 0; });
  std::ranges::stable_sort(totals, {}, &SiteTotal::first_start);
  return totals;
}

}  // namespace opscope::api
