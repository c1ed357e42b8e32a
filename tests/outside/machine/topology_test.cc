// Finding clusters and choosing cores, from folders that are laid out as the kernel's are.

#include "outside/machine/topology.h"

#include <fstream>

#include "outside/machine/caches.h"
#include "outside/machine/core_choice.h"
#include "outside/machine/machine.h"
#include "support/testing.h"

namespace opscope {
namespace {

std::vector<int> cores_of(std::string_view list) { return parse_core_list(list).value(); }

TEST(CoreList, ItIsReadAndWrittenAsTasksetDoes) {
  EXPECT_THAT(cores_of("4-5,0,2,5\n"), ElementsAre(0, 2, 4, 5));
  EXPECT_EQ(format_core_list({0, 2, 4, 5, 6, 9}), "0,2,4-6,9");
  for (const char* bad : {"", "\n", "-1", "1-", "3-1", "1,,2", "1,", "a", "1--2", "1 2", "0-99999999"})
    EXPECT_FALSE(parse_core_list(bad)) << bad;
}

class Clusters : public testing::Test {
 protected:
  // A figure that is 0 has no file.
  struct Kind {
    std::string_view cores;
    int arm_part = 0;
    int capacity = 0;
    int megahertz = 0;
  };

  void write(const Path& file, std::string_view text) const {
    std::filesystem::create_directories((root() / file).parent_path());
    std::ofstream(root() / file) << text;
  }

  void write_of_core(int core, std::string_view file, std::string_view text) const {
    write(fmt::format("sys/devices/system/cpu/cpu{}/{}", core, file), fmt::format("{}\n", text));
  }

  void lay_out(std::initializer_list<Kind> kinds) {
    std::string processors;
    for (const Kind& kind : kinds) {
      for (const int core : cores_of(kind.cores)) {
        processors += fmt::format("processor\t: {}\n", core);
        processors += kind.arm_part == 0 ? "model name\t: Some x86\n\n"
                                         : fmt::format("CPU implementer\t: 0x41\nCPU part\t: {:#x}\n\n", kind.arm_part);
        if (kind.capacity != 0) write_of_core(core, "cpu_capacity", std::to_string(kind.capacity));
        if (kind.megahertz != 0) write_of_core(core, "cpufreq/cpuinfo_max_freq", std::to_string(kind.megahertz * 1000));
      }
      allowed = cores_in_either(allowed, cores_of(kind.cores));
    }
    write("proc/cpuinfo", processors);
    write("sys/devices/system/cpu/online", format_core_list(allowed) + "\n");
  }

  void lay_out_phone() { lay_out({{"0-3", 0xd46, 280, 1800}, {"4-6", 0xd47, 860, 2500}, {"7", 0xd48, 1024, 3000}}); }

  Topology topology() const { return read_topology(root(), allowed); }

  std::vector<std::string> clusters() const {
    std::vector<std::string> found;
    for (const Cluster& cluster : topology().clusters)
      found.push_back(cluster.name + " " + format_core_list(cluster.cores));
    return found;
  }

  // The chosen cores, and the id of each warning.
  std::string chosen(std::string_view option, int threads, bool has_more_threads = false) const {
    const CoreChoice choice = must(choose_cores(option, threads, has_more_threads, topology()));
    std::string text = format_core_list(choice.cores);
    for (const Warning& warning : choice.warnings) text += fmt::format(" {}", warning.id);
    return text;
  }

  std::string refusal(std::string_view option) const { return error_of(choose_cores(option, 1, false, topology())); }

  const Path& root() const { return scratch.path(); }

  ScratchFolder scratch = must(ScratchFolder::create());
  std::vector<int> allowed;
};

TEST_F(Clusters, ABoardIsNamedByItsCoresAndItsDeviceTree) {
  // The two pairs of big cores differ only by the quality of their silicon.
  lay_out({{"0-3", 0xd05, 414, 1800}, {"4-5", 0xd0b, 1002, 2256}, {"6-7", 0xd0b, 1024, 2352}});
  write("sys/firmware/devicetree/base/model", std::string_view("Radxa ROCK 5B\0", 14));
  EXPECT_EQ(topology().processor, "Cortex-A76 + Cortex-A55 (Radxa ROCK 5B)");
  EXPECT_THAT(clusters(), ElementsAre("Cortex-A76 4-7", "Cortex-A55 0-3"));
  EXPECT_EQ(topology().clusters[0].max_frequency_hz, 2'352'000'000);
}

TEST_F(Clusters, CapacityAloneTellsCoresApart) {
  lay_out({{"0-1", 0xd0b, 400}, {"2-3", 0xd0b, 1024}});
  EXPECT_THAT(clusters(), ElementsAre("big Cortex-A76 2-3", "little Cortex-A76 0-1"));
  EXPECT_FALSE(topology().clusters[0].max_frequency_hz);
}

TEST_F(Clusters, FrequencyAloneTellsCoresApart) {
  lay_out({{"0-3", 0xd03, 1024, 1700}, {"4-7", 0xd03, 1024, 1000}});
  EXPECT_EQ(chosen("big", 1), "0-3");
  EXPECT_EQ(chosen("little", 1), "4-7");
}

TEST_F(Clusters, ClustersOfOneDesignAreLabelledWithTheSizeThatSelectsThem) {
  lay_out({{"0-3", 0xd03, 1024, 1700}, {"4-7", 0xd03, 1024, 1000}});
  EXPECT_THAT(clusters(), ElementsAre("big Cortex-A53 0-3", "little Cortex-A53 4-7"));
  EXPECT_THAT(topology().processor, testing::StartsWith("Cortex-A53"));
}

TEST_F(Clusters, ADesignWithOneClusterNeedsNoLabel) {
  lay_out({{"0-3", 0xd05, 380, 1800}, {"4-6", 0xd0b, 870, 2400}, {"7", 0xd0b, 1024, 2840}});
  EXPECT_THAT(clusters(), ElementsAre("big Cortex-A76 7", "big Cortex-A76 4-6", "Cortex-A55 0-3"));
}

TEST_F(Clusters, ClustersOfAnUnknownDesignHaveOnlyTheLabel) {
  lay_out({{"0-1", 0, 0, 3000}, {"2-3", 0, 0, 5000}});
  EXPECT_THAT(clusters(), ElementsAre("big 2-3", "little 0-1"));
}

TEST_F(Clusters, WithoutCapacitiesAnEfficientDesignIsLittleEvenAtAHigherFrequency) {
  lay_out({{"0-1", 0xd03, 0, 1900}, {"2-5", 0xd09, 0, 1800}});
  EXPECT_THAT(clusters(), ElementsAre("Cortex-A73 2-5", "Cortex-A53 0-1"));
}

TEST_F(Clusters, AFigureThatSomeCoresLackIsIgnored) {
  lay_out({{"0-1", 0xd08, 0, 1500}, {"2-3", 0xd08}});
  EXPECT_THAT(clusters(), ElementsAre("Cortex-A72 0-3"));
}

TEST_F(Clusters, TheRegisterInSysIsPreferredAndAnUnknownDesignGetsItsNumbers) {
  lay_out({{"0", 0xd08}});
  write_of_core(0, "regs/identification/midr_el1", "0x00000000771fabc2");
  EXPECT_THAT(clusters(), ElementsAre("Arm implementer 0x77 part 0xabc 0"));
}

TEST_F(Clusters, IntelHasTwoKindsAndFavouredCoresAreNoThird) {
  lay_out({{"0-3", 0, 1024, 5000}, {"4-5", 0, 1024, 5400}, {"6-9", 0, 1024, 3800}});
  write("sys/devices/cpu_core/cpus", "0-5\n");
  write("sys/devices/cpu_atom/cpus", "6-9\n");
  EXPECT_EQ(topology().processor, "Some x86");
  EXPECT_THAT(clusters(), ElementsAre("P-core 0-5", "E-core 6-9"));
}

TEST_F(Clusters, AllClustersOfAnEfficientDesignAreLittle) {
  lay_out({{"0-3", 0, 0, 4800}, {"4-7", 0, 0, 3800}, {"8-9", 0, 0, 2500}});
  write("sys/devices/cpu_core/cpus", "0-3\n");
  write("sys/devices/cpu_atom/cpus", "4-9\n");
  EXPECT_EQ(chosen("big", 8), "0-3");
  EXPECT_EQ(chosen("little", 1), "4-7");
  EXPECT_EQ(chosen("little", 6), "4-9");
}

TEST_F(Clusters, EqualCoresAreAllBig) {
  lay_out({{"0-2", 0, 0, 3500}, {"3", 0, 0, 4000}});
  EXPECT_THAT(clusters(), ElementsAre("Some x86 0-3"));
  EXPECT_EQ(chosen("", 9), "0-3");
  EXPECT_EQ(chosen("big", 1), "0-3");
  EXPECT_THAT(refusal("little"), HasSubstr("all the cores are equal"));
}

TEST_F(Clusters, WithoutSysTheAllowedCoresAreOneCluster) {
  allowed = {2, 3};
  EXPECT_EQ(chosen("", 1), "2-3");
}

TEST_F(Clusters, ThreadsGetTheFewestFastClustersThatHoldThem) {
  lay_out_phone();
  EXPECT_THAT(clusters(), ElementsAre("Cortex-X2 7", "Cortex-A710 4-6", "Cortex-A510 0-3"));
  EXPECT_EQ(chosen("", 1), "7");
  EXPECT_EQ(chosen("", 1, true), "4-7");
  EXPECT_EQ(chosen("", 4), "4-7");
  EXPECT_EQ(chosen("", 5), "0-7 unequal-cores");
  EXPECT_EQ(chosen("BIG", 1), "7");
  EXPECT_EQ(chosen("big", 8), "4-7");
  EXPECT_EQ(chosen("Little", 8), "0-3");
}

TEST_F(Clusters, AListOfUnequalCoresHasNoPeaksUnlessTheThreadsNeedEachKind) {
  lay_out_phone();
  EXPECT_EQ(chosen("0,2,4-5", 2), "0,2,4-5 unequal-cores");
  EXPECT_TRUE(must(choose_cores("0,2,4-5", 2, false, topology())).leaves_kind_open);
  EXPECT_EQ(chosen("0,2,4-5", 3), "0,2,4-5");
}

TEST_F(Clusters, AnAffinityNarrowsTheChoiceButNotWhatIsBig) {
  lay_out_phone();
  allowed = cores_of("1-3");
  EXPECT_EQ(chosen("", 4), "1-3");
  EXPECT_EQ(chosen("", 1, true), "1-3");
  EXPECT_EQ(chosen("little", 1), "1-3");
  EXPECT_THAT(refusal("big"), HasSubstr("may not run on cores 4-7"));
  EXPECT_THAT(refusal("0-1"),
              HasSubstr("may not run on core 0, because of its affinity or its cpuset\nchoose among cores 1-3"));
}

TEST_F(Clusters, AnIsolatedCoreIsUsedOnlyWhenItIsListed) {
  lay_out({{"0-3", 0xd0b}});
  write("sys/devices/system/cpu/isolated", "3\n");
  allowed = cores_of("0-2");
  EXPECT_EQ(chosen("", 1), "0-2");
  EXPECT_EQ(chosen("3", 1), "3");
}

TEST_F(Clusters, OfflineCoresAreInNoCluster) {
  lay_out({{"0-1", 0xd05, 400}, {"3", 0xd0b, 1024}});
  write("sys/devices/system/cpu/present", "0-3\n");
  EXPECT_THAT(clusters(), ElementsAre("Cortex-A76 3", "Cortex-A55 0-1"));
  EXPECT_THAT(refusal("2-3"), HasSubstr("core 2 is offline"));
  EXPECT_THAT(refusal("4"), HasSubstr("core 4 does not exist"));
}

TEST_F(Clusters, EachHasItsOwnCaches) {
  const auto add_cache = [&](int core, int level, const char* size, const std::string& shared_by) {
    for (const auto& [file, text] : {std::pair<const char*, std::string>("type", "Unified"),
                                     {"level", std::to_string(level)},
                                     {"size", size},
                                     {"shared_cpu_list", shared_by}})
      write_of_core(core, fmt::format("cache/index{}/{}", level - 1, file), text);
  };
  for (const int core : {0, 1, 2}) {
    add_cache(core, 1, core == 2 ? "64K" : "32K", std::to_string(core));
    add_cache(core, 2, core == 2 ? "512K" : "128K", core == 2 ? "2" : "0-1");
  }
  const auto sizes = [&](const std::vector<int>& cores) {
    std::vector<std::string> found;
    for (const MemoryPeak& cache : find_caches(cores, root()))
      found.push_back(fmt::format("{}x{}", cache.copies, cache.size_bytes >> 10));
    return found;
  };
  EXPECT_THAT(sizes({0, 1}), ElementsAre("2x32", "1x128"));
  EXPECT_THAT(sizes({2}), ElementsAre("1x64", "1x512"));
}

TEST(UsedCores, TheyAreCountedAndNamedInPlaceOfTheMachines) {
  Machine machine{.cores = 8, .cpu_quota = 4, .clusters = {{"Cortex-A76", {6, 7}}, {"Cortex-A55", cores_of("0-5")}}};
  EXPECT_TRUE(exceeds_quota(machine, 8));
  EXPECT_FALSE(confinement_of(machine));
  machine.used_cores = {6, 7};
  EXPECT_FALSE(exceeds_quota(machine, 8));
  EXPECT_EQ(describe_usable_cores(machine), "2 cores");
  EXPECT_EQ(describe_cores(confinement_of(machine).value()), "cores 6-7 (Cortex-A76)");
}

}  // namespace
}  // namespace opscope
