#include "outside/machine/arm_cores.h"

#include <cpuinfo.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <span>

namespace opscope {
namespace {

// cpuinfo tells which design a MIDR stands for, also where a vendor has put its own numbers on one of Arm's, but it
// has no names. The numbers here serve for the designs that are newer than cpuinfo, and for the cores that it misses:
// it gives all the cores of a cluster one MIDR, though a DynamIQ cluster holds several designs.
struct KnownDesign {
  std::string_view name;
  cpuinfo_uarch uarch;
  uint32_t midr = 0;
  bool is_efficient = false;
};

constexpr auto known_designs = std::to_array<KnownDesign>({
    {"Cortex-A35", cpuinfo_uarch_cortex_a35, 0x4100d040, true},
    {"Cortex-A53", cpuinfo_uarch_cortex_a53, 0x4100d030, true},
    {"Cortex-A55", cpuinfo_uarch_cortex_a55, 0x4100d050, true},
    {"Cortex-A55", cpuinfo_uarch_cortex_a55r0, 0, true},
    {"Cortex-A57", cpuinfo_uarch_cortex_a57, 0x4100d070},
    {"Cortex-A65", cpuinfo_uarch_cortex_a65, 0x4100d060, true},
    {"Cortex-A72", cpuinfo_uarch_cortex_a72, 0x4100d080},
    {"Cortex-A73", cpuinfo_uarch_cortex_a73, 0x4100d090},
    {"Cortex-A75", cpuinfo_uarch_cortex_a75, 0x4100d0a0},
    {"Cortex-A76", cpuinfo_uarch_cortex_a76, 0x4100d0b0},
    {"Cortex-A77", cpuinfo_uarch_cortex_a77, 0x4100d0d0},
    {"Cortex-A78", cpuinfo_uarch_cortex_a78, 0x4100d410},
    {"Cortex-A78AE", cpuinfo_uarch_unknown, 0x4100d420},
    {"Cortex-A78C", cpuinfo_uarch_unknown, 0x4100d4b0},
    {"Cortex-A510", cpuinfo_uarch_cortex_a510, 0x4100d460, true},
    {"Cortex-A520", cpuinfo_uarch_unknown, 0x4100d800, true},
    {"Cortex-A710", cpuinfo_uarch_cortex_a710, 0x4100d470},
    {"Cortex-A715", cpuinfo_uarch_cortex_a715, 0x4100d4d0},
    {"Cortex-A720", cpuinfo_uarch_unknown, 0x4100d810},
    {"Cortex-A725", cpuinfo_uarch_unknown, 0x4100d870},
    {"Cortex-X1", cpuinfo_uarch_cortex_x1, 0x4100d440},
    {"Cortex-X1C", cpuinfo_uarch_unknown, 0x4100d4c0},
    {"Cortex-X2", cpuinfo_uarch_cortex_x2, 0x4100d480},
    {"Cortex-X3", cpuinfo_uarch_cortex_x3, 0x4100d4e0},
    {"Cortex-X4", cpuinfo_uarch_unknown, 0x4100d820},
    {"Cortex-X925", cpuinfo_uarch_unknown, 0x4100d850},
    {"Neoverse N1", cpuinfo_uarch_neoverse_n1, 0x4100d0c0},
    {"Neoverse N2", cpuinfo_uarch_neoverse_n2, 0x4100d490},
    {"Neoverse N3", cpuinfo_uarch_unknown, 0x4100d8e0},
    {"Neoverse V1", cpuinfo_uarch_neoverse_v1, 0x4100d400},
    {"Neoverse V2", cpuinfo_uarch_neoverse_v2, 0x4100d4f0},
    {"Neoverse V3", cpuinfo_uarch_unknown, 0x4100d840},
    {"Brahma B53", cpuinfo_uarch_brahma_b53},
    {"Carmel", cpuinfo_uarch_carmel},
    {"Denver", cpuinfo_uarch_denver},
    {"Denver 2", cpuinfo_uarch_denver2},
    {"Exynos M1", cpuinfo_uarch_exynos_m1},
    {"Exynos M2", cpuinfo_uarch_exynos_m2},
    {"Exynos M3", cpuinfo_uarch_exynos_m3},
    {"Exynos M4", cpuinfo_uarch_exynos_m4},
    {"Exynos M5", cpuinfo_uarch_exynos_m5},
    {"Falkor", cpuinfo_uarch_falkor},
    {"Kryo", cpuinfo_uarch_kryo},
    {"Oryon", cpuinfo_uarch_unknown, 0x51000010},
    {"TaiShan v110", cpuinfo_uarch_taishan_v110},
    {"ThunderX", cpuinfo_uarch_thunderx},
    {"ThunderX2", cpuinfo_uarch_thunderx2},
    {"X-Gene", cpuinfo_uarch_xgene},
});

std::span<const cpuinfo_processor> cpuinfo_processors() {
#if defined(__aarch64__)
  if (cpuinfo_initialize()) return {cpuinfo_get_processors(), cpuinfo_get_processors_count()};
#endif
  return {};
}

cpuinfo_uarch uarch_of([[maybe_unused]] uint32_t midr) {
#if defined(__aarch64__)
  for (const cpuinfo_processor& processor : cpuinfo_processors()) {
    if (((processor.core->midr ^ midr) & midr_design_bits) == 0) return processor.core->uarch;
  }
#endif
  return cpuinfo_uarch_unknown;
}

}  // namespace

ArmDesign arm_design(uint32_t midr) {
  const cpuinfo_uarch uarch = uarch_of(midr);
  for (const KnownDesign& design : known_designs) {
    const bool matches = uarch != cpuinfo_uarch_unknown ? design.uarch == uarch
                                                        : design.midr != 0 && design.midr == (midr & midr_design_bits);
    if (matches) return {std::string(design.name), design.is_efficient};
  }
  return {fmt::format("Arm implementer {:#04x} part {:#05x}", midr >> 24, (midr >> 4) & 0xfff)};
}

std::string arm_chip_name() {
  const auto processors = cpuinfo_processors();
  const std::string_view name = processors.empty() ? "" : processors[0].package->name;
  return std::string(name.starts_with("Unknown") ? "" : name);
}

std::vector<MemoryPeak> usual_arm_caches(const std::vector<int>& cores) {
  std::array<std::set<const cpuinfo_cache*>, 3> levels;
  for (const cpuinfo_processor& processor : cpuinfo_processors()) {
    if (!std::ranges::binary_search(cores, processor.linux_id)) continue;
    const std::array caches = {processor.cache.l1d, processor.cache.l2, processor.cache.l3};
    for (size_t level = 0; level < levels.size(); ++level) {
      if (caches[level] != nullptr && caches[level]->size != 0) levels[level].insert(caches[level]);
    }
  }
  std::vector<MemoryPeak> caches;
  for (size_t level = 0; level < levels.size() && !levels[level].empty(); ++level) {
    const cpuinfo_cache* largest = std::ranges::max(levels[level], {}, &cpuinfo_cache::size);
    caches.push_back({fmt::format("L{}", level + 1), largest->size, static_cast<int>(levels[level].size())});
  }
  return caches;
}

}  // namespace opscope
