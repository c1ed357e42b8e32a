#include "outside/machine/conditions/energy.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "common/base/sysfs.h"
#include "common/base/units.h"

namespace opscope {
namespace {

// Sums the counters of powercap's packages.
class PackageMeter final : public EnergyMeter {
 public:
  // A package's sub-zones, such as "core", are part of it, and "psys" overlaps it. A package that has two interfaces is
  // listed twice under one name.
  static std::unique_ptr<EnergyMeter> find(const Path& root) {
    auto meter = std::make_unique<PackageMeter>();
    for (const Path& zone : sysfs::entries(root / "sys/class/powercap")) {
      const std::string name = sysfs::read_line(zone / "name");
      if (!name.starts_with("package-")) continue;
      meter->counters_[name] = {zone / "energy_uj", sysfs::read_integer(zone / "max_energy_range_uj").value_or(0)};
    }
    const auto is_readable = [](const auto& entry) { return sysfs::read_integer(entry.second.file).has_value(); };
    if (meter->counters_.empty() || !std::ranges::all_of(meter->counters_, is_readable)) return nullptr;
    return meter;
  }

  std::string name() const override {
    std::string names;
    for (const auto& [name, counter] : counters_) names += (names.empty() ? "" : " + ") + name;
    return names;
  }

  std::optional<double> read(int64_t time_ns) override {
    const int64_t elapsed_ns = time_ns - std::exchange(last_ns_, time_ns);
    for (auto& [name, counter] : counters_) has_lost_count_ = has_lost_count_ || !add(counter, elapsed_ns);
    return has_lost_count_ ? std::nullopt : std::optional(used_uj_ / 1e6);
  }

 private:
  struct Counter {
    Path file;
    int64_t range_uj = 0;  // The counter wraps around to 0 here. It is 0 if that is unknown.
    std::optional<int64_t> last_uj;
  };

  // Returns false if the counter was reset, or had time to wrap around more than once.
  bool add(Counter& counter, int64_t elapsed_ns) {
    constexpr double most_watts = 1000;
    const int64_t now_uj = sysfs::read_integer(counter.file).value_or(-1);
    if (now_uj < 0) return false;
    const auto last_uj = std::exchange(counter.last_uj, now_uj);
    if (!last_uj) return true;
    const auto range_uj = static_cast<double>(counter.range_uj);
    const double step_uj = static_cast<double>(now_uj - *last_uj) + (now_uj < *last_uj ? range_uj : 0);
    const double most_uj = most_watts * static_cast<double>(std::max(elapsed_ns, second_ns)) / 1000;
    used_uj_ += step_uj;
    return step_uj >= 0 && step_uj <= most_uj && (range_uj <= 0 || most_uj < range_uj);
  }

  std::map<std::string, Counter> counters_;
  int64_t last_ns_ = 0;
  double used_uj_ = 0;
  bool has_lost_count_ = false;
};

// The battery that alone powers the device, or an empty path. Android calls its main one "battery", and may list that
// one's gauge again under another name.
Path discharging_battery(const Path& supplies) {
  std::vector<Path> batteries;
  for (const Path& supply : sysfs::entries(supplies)) {
    if (sysfs::read_line(supply / "scope") == "Device") continue;  // It powers only a mouse or the like.
    const std::string type = sysfs::read_line(supply / "type");
    if (type == "Battery" && sysfs::read_line(supply / "status") == "Discharging") batteries.push_back(supply);
    const bool is_charger = type == "Mains" || type == "Wireless" || type.starts_with("USB");
    if (is_charger && sysfs::read_integer(supply / "online") > 0) return {};
  }
  if (std::ranges::count(batteries, supplies / "battery") != 0) return supplies / "battery";
  return batteries.size() == 1 ? batteries[0] : Path();
}

// Follows what is left in a battery, in µWh or in µAh.
class BatteryMeter final : public EnergyMeter {
 public:
  explicit BatteryMeter(Path gauge) : gauge_(std::move(gauge)) {}

  static std::unique_ptr<EnergyMeter> find(const Path& root) {
    const Path battery = discharging_battery(root / "sys/class/power_supply");
    for (const char* gauge : {"energy_now", "charge_counter", "charge_now"}) {
      if (!battery.empty() && sysfs::read_integer(battery / gauge) > 0)
        return std::make_unique<BatteryMeter>(battery / gauge);
    }
    return nullptr;
  }

  std::string name() const override { return std::string(battery_prefix) + battery().filename().native(); }

  // Counting starts at the gauge's first step, since there is no telling how much of that step was used before.
  std::optional<double> read(int64_t /*time_ns*/) override {
    if (has_lost_count_) return std::nullopt;
    const int64_t left = sysfs::read_integer(gauge_).value_or(0);
    const int64_t before = std::exchange(left_, left).value_or(left);
    const auto unit = joules_per_unit();
    has_lost_count_ = left <= 0 || left > before || !unit || discharging_battery(battery().parent_path()) != battery();
    if (has_lost_count_ || left == before) return std::nullopt;
    joules_ = joules_ ? *joules_ + static_cast<double>(before - left) * *unit : 0;
    return joules_;
  }

 private:
  Path battery() const { return gauge_.parent_path(); }

  std::optional<double> joules_per_unit() const {
    constexpr double joules_per_microwatt_hour = 3600 / 1e6;
    if (gauge_.filename() == "energy_now") return joules_per_microwatt_hour;
    const double volts = static_cast<double>(sysfs::read_integer(battery() / "voltage_now").value_or(0)) / 1e6;
    return volts >= 2 && volts <= 60 ? std::optional(volts * joules_per_microwatt_hour) : std::nullopt;
  }

  Path gauge_;
  std::optional<int64_t> left_;
  std::optional<double> joules_;
  bool has_lost_count_ = false;
};

}  // namespace

std::unique_ptr<EnergyMeter> find_energy_meter(const Path& root) {
  auto packages = PackageMeter::find(root);
  return packages ? std::move(packages) : BatteryMeter::find(root);
}

}  // namespace opscope
