// What is known of Arm's cores and chips, mostly from the cpuinfo library. That library reads this machine only, and is
// asked only on AArch64.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/peaks.h"

namespace opscope {

struct ArmDesign {
  std::string name;  // Such as "Cortex-A76". For an unknown design, it gives the numbers of its maker and part.
  bool is_efficient = false;  // It is made to be a little core.
};

// The bits of a core's MIDR register that give its maker and its part.
inline constexpr uint32_t midr_design_bits = 0xff00fff0;

ArmDesign arm_design(uint32_t midr);

// Such as "Qualcomm MSM8998". Empty if it is unknown.
std::string arm_chip_name();

// The data caches that these cores usually have, starting with L1. Many boards and phones do not describe theirs.
std::vector<MemoryPeak> usual_arm_caches(const std::vector<int>& cores);

}  // namespace opscope
