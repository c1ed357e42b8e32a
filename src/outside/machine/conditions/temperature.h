// Finds the processor's temperature sensors among a machine's thermal zones and hwmon chips, and reads them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/files.h"

namespace opscope {

struct TemperatureSensor {
  std::string name;
  Path file;
  double units_per_degree = 1000;

  // Empty if the file cannot be read, or holds what no working processor could have.
  std::optional<double> celsius() const;
};

// The working sensors that are closest to the cores. There may be one for each core, cluster or package. A sensor whose
// name does not show that it is the processor's is never chosen. `root` is the folder that holds /sys.
std::vector<TemperatureSensor> processor_sensors(const Path& root);

}  // namespace opscope
