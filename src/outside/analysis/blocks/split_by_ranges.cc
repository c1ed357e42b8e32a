#include "outside/analysis/blocks/split_by_ranges.h"

#include <algorithm>
#include <unordered_map>

#include "outside/analysis/marked_ranges.h"
#include "outside/runtimes/dialect.h"
#include "outside/trace/launches.h"
#include "outside/trace/path_sites.h"
#include "outside/trace/site_splitter.h"

namespace opscope {
namespace {

// A program that gives each request a range with its own name would get a row for nearly every span, and no useful
// tree.
constexpr size_t most_sites_in_ranges = 200'000;

// Returns, for each site, whether its spans are frames. An unknown tool's events are all read as operators, so there a
// frame is one of no known kind that encloses others.
std::vector<bool> frame_sites(const Trace& trace) {
  std::vector<bool> is_frame(trace.sites.size());
  for (const Lane& lane : trace.lanes) {
    for (size_t i = 1; i < lane.size() && !lane.device && trace.source.runtime == unknown_runtime; ++i) {
      if (lane.start_ns[i] < lane.end_ns(i - 1) && lane.end_ns(i) <= lane.end_ns(i - 1))
        is_frame[lane.site[i - 1]] = true;
    }
  }
  for (const Site& site : trace.sites) {
    const bool is_enclosing_event = is_frame[site.id] && site.level == Level::op && kind_of_site(site) == Kind::other;
    is_frame[site.id] = is_enclosing_event || is_marked_range(site);
  }
  return is_frame;
}

class RangeSplitter {
 public:
  explicit RangeSplitter(Trace& trace) : trace_(trace), is_frame_(frame_sites(trace)) {}

  void split() {
    if (std::ranges::count(is_frame_, true) == 0) return;
    std::vector<std::vector<uint32_t>> columns;
    for (const Lane& lane : trace_.lanes) columns.push_back(lane.device ? lane.site : sites_in_ranges(lane));
    if (added_.size() > most_sites_in_ranges) return;
    for (size_t lane = 0; lane < columns.size(); ++lane)
      change_sites(trace_.lanes[lane], [&](size_t span) { return columns[lane][span]; });
    std::ranges::move(added_, std::back_inserter(trace_.sites));
    link_launches(trace_);
  }

 private:
  uint32_t add_site(Site site) {
    site.id = static_cast<uint32_t>(trace_.sites.size() + added_.size());
    return added_.emplace_back(std::move(site)).id;
  }

  // Returns the site that states the path of `frame` inside the path `outer`, which is 0 outside every frame.
  uint32_t path_site(uint32_t outer, uint32_t frame) {
    uint32_t& id = paths_[uint64_t{outer} << 32 | frame];
    if (id != 0) return id;
    const std::string_view outer_path = outer == 0 ? std::string_view() : added_[outer - trace_.sites.size()].name;
    return id = add_site({.level = Level::scope,
                          .name = nested_path(outer_path, trace_.sites[frame].name),
                          .type = std::string(path_type),
                          .dialect = std::string(dialects::plain)});
  }

  uint32_t operator_site(uint32_t path, uint32_t original) {
    uint32_t& id = operators_[uint64_t{path} << 32 | original];
    if (id != 0) return id;
    Site copy = trace_.sites[original];
    copy.parent = path;
    return id = add_site(std::move(copy));
  }

  std::vector<uint32_t> sites_in_ranges(const Lane& lane) {
    std::vector<uint32_t> sites = lane.site;
    std::vector<std::pair<int64_t, uint32_t>> open;  // the end and the path of each frame
    for (size_t i = 0; i < lane.size() && added_.size() <= most_sites_in_ranges; ++i) {
      while (!open.empty() && open.back().first <= lane.start_ns[i]) open.pop_back();
      if (is_frame_[sites[i]])
        open.emplace_back(lane.end_ns(i), path_site(open.empty() ? 0 : open.back().second, sites[i]));
      if (!open.empty() && trace_.sites[sites[i]].level == Level::op)
        sites[i] = operator_site(open.back().second, sites[i]);
    }
    return sites;
  }

  Trace& trace_;
  const std::vector<bool> is_frame_;
  std::vector<Site> added_;                           // their ids follow those of the trace's own sites
  std::unordered_map<uint64_t, uint32_t> paths_;      // by the outer path and the frame
  std::unordered_map<uint64_t, uint32_t> operators_;  // by the path and the original site
};

}  // namespace

void split_by_ranges(Trace& trace) {
  const bool has_own_places = trace.model || std::ranges::any_of(trace.sites, [](const Site& site) {
                                return site.level == Level::op && (site.parent != 0 || !site.outputs.empty());
                              });
  // Performance counters name only the site of their call, so they could not follow it.
  if (!has_own_places && trace.counts.empty()) RangeSplitter(trace).split();
}

}  // namespace opscope
