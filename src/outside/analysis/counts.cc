#include "outside/analysis/counts.h"

#include <unordered_map>

namespace opscope {

void add_counts(Breakdown& breakdown, const Trace& trace, const CountedTime& counted) {
  struct Sums {
    int64_t calls = 0;
    std::vector<int64_t> counts;
  };
  const std::vector<std::string>& opened = trace.counters.names;
  std::unordered_map<uint32_t, Sums> by_site;
  for (const CallCounts& call : trace.counts) {
    const auto holds = [&](CountedTime::Owner owner) { return counted.holds(owner, static_cast<int64_t>(call.time)); };
    if (std::ranges::none_of(counted.runners(), holds)) continue;
    Sums& sums = by_site[call.site];
    ++sums.calls;
    sums.counts.resize(opened.size());
    for (size_t i = 0; i < opened.size(); ++i) sums.counts[i] = add(sums.counts[i], call.counts[i]);
  }

  breakdown.counters = trace.measurement ? trace.measurement->counters : opened;
  for (const std::string& name : breakdown.counters) {
    const auto index = static_cast<size_t>(std::ranges::find(opened, name) - opened.begin());
    for (Row& row : breakdown.rows) {
      const Sums& sums = by_site[row.site];
      const bool known = sums.calls == row.calls && index < opened.size();
      row.counts.push_back(known ? std::optional(sums.counts[index]) : std::nullopt);
    }
  }
}

}  // namespace opscope
