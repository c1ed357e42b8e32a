#include "outside/machine/conditions/temperature.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/base/sysfs.h"
#include "common/base/text.h"

namespace opscope {
namespace {

// Drivers mark a sensor that is switched off with 0, -40, -127 or -273 degrees.
constexpr double coldest_celsius = -30;
constexpr double hottest_celsius = 150;

// The kinds of sensor, the best first.
enum class SensorKind : uint8_t { package_zone, processor_chip, core_zone, whole_chip_zone, other_chip };

bool has_any(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(name, part); });
}

// Phones also present limits, currents and the battery's charge as thermal zones. Qualcomm's "soc" and "socd" are the
// state of charge, and its "cpu-hw-trip-0" is a threshold.
std::optional<SensorKind> kind_of_zone(std::string_view type) {
  const std::string name = lowercase(type);
  if (name == "x86_pkg_temp") return SensorKind::package_zone;
  if (has_any(name, {"bat", "gpu", "skin", "trip", "limit", "lmh", "dcvs", "bcl"})) return std::nullopt;
  if (has_any(name, {"cpu", "cluster", "bigcore", "littlecore"}) || one_of(name, {"big", "mid", "little"}))
    return SensorKind::core_zone;
  const bool is_of_chip = name.starts_with("soc") || name.starts_with("package");
  return is_of_chip && has_any(name, {"therm", "max"}) ? std::optional(SensorKind::whole_chip_zone) : std::nullopt;
}

// The inputs of a processor's hwmon chip that stand for the whole package. AMD's Tctl may have an offset for the fans,
// and the driver then gives Tdie too.
std::vector<TemperatureSensor> package_inputs(const Path& chip, const std::string& chip_name) {
  std::vector<TemperatureSensor> inputs;
  for (const Path& label_file : sysfs::entries(chip, "temp")) {
    const std::string file = label_file.filename();
    if (!file.ends_with("_label")) continue;
    const std::string label = sysfs::read_line(label_file);
    if (label == "Tdie" || label.starts_with("Package id"))
      inputs.push_back({fmt::format("{} {}", chip_name, label), chip / (file.substr(0, file.find('_')) + "_input")});
  }
  if (inputs.empty()) inputs.push_back({chip_name, chip / "temp1_input"});
  return inputs;
}

// The kernel documents millidegrees, but some vendors' drivers give degrees.
TemperatureSensor with_its_unit(TemperatureSensor sensor) {
  const auto value = static_cast<double>(sysfs::read_integer(sensor.file).value_or(0));
  if (value >= 10 && value <= hottest_celsius) sensor.units_per_degree = 1;
  return sensor;
}

}  // namespace

std::optional<double> TemperatureSensor::celsius() const {
  const double degrees = static_cast<double>(sysfs::read_integer(file).value_or(0)) / units_per_degree;
  // A value within a degree of zero is far more often a flag, or in another unit, than a temperature.
  const bool is_possible = degrees >= coldest_celsius && degrees <= hottest_celsius && (degrees <= -1 || degrees >= 1);
  return is_possible ? std::optional(degrees) : std::nullopt;
}

std::vector<TemperatureSensor> processor_sensors(const Path& root) {
  std::map<SensorKind, std::vector<TemperatureSensor>> candidates;
  for (const Path& zone : sysfs::entries(root / "sys/class/thermal", "thermal_zone")) {
    const std::string type = sysfs::read_line(zone / "type");
    if (const auto kind = kind_of_zone(type)) candidates[*kind].push_back({type, zone / "temp"});
  }
  for (const Path& chip : sysfs::entries(root / "sys/class/hwmon", "hwmon")) {
    const std::string name = sysfs::read_line(chip / "name");
    if (one_of(name, {"coretemp", "k10temp", "zenpower"})) {
      std::ranges::move(package_inputs(chip, name), std::back_inserter(candidates[SensorKind::processor_chip]));
    } else if (kind_of_zone(name)) {
      candidates[SensorKind::other_chip].push_back({name, chip / "temp1_input"});
    }
  }
  std::vector<TemperatureSensor> working;
  for (const auto& [kind, sensors] : candidates) {
    for (const TemperatureSensor& candidate : sensors) {
      if (TemperatureSensor sensor = with_its_unit(candidate); sensor.celsius()) working.push_back(std::move(sensor));
    }
    if (!working.empty()) break;
  }
  return working;
}

}  // namespace opscope
