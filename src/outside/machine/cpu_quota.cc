// The files are described in cgroups(7), proc_pid_mountinfo(5) and the kernel's page on CFS bandwidth control.

#include "outside/machine/cpu_quota.h"

#include <algorithm>
#include <tuple>

#include "common/base/sysfs.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/tracefile/clock.h"

namespace opscope {
namespace {

constexpr int64_t microsecond_ns = 1000;

// This process's place in the hierarchy that has the CPU controller.
struct CpuCgroup {
  std::string path;
  bool is_version_1 = false;
};

bool lists_cpu_controller(std::string_view list) { return std::ranges::count(split(list, ','), "cpu") != 0; }

// Each line is "ID:CONTROLLERS:PATH", and version 2's is "0::PATH". A system may have both versions. A controller that
// version 1 lists is then absent from version 2.
std::optional<CpuCgroup> find_cpu_cgroup(const Path& root) {
  std::optional<CpuCgroup> unified;
  const std::string text = read_text(root / "proc/self/cgroup");
  for (const std::string_view line : split(text, '\n')) {
    const auto parts = split(line, ':');
    if (parts.size() < 3) continue;
    const std::string path(line.substr(parts[0].size() + parts[1].size() + 2));  // A path may have colons too.
    if (lists_cpu_controller(parts[1])) return CpuCgroup{path, true};
    if (parts[0] == "0") unified = CpuCgroup{path, false};
  }
  return unified;
}

// mountinfo writes a space, tab, newline or backslash in a path as a backslash and three octal digits.
Path unescaped_path(std::string_view field) {
  std::string path;
  for (size_t i = 0; i < field.size(); ++i) {
    const bool is_escape = field[i] == '\\' && i + 3 < field.size();
    path += is_escape ? static_cast<char>((field[i + 1] - '0') * 64 + (field[i + 2] - '0') * 8 + (field[i + 3] - '0'))
                      : field[i];
    if (is_escape) i += 3;
  }
  return path;
}

// The folders from a mount point down to the cgroup. `top` is the cgroup that is mounted there, which in a container is
// often not the hierarchy's root. The result is empty if the mount does not hold the cgroup.
std::vector<Path> folders_down_to(const Path& cgroup, const Path& top, const Path& mount_point) {
  auto [unmatched, below] = std::mismatch(top.begin(), top.end(), cgroup.begin(), cgroup.end());
  if (unmatched != top.end()) return {};
  std::vector<Path> folders = {mount_point};
  for (; below != cgroup.end(); ++below) {
    if (*below == "..") return {};  // The cgroup is outside this process's cgroup namespace.
    folders.push_back(folders.back() / *below);
  }
  return folders;
}

// The folders of this process's cgroup and of its ancestors, in the mount that shows the most of them. Each line of
// mountinfo is "ID PARENT DEVICE TOP MOUNT_POINT OPTIONS [TAG...] - TYPE SOURCE CONTROLLERS".
std::vector<Path> cgroup_folders(const Path& root) {
  constexpr ptrdiff_t fields_before_tags = 6;
  const auto cgroup = find_cpu_cgroup(root);
  if (!cgroup) return {};
  std::vector<Path> most;
  const std::string mounts = read_text(root / "proc/self/mountinfo");
  for (const std::string_view line : split(mounts, '\n')) {
    const auto words = split(line, ' ');
    const auto dash = std::ranges::find(words, "-");
    if (dash - words.begin() < fields_before_tags || words.end() - dash < 4) continue;
    if (cgroup->is_version_1 ? dash[1] != "cgroup" || !lists_cpu_controller(dash[3]) : dash[1] != "cgroup2") continue;
    auto folders =
        folders_down_to(cgroup->path, unescaped_path(words[3]), root / unescaped_path(words[4]).relative_path());
    if (folders.size() >= most.size()) most = std::move(folders);
  }
  return most;
}

// The result has only `quota` and `period_ns`. Version 2 has "QUOTA PERIOD" in one file, and writes "max" for no quota.
// Version 1 has a file for each, and writes -1. Both are in microseconds.
std::optional<Throttling> quota_in(const Path& folder) {
  std::string line = sysfs::read_line(folder / "cpu.max");
  if (line.empty())
    line = sysfs::read_line(folder / "cpu.cfs_quota_us") + " " + sysfs::read_line(folder / "cpu.cfs_period_us");
  const auto words = split(line, ' ');
  if (words.size() != 2) return std::nullopt;
  const int64_t quota_us = parse_number<int64_t>(words[0]).value_or(0);
  const int64_t period_us = parse_number<int32_t>(words[1]).value_or(0);
  if (quota_us <= 0 || period_us <= 0) return std::nullopt;
  return Throttling{.quota = static_cast<double>(quota_us) / static_cast<double>(period_us),
                    .period_ns = period_us * microsecond_ns};
}

// The totals since the cgroup was created. Each line of cpu.stat is "KEY VALUE".
std::optional<Throttling> throttling_totals_in(const Path& folder) {
  auto totals = quota_in(folder);
  if (!totals) return std::nullopt;
  bool is_counted = false;
  const std::string statistics = read_text(folder / "cpu.stat");
  for (const std::string_view line : split(statistics, '\n')) {
    const auto words = split(line, ' ');
    const int64_t value = words.size() == 2 ? parse_number<int64_t>(words[1]).value_or(-1) : -1;
    if (value < 0) continue;
    is_counted = is_counted || words[0] == "nr_throttled";
    if (words[0] == "nr_periods") totals->periods = value;
    if (words[0] == "nr_throttled") totals->throttled_periods = value;
    if (words[0] == "throttled_time") totals->throttled_ns = value;
    if (words[0] == "throttled_usec")
      totals->throttled_ns = std::min(value, INT64_MAX / microsecond_ns) * microsecond_ns;
  }
  return is_counted ? totals : std::nullopt;
}

}  // namespace

std::optional<double> cpu_quota(const Path& root) {
  std::optional<double> tightest;
  for (const Path& folder : cgroup_folders(root)) {
    if (const auto limit = quota_in(folder)) tightest = std::min(limit->quota, tightest.value_or(limit->quota));
  }
  return tightest;
}

ThrottlingMeter::ThrottlingMeter(const Path& root) : start_ns_(now_ns()) {
  for (const Path& folder : cgroup_folders(root)) {
    if (const auto totals = throttling_totals_in(folder)) starts_.push_back({folder, *totals});
  }
}

std::optional<Throttling> ThrottlingMeter::read() const {
  // If no cgroup was throttled, the one with the tightest quota is reported.
  const auto rank = [](const Throttling& throttling) { return std::tuple(throttling.throttled_ns, -throttling.quota); };
  std::optional<Throttling> longest;
  for (const Start& start : starts_) {
    auto since = throttling_totals_in(start.folder);
    if (!since) continue;
    since->elapsed_ns = now_ns() - start_ns_;
    for (const auto count : {&Throttling::periods, &Throttling::throttled_periods, &Throttling::throttled_ns})
      (*since).*count = std::max<int64_t>((*since).*count - start.totals.*count, 0);
    if (!longest || rank(*since) > rank(*longest)) longest = since;
  }
  return longest;
}

}  // namespace opscope
