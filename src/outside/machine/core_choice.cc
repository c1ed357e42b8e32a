#include "outside/machine/core_choice.h"

#include <sched.h>

#include <algorithm>
#include <span>

#include "common/base/text.h"
#include "common/base/units.h"
#include "outside/machine/core_list.h"

namespace opscope {
namespace {

// The cores of the fewest first clusters that have at least `count` cores together.
std::vector<int> first_clusters(std::span<const Cluster> clusters, size_t count = SIZE_MAX) {
  std::vector<int> cores;
  for (const Cluster& cluster : clusters) {
    if (cores.size() < count) cores = cores_in_either(cores, cluster.cores);
  }
  return cores;
}

std::vector<int> cores_of_size(const Topology& topology, bool big) {
  const std::span<const Cluster> all = topology.clusters;
  return first_clusters(big ? all.first(topology.big_clusters) : all.subspan(topology.big_clusters));
}

std::string hint_on_allowed(const Topology& topology) {
  return fmt::format("choose among {}", describe_cores(topology.allowed_cores));
}

tl::unexpected<Error> not_allowed(std::string_view option, const std::vector<int>& cores, const Topology& topology) {
  return fail(ErrorId::usage,
              fmt::format("--cores {}: opscope may not run on {}, because of its affinity or its cpuset", option,
                          describe_cores(cores)),
              hint_on_allowed(topology));
}

Result<std::vector<int>> listed_cores(std::string_view option, const Topology& topology) {
  std::vector<int> cores = *parse_core_list(option);
  const std::vector<int> online = first_clusters(topology.clusters);
  const std::vector<int> open = cores_in_either(topology.allowed_cores, cores_in_both(topology.isolated_cores, online));
  for (const int core : cores) {
    if (std::ranges::binary_search(open, core)) continue;
    if (std::ranges::binary_search(online, core)) return not_allowed(option, {core}, topology);
    const bool is_offline = std::ranges::binary_search(topology.offline_cores, core);
    return fail(ErrorId::usage,
                fmt::format("--cores {}: core {} {}", option, core, is_offline ? "is offline" : "does not exist"),
                hint_on_allowed(topology));
  }
  return cores;
}

Result<std::vector<int>> named_cores(std::string_view name, const Topology& topology) {
  const std::vector<int> cores = cores_of_size(topology, name == "big");
  if (cores.empty()) {
    return fail(ErrorId::usage,
                fmt::format("--cores {}: there are no {} cores, because all the cores{} are equal", name, name,
                            topology.offline_cores.empty() ? "" : " that are online"),
                "leave --cores out, or " + hint_on_allowed(topology));
  }
  std::vector<int> allowed = cores_in_both(cores, topology.allowed_cores);
  if (allowed.empty()) return not_allowed(name, cores, topology);
  return allowed;
}

CoreChoice choose_listed(std::vector<int> cores, int threads, const Topology& topology) {
  CoreChoice choice{std::move(cores)};
  const std::vector<Cluster> parts = clusters_among(topology.clusters, choice.cores);
  choice.leaves_kind_open = first_clusters(parts, threads) != choice.cores;
  if (choice.leaves_kind_open) {
    choice.warnings.push_back(Warning{
        "unequal-cores",
        fmt::format("{} are unequal, and {} may run on either kind, so no peaks apply; give cores of one kind, such as "
                    "--cores {}",
                    describe_cores(choice.cores), plural(threads, "thread"), format_core_list(parts[0].cores))});
  }
  return choice;
}

CoreChoice choose_default(int threads, bool has_more_threads, const Topology& topology) {
  const std::vector<int> big = cores_in_both(cores_of_size(topology, true), topology.allowed_cores);
  const size_t wanted = std::max<size_t>(threads, has_more_threads ? big.size() : 0);
  CoreChoice choice{first_clusters(clusters_among(topology.clusters, topology.allowed_cores), wanted)};
  if (!big.empty() && choice.cores.size() > big.size()) {
    choice.warnings.push_back(
        Warning{"unequal-cores",
                fmt::format("{} threads are more than the {}, so they ran on little cores too, which may hold the "
                            "others back; --threads {} stays on the big ones",
                            threads, plural(std::ssize(big), "big core"), big.size())});
  }
  return choice;
}

bool names_a_size(std::string_view option) { return one_of(lowercase(option), {"big", "little"}); }

}  // namespace

Result<> check_cores_option(std::string_view option) {
  if (names_a_size(option) || parse_core_list(option)) return {};
  return fail(ErrorId::usage, fmt::format("\"{}\" is not big, little, or a list of cores such as 0,2,4-5", option));
}

Result<> check_still_confined(pid_t thread, const std::vector<int>& cores) {
  cpu_set_t now{};
  const bool are_cores_alike = this_topology().clusters.size() < 2 && this_topology().isolated_cores.empty();
  if (cores.empty() || are_cores_alike || sched_getaffinity(thread, sizeof now, &now) != 0) return {};
  for (const int core : cores) CPU_CLR(core, &now);
  if (CPU_COUNT(&now) == 0) return {};
  return fail(ErrorId::system, fmt::format("the system did not keep the work on {}", describe_cores(cores)),
              "a phone takes cores offline when it is hot or idle; try again, or choose others with --cores");
}

Result<std::vector<int>> cores_within(std::string_view option, const Topology& topology) {
  if (option.empty()) return topology.allowed_cores;
  TRY(check_cores_option(option));
  return names_a_size(option) ? named_cores(lowercase(option), topology) : listed_cores(option, topology);
}

Result<CoreChoice> choose_cores(std::string_view option, int threads, bool has_more_threads, const Topology& topology) {
  if (option.empty()) return choose_default(threads, has_more_threads, topology);
  std::vector<int> cores = TRY(cores_within(option, topology));
  if (!names_a_size(option)) return choose_listed(std::move(cores), threads, topology);
  return CoreChoice{has_more_threads ? cores : first_clusters(clusters_among(topology.clusters, cores), threads)};
}

}  // namespace opscope
