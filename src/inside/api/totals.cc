#include "inside/api/totals.h"

#include <unistd.h>

#include <algorithm>

#include "common/base/wire.h"
#include "common/tracefile/same_sites.h"

namespace opscope::api {
namespace {

std::vector<Site> read_sites(const tracefile::Contents& contents) {
  std::vector<Site> sites(1);
  for (const tracefile::Record& record : contents.records) {
    auto site = record.type == Site::record_type ? wire::decode<Site>(record.payload).value_or(Site()) : Site();
    if (site.id == 0) continue;
    sites.resize(std::max<size_t>(sites.size(), site.id + 1));
    sites[site.id] = std::move(site);
  }
  return sites;
}

}  // namespace

std::vector<SiteTotal> total_spans(const tracefile::Contents& contents, uint64_t from, uint64_t to) {
  std::vector<Site> sites = read_sites(contents);
  const std::vector<uint32_t> first_copy = merge_same_sites(sites);
  std::vector<SiteTotal> totals(sites.size());
  for (const tracefile::SpanChunk& chunk : contents.span_chunks) {
    if (chunk.process != static_cast<uint32_t>(getpid()) || chunk.spans.empty() || chunk.spans.back().start < from)
      continue;
    for (const tracefile::Span& span : chunk.spans) {
      const uint64_t duration = tracefile::observe(span.duration);
      if (span.start < from || span.start > to || duration == tracefile::still_open || span.site >= sites.size())
        continue;
      SiteTotal& total = totals[first_copy[span.site]];
      const int64_t ns = contents.to_ns(span.start + duration) - contents.to_ns(span.start);
      ++total.calls;
      total.total_ns += ns;
      total.first_start = std::min(total.first_start, span.start);
      if (span.start >= total.last_start) std::tie(total.last_start, total.last_ns) = std::pair(span.start, ns);
    }
  }
  for (size_t site = 0; site < sites.size(); ++site) totals[site].site = std::move(sites[site]);
  std::erase_if(totals, [](const SiteTotal& total) { return total.calls == 0; });
  std::ranges::stable_sort(totals, {}, &SiteTotal::first_start);
  return totals;
}

}  // namespace opscope::api
