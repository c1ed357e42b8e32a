// Counts the energy that the processor's packages use, through powercap, or that the whole device draws from its
// battery.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/files.h"

namespace opscope {

// The name of a battery's gauge begins with this. Traces store the name.
inline constexpr std::string_view battery_prefix = "battery ";

class EnergyMeter {
 public:
  EnergyMeter() = default;
  EnergyMeter(const EnergyMeter&) = delete;
  EnergyMeter& operator=(const EnergyMeter&) = delete;
  virtual ~EnergyMeter() = default;

  virtual std::string name() const = 0;

  // The joules used since the first value that it returned. A battery's gauge moves in steps, and gives a value only
  // when it has just moved. Once a meter has lost count, as when a charger is plugged in, it gives no more values.
  virtual std::optional<double> read(int64_t time_ns) = 0;
};

// Returns null if no meter can be read. `root` is the folder that holds /sys.
std::unique_ptr<EnergyMeter> find_energy_meter(const Path& root);

}  // namespace opscope
