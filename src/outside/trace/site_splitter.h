// Divides the calls of sites among copies of those sites, so that a report has a row for each copy.
#pragma once

#include <functional>

#include "outside/trace/trace.h"

namespace opscope {

// Gives each of the lane's spans, in order, the site that `site_of(span)` returns. Its copy in Lane::linked gets it
// too.
void change_sites(Lane& lane, auto site_of) {
  auto linked = lane.linked.begin();
  for (size_t i = 0; i < lane.size(); ++i) {
    const uint32_t old_site = lane.site[i];
    lane.site[i] = site_of(i);
    while (linked != lane.linked.end() && linked->start_ns < lane.start_ns[i]) ++linked;
    if (linked != lane.linked.end() && linked->start_ns == lane.start_ns[i] && linked->site == old_site)
      (linked++)->site = lane.site[i];
  }
}

class SiteSplitter {
 public:
  explicit SiteSplitter(Trace& trace) : trace_(trace), variants_(trace.sites.size()) {}

  // Returns a site for one more group of the calls of `site`, whose first call has these shapes. The first group keeps
  // the site itself, so that a site with only one group stays as it is.
  uint32_t add_variant(uint32_t site, uint32_t shapes);

  // Gives each span the site that `site_of(lane, span)` returns. It is asked for each lane's spans in order. A call's
  // layers, costs, counters and launches move with it.
  void move_calls(const std::function<uint32_t(const Lane&, size_t)>& site_of);

 private:
  struct Variant {
    uint32_t site = 0;
    uint32_t first_shapes = 0;
  };

  void copy_operators(ResolvedModel& model) const;

  Trace& trace_;
  std::vector<std::vector<Variant>> variants_;  // indexed by the ids of the original sites
};

}  // namespace opscope
