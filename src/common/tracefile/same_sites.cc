#include "common/tracefile/same_sites.h"

#include <functional>
#include <numeric>
#include <tuple>

namespace opscope {
namespace {

auto identity_of(const Site& site) {
  return std::tie(site.model, site.parent, site.subgraph, site.level, site.role, site.name, site.type, site.phase,
                  site.dialect);
}

size_t hash_of(const Site& site) {
  size_t hash = 0;
  const auto mix = [&]<class T>(const T& part) {
    hash = (hash ^ hash >> 32 ^ std::hash<T>()(part)) * 0x9e3779b97f4a7c15;
  };
  std::apply([&](const auto&... parts) { (mix(parts), ...); }, identity_of(site));
  return hash;
}

}  // namespace

std::vector<uint32_t> merge_same_sites(std::vector<Site>& sites) {
  std::vector<uint32_t> first(sites.size());
  std::iota(first.begin(), first.end(), 0);
  // A hash table of ids, in which 0 is an empty slot. A map's nodes would take over half as much memory as the sites.
  std::vector<uint32_t> known(2 * sites.size());
  for (Site& site : sites) {
    if (site.model >= sites.size()) site.model = 0;
    site.parent = site.parent < sites.size() ? first[site.parent] : 0;
    if (site.id == 0 || site.id == site.model || !site.inputs.empty() || !site.outputs.empty()) continue;
    size_t slot = hash_of(site) % known.size();
    while (known[slot] != 0 && identity_of(sites[known[slot]]) != identity_of(site)) slot = (slot + 1) % known.size();
    if (known[slot] == 0) known[slot] = site.id;
    first[site.id] = known[slot];
  }
  return first;
}

}  // namespace opscope
