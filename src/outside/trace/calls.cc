#include "outside/trace/calls.h"

#include <algorithm>
#include <span>

#include "common/graph/interception.h"
#include "outside/trace/site_levels.h"

namespace opscope {
namespace {

bool has_self_nested_span(const Lane& lane) {
  for (size_t i = 1; i < lane.size(); ++i) {
    if (lane.site[i] == lane.site[i - 1] && lane.start_ns[i] < lane.end_ns(i - 1)) return true;
  }
  return false;
}

void merge_calls_in(Lane& lane, const std::vector<Level>& levels) {
  const auto is_call = [&](size_t i) { return levels[lane.site[i]] <= Level::op; };
  const auto has_sibling = [&](size_t i, int64_t parent_end) {
    const auto later = std::span(lane.start_ns).subspan(i + 1);
    auto next = i + 1 + static_cast<size_t>(std::ranges::lower_bound(later, lane.end_ns(i)) - later.begin());
    while (next < lane.size() && lane.start_ns[next] < parent_end && !is_call(next)) ++next;
    return next < lane.size() && lane.start_ns[next] < parent_end;
  };
  struct Parent {
    int64_t end;
    uint32_t site;
    bool has_child;
  };
  std::vector<Parent> stack;
  size_t kept = 0;
  for (size_t i = 0; i < lane.size(); ++i) {
    if (is_call(i)) {
      while (!stack.empty() && stack.back().end <= lane.start_ns[i]) stack.pop_back();
      if (!stack.empty()) {
        Parent& parent = stack.back();
        if (parent.site == lane.site[i] && !parent.has_child && !has_sibling(i, parent.end)) continue;
        parent.has_child = true;
      }
      stack.push_back({lane.end_ns(i), lane.site[i], false});
    }
    lane.move(i, kept++);
  }
  lane.shorten(kept);
}

// `intercepts` has an entry for each site. The inner call is the one that stays, because it has the operator's time.
void remove_intercepted_calls(Lane& lane, const std::vector<Level>& levels, const std::vector<bool>& intercepts) {
  std::vector<bool> is_repeated(lane.size());
  std::vector<size_t> stack;
  for (size_t i = 0; i < lane.size(); ++i) {
    if (levels[lane.site[i]] != Level::op) continue;
    while (!stack.empty() && lane.end_ns(stack.back()) <= lane.start_ns[i]) stack.pop_back();
    if (stack.size() >= 2 && intercepts[lane.site[stack.back()]] && lane.site[stack.end()[-2]] == lane.site[i])
      is_repeated[stack.end()[-2]] = true;
    stack.push_back(i);
  }
  size_t kept = 0;
  for (size_t i = 0; i < is_repeated.size(); ++i) {
    if (!is_repeated[i]) lane.move(i, kept++);
  }
  lane.shorten(kept);
}

}  // namespace

void merge_same_calls(Trace& trace) {
  std::vector<bool> intercepts;
  for (const Site& site : trace.sites) intercepts.push_back(intercepts_call(site.type));
  const bool has_interceptions = std::ranges::count(intercepts, true) > 0;
  const std::vector<Level> levels = levels_of_sites(trace);
  for (Lane& lane : trace.lanes) {
    if (!lane.device && has_interceptions) remove_intercepted_calls(lane, levels, intercepts);
    if (!lane.device && has_self_nested_span(lane)) merge_calls_in(lane, levels);
  }
}

}  // namespace opscope
