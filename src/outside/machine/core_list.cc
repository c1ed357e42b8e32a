#include "outside/machine/core_list.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "common/base/text.h"
#include "common/base/units.h"

namespace opscope {

std::optional<std::vector<int>> parse_core_list(std::string_view text) {
  constexpr int highest_core = 65535;
  if (text.ends_with('\n')) text.remove_suffix(1);
  std::set<int> cores;
  for (const std::string_view range : split(text, ',')) {
    const size_t dash = range.find('-');
    const auto first = parse_number<int>(range.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : parse_number<int>(range.substr(dash + 1));
    if (!first || !last || *last < *first || *last > highest_core) return std::nullopt;
    for (int core = *first; core <= *last; ++core) cores.insert(core);
  }
  if (cores.empty()) return std::nullopt;
  return std::vector(cores.begin(), cores.end());
}

std::string format_core_list(const std::vector<int>& cores) {
  std::string text;
  for (size_t first = 0, last = 0; first < cores.size(); first = ++last) {
    while (last + 1 < cores.size() && cores[last + 1] == int64_t{cores[last]} + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ",", cores[first]);
    if (last > first) text += fmt::format("-{}", cores[last]);
  }
  return text;
}

std::string describe_cores(const std::vector<int>& cores) {
  return (cores.size() == 1 ? "core " : "cores ") + format_core_list(cores);
}

std::vector<int> cores_in_both(const std::vector<int>& a, const std::vector<int>& b) {
  std::vector<int> cores;
  std::ranges::set_intersection(a, b, std::back_inserter(cores));
  return cores;
}

std::vector<int> cores_in_either(const std::vector<int>& a, const std::vector<int>& b) {
  std::vector<int> cores;
  std::ranges::set_union(a, b, std::back_inserter(cores));
  return cores;
}

std::vector<int> allowed_cores() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

void confine_to(const std::vector<int>& cores) {
  cpu_set_t set{};
  for (const int core : cores) CPU_SET(core, &set);
  sched_setaffinity(0, sizeof set, &set);
}

}  // namespace opscope
