#include "outside/machine/topology.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <tuple>

#include "common/base/sysfs.h"
#include "common/base/text.h"
#include "outside/machine/arm_cores.h"
#include "outside/machine/core_list.h"

namespace opscope {
namespace {

// Cores of one design are in different clusters if one is this many times as fast. Smaller steps come from the quality
// of the silicon. On x86 those are large: a favoured core's turbo is up to a seventh higher than its neighbours'.
constexpr double least_step_on_arm = 1.1;
constexpr double least_step_on_x86 = 1.25;

// A number that is not known is 0.
struct CoreFacts {
  int number = 0;
  uint32_t midr = 0;
  std::string design;
  bool is_efficient = false;
  int64_t capacity = 0;  // The scheduler's estimate of its speed, where the fastest core has 1024.
  int64_t max_frequency_hz = 0;
};

struct ProcessorList {
  std::string model_name;
  std::map<int, uint32_t> midr_by_core;
};

// The text may be hexadecimal, as an Arm core's ID is.
int64_t number_in(const std::string& text) { return std::max<int64_t>(std::strtoll(text.c_str(), nullptr, 0), 0); }

std::vector<int> core_list_in(const Path& file) {
  return parse_core_list(read_text(file)).value_or(std::vector<int>());
}

// Each line of /proc/cpuinfo is "key : value", and each core's lines begin with "processor : NUMBER".
ProcessorList read_processor_list(const Path& root) {
  const std::string text = read_text(root / "proc/cpuinfo");
  ProcessorList list;
  int core = 0;
  for (const std::string_view line : split(text, '\n')) {
    if (!contains(line, ": ")) continue;
    const std::string value(line.substr(line.find(": ") + 2));
    if (line.starts_with("processor")) core = static_cast<int>(number_in(value));
    if (line.starts_with("model name")) list.model_name = value;
    if (line.starts_with("CPU implementer")) list.midr_by_core[core] |= static_cast<uint32_t>(number_in(value)) << 24;
    if (line.starts_with("CPU part")) list.midr_by_core[core] |= static_cast<uint32_t>(number_in(value)) << 4;
  }
  return list;
}

// A container may renumber the cores in /proc/cpuinfo, so the register in /sys comes first. Where that is missing too
// and all the listed cores are alike, so is this one.
uint32_t midr_of(int core, const Path& folder, const ProcessorList& list) {
  if (const int64_t midr = number_in(read_text(folder / "regs/identification/midr_el1")); midr != 0)
    return static_cast<uint32_t>(midr) & midr_design_bits;
  if (list.midr_by_core.contains(core)) return list.midr_by_core.at(core);
  const uint32_t first = list.midr_by_core.empty() ? 0 : list.midr_by_core.begin()->second;
  return std::ranges::all_of(list.midr_by_core, [&](const auto& entry) { return entry.second == first; }) ? first : 0;
}

// A figure that some cores lack cannot tell the cores apart.
void forget_unless_all_have(std::vector<CoreFacts>& cores, int64_t CoreFacts::* figure) {
  if (std::ranges::count(cores, 0, figure) == 0) return;
  for (CoreFacts& core : cores) core.*figure = 0;
}

std::vector<CoreFacts> read_cores(const Path& root, const std::vector<int>& online, const ProcessorList& list) {
  const std::vector<int> intel_big = core_list_in(root / "sys/devices/cpu_core/cpus");
  const std::vector<int> intel_little = cores_in_either(core_list_in(root / "sys/devices/cpu_atom/cpus"),
                                                        core_list_in(root / "sys/devices/cpu_lowpower/cpus"));
  std::vector<CoreFacts> cores;
  for (const int number : online) {
    const Path folder = root / fmt::format("sys/devices/system/cpu/cpu{}", number);
    CoreFacts core{.number = number,
                   .midr = midr_of(number, folder, list),
                   .capacity = sysfs::read_integer(folder / "cpu_capacity").value_or(0),
                   .max_frequency_hz = sysfs::read_integer(folder / "cpufreq/cpuinfo_max_freq").value_or(0) * 1000};
    if (core.midr != 0) {
      ArmDesign design = arm_design(core.midr);
      core.design = std::move(design.name);
      core.is_efficient = design.is_efficient;
    } else if (!intel_big.empty() && !intel_little.empty()) {
      core.is_efficient = std::ranges::binary_search(intel_little, number);
      core.design = core.is_efficient ? "E-core" : "P-core";
    }
    cores.push_back(std::move(core));
  }
  forget_unless_all_have(cores, &CoreFacts::capacity);
  forget_unless_all_have(cores, &CoreFacts::max_frequency_hz);
  return cores;
}

bool are_alike(const CoreFacts& a, const CoreFacts& b) {
  const double step = a.midr != 0 ? least_step_on_arm : least_step_on_x86;
  const auto are_close = [&](int64_t CoreFacts::* figure) {
    const auto [low, high] = std::minmax(a.*figure, b.*figure);
    return static_cast<double>(high) <= step * static_cast<double>(low);
  };
  return a.design == b.design && are_close(&CoreFacts::capacity) && are_close(&CoreFacts::max_frequency_hz);
}

// Each group is a cluster. The groups, and the cores in each, go from the fastest to the slowest.
std::vector<std::vector<CoreFacts>> group_cores(std::vector<CoreFacts> cores) {
  std::ranges::stable_sort(cores, std::greater(), [](const CoreFacts& core) {
    return std::tuple(core.capacity, !core.is_efficient, core.max_frequency_hz);
  });
  std::vector<std::vector<CoreFacts>> groups;
  for (CoreFacts& core : cores) {
    auto group = std::ranges::find_if(groups, [&](const auto& earlier) { return are_alike(earlier.back(), core); });
    if (group == groups.end()) group = groups.emplace(groups.end());
    group->push_back(std::move(core));
  }
  return groups;
}

// The slowest cluster is little. So is every cluster of an efficient design, unless there is no other design.
size_t count_big_clusters(const std::vector<std::vector<CoreFacts>>& groups) {
  if (groups.size() < 2) return groups.size();
  size_t count = groups.size() - 1;
  while (!groups[0][0].is_efficient && groups[count - 1][0].is_efficient) --count;
  return count;
}

Cluster cluster_of(const std::vector<CoreFacts>& group) {
  Cluster cluster{group[0].design};
  for (const CoreFacts& core : group) {
    cluster.cores.push_back(core.number);
    if (core.max_frequency_hz > cluster.max_frequency_hz.value_or(0)) cluster.max_frequency_hz = core.max_frequency_hz;
  }
  std::ranges::sort(cluster.cores);
  return cluster;
}

// A cluster is called big or little where the name of its design is unknown, or is another cluster's too.
void add_sizes_to_names(Topology& topology) {
  const std::vector<Cluster> by_design = topology.clusters;
  for (size_t i = 0; i < by_design.size(); ++i) {
    const std::string& design = by_design[i].name;
    if (!design.empty() && std::ranges::count(by_design, design, &Cluster::name) == 1) continue;
    const char* size = i < topology.big_clusters ? "big" : "little";
    topology.clusters[i].name = design.empty() ? size : fmt::format("{} {}", size, design);
  }
}

std::string board_or_chip(const Path& root) {
  std::string name = sysfs::read_line(root / "sys/firmware/devicetree/base/model");
  if (name.empty()) name = arm_chip_name();
  return name.empty() ? sysfs::read_line(root / "sys/devices/soc0/machine") : name;
}

}  // namespace

Topology read_topology(const Path& root, const std::vector<int>& allowed) {
  const Path folder = root / "sys/devices/system/cpu";
  const ProcessorList list = read_processor_list(root);
  const std::vector<int> online = cores_in_either(core_list_in(folder / "online"), allowed);
  const auto groups = group_cores(read_cores(root, online, list));

  Topology topology{.processor = list.model_name, .big_clusters = count_big_clusters(groups), .allowed_cores = allowed};
  std::ranges::set_difference(core_list_in(folder / "present"), online, std::back_inserter(topology.offline_cores));
  topology.isolated_cores = core_list_in(folder / "isolated");
  std::ranges::transform(groups, std::back_inserter(topology.clusters), cluster_of);
  if (!groups.empty() && groups[0][0].midr != 0) {
    topology.processor = joined_names(topology.clusters);
    if (const std::string board = board_or_chip(root); !board.empty()) topology.processor += " (" + board + ")";
  }
  if (groups.size() == 1 && groups[0][0].design.empty()) topology.clusters[0].name = list.model_name;
  if (groups.size() > 1) add_sizes_to_names(topology);
  return topology;
}

const Topology& this_topology() {
  static const Topology topology = read_topology("/", allowed_cores());
  return topology;
}

std::vector<Cluster> clusters_among(const std::vector<Cluster>& clusters, const std::vector<int>& cores) {
  std::vector<Cluster> parts = clusters;
  for (Cluster& part : parts) part.cores = cores_in_both(part.cores, cores);
  std::erase_if(parts, [](const Cluster& part) { return part.cores.empty(); });
  return parts;
}

std::string joined_names(const std::vector<Cluster>& clusters) {
  std::vector<std::string_view> names;
  for (const Cluster& cluster : clusters) {
    if (std::ranges::count(names, cluster.name) == 0) names.emplace_back(cluster.name);
  }
  return fmt::format("{}", fmt::join(names, " + "));
}

}  // namespace opscope
