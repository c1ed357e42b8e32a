// Reading sensors, from folders that are laid out as the kernel's documentation describes.

#include <fstream>

#include "common/base/units.h"
#include "outside/machine/conditions/meter.h"
#include "outside/machine/conditions/working_core.h"
#include "support/testing.h"

namespace opscope {
namespace {

using testing::DoubleNear;
using testing::IsEmpty;
using testing::Optional;

class Sensors : public testing::Test {
 protected:
  void write(const Path& file, const auto& value) const {
    std::filesystem::create_directories((root() / file).parent_path());
    std::ofstream(root() / file) << value << '\n';
  }

  void add_zone(std::string_view type, const auto& temperature) {
    const Path zone = fmt::format("sys/class/thermal/thermal_zone{}", zones++);
    write(zone / "type", type);
    write(zone / "temp", temperature);
  }

  void add_chip(int number, std::string_view name, const std::vector<std::pair<std::string, int>>& inputs) const {
    const Path chip = fmt::format("sys/class/hwmon/hwmon{}", number);
    write(chip / "name", name);
    for (size_t i = 0; i < inputs.size(); ++i) {
      write(chip / fmt::format("temp{}_label", i + 1), inputs[i].first);
      write(chip / fmt::format("temp{}_input", i + 1), inputs[i].second);
    }
  }

  void add_policy(int first_core, std::string_view cores, const auto& kilohertz) const {
    const Path policy = fmt::format("sys/devices/system/cpu/cpufreq/policy{}", first_core);
    write(policy / "related_cpus", cores);
    write(policy / "scaling_cur_freq", kilohertz);
    write(policy / "scaling_governor", first_core == 0 ? "powersave" : "schedutil");
  }

  void set_power_zone(std::string_view zone, std::string_view name, int64_t joules) const {
    const Path folder = Path("sys/class/powercap") / zone;
    write(folder / "name", name);
    write(folder / "energy_uj", joules * 1'000'000);
    write(folder / "max_energy_range_uj", 65'000'000'000);
  }

  void set_supply(std::string_view name, const std::vector<std::pair<std::string, std::string>>& values) const {
    for (const auto& [file, value] : values) write(Path("sys/class/power_supply") / name / file, value);
  }

  void add_thread(int process, int thread, char state, int ticks, int core, std::string_view children = "") const {
    std::string fields = fmt::format("{} (a) R (b) {} 1 1 1 0 -1 0 0 0 0 0 {} 0", thread, state, ticks);
    for (int field = 16; field < 39; ++field) fields += " 99";
    const Path folder = fmt::format("proc/{}/task/{}", process, thread);
    write(folder / "stat", fmt::format("{} {} 0 0", fields, core));
    write(folder / "children", children);
  }

  std::vector<std::string> temperatures() const {
    std::vector<std::string> read;
    for (const TemperatureSensor& sensor : processor_sensors(root()))
      read.push_back(fmt::format("{}={:g}", sensor.name, sensor.celsius().value_or(0)));
    return read;
  }

  // Each look at the clock takes `look_ns`.
  ConditionsMeter meter_on_core(int core) {
    return ConditionsMeter([core] { return core; }, root(), [this] { return time_ns += look_ns; });
  }

  const Path& root() const { return scratch.path(); }

  ScratchFolder scratch = must(ScratchFolder::create());
  int zones = 0;
  int64_t time_ns = 0;
  int64_t look_ns = 0;
};

TEST_F(Sensors, EachCoreHasTheFrequencyAndGovernorOfItsPolicy) {
  add_policy(0, "0 1 2 3 ", 600'000);
  add_policy(4, "4 5", 2'400'000);
  add_policy(6, "6", "<unknown>");
  add_policy(7, "7", 0);
  const FrequencyReader reader(root());
  EXPECT_EQ(reader.hertz(3), 600'000'000);
  EXPECT_EQ(reader.hertz(5), 2'400'000'000);
  EXPECT_EQ(reader.governor(5), "schedutil");
  for (const int core : {6, 7, 8}) EXPECT_EQ(reader.hertz(core), std::nullopt);
}

TEST_F(Sensors, AnOldKernelHasItsPoliciesUnderTheCores) {
  write("sys/devices/system/cpu/cpu2/cpufreq/scaling_cur_freq", 1'500'000);
  write("sys/devices/system/cpu/cpuidle/current_driver", "none");
  EXPECT_EQ(FrequencyReader(root()).hertz(2), 1'500'000'000);
}

TEST_F(Sensors, OnlyThePhonesProcessorZonesThatWorkAreChosen) {
  for (const char* other : {"battery", "gpuss-0", "skin-therm", "cpu-hw-trip-0", "lmh-dcvs-00", "pm8150_tz", "modem"})
    add_zone(other, 95'000);
  add_zone("soc", 87);
  EXPECT_THAT(temperatures(), IsEmpty());
  add_zone("soc-thermal", 41'000);
  for (const char* nonsense : {"-273000", "-273", "-40000", "0", "1", "2147483647", "error", ""})
    add_zone("cpu-0-0-usr", nonsense);
  EXPECT_THAT(temperatures(), ElementsAre("soc-thermal=41"));
  add_zone("BIG", 61'500);
  add_zone("mtktscpu", 58);
  EXPECT_THAT(temperatures(), ElementsAre("BIG=61.5", "mtktscpu=58"));
}

TEST_F(Sensors, OnX86ThePackageIsChosen) {
  add_zone("acpitz", 27'800);
  add_chip(0, "nvme", {{"Composite", 70'000}});
  EXPECT_THAT(temperatures(), IsEmpty());
  add_chip(1, "k10temp", {{"Tctl", 65'000}, {"Tccd1", 40'000}});
  EXPECT_THAT(temperatures(), ElementsAre("k10temp=65"));
  add_chip(1, "k10temp", {{"Tctl", 65'000}, {"Tdie", 45'000}});
  EXPECT_THAT(temperatures(), ElementsAre("k10temp Tdie=45"));
  add_chip(1, "coretemp", {{"Package id 0", 52'000}, {"Core 0", 50'000}});
  EXPECT_THAT(temperatures(), ElementsAre("coretemp Package id 0=52"));
  add_zone("x86_pkg_temp", 53'000);
  EXPECT_THAT(temperatures(), ElementsAre("x86_pkg_temp=53"));
}

TEST_F(Sensors, PackagesAreSummedOnceEachAcrossAWrap) {
  const auto set = [&](int64_t first, int64_t second) {
    for (const char* zone : {"intel-rapl:0", "intel-rapl-mmio:0"}) set_power_zone(zone, "package-0", first);
    set_power_zone("intel-rapl:0:0", "core", first);
    set_power_zone("intel-rapl:1", "package-1", second);
    set_power_zone("intel-rapl:2", "psys", second);
  };
  set(64'990, 100);
  const auto meter = find_energy_meter(root());
  EXPECT_EQ(meter->name(), "package-0 + package-1");
  EXPECT_EQ(meter->read(second_ns), 0);
  set(20, 105);
  EXPECT_EQ(meter->read(2 * second_ns), 35);
}

TEST_F(Sensors, ACounterThatWasResetOrMayHaveWrappedTwiceGivesNoMoreValues) {
  for (const auto& [joules, seconds] : {std::pair(0, 1), std::pair(5010, 3600)}) {
    set_power_zone("intel-rapl:0", "package-0", 5000);
    const auto meter = find_energy_meter(root());
    meter->read(0);
    set_power_zone("intel-rapl:0", "package-0", joules);
    EXPECT_EQ(meter->read(seconds * second_ns), std::nullopt);
    EXPECT_EQ(meter->read((seconds + 1) * second_ns), std::nullopt);
  }
}

TEST_F(Sensors, ABatteryServesIfPowercapCannotBeReadAndCountsFromItsFirstStep) {
  write("sys/class/powercap/intel-rapl:0/name", "package-0");
  EXPECT_EQ(find_energy_meter(root()), nullptr);
  set_supply("mouse", {{"type", "Battery"}, {"scope", "Device"}, {"status", "Discharging"}, {"energy_now", "9"}});
  set_supply("BAT0", {{"type", "Battery"}, {"status", "Discharging"}, {"energy_now", "50000000"}});
  const auto meter = find_energy_meter(root());
  EXPECT_EQ(meter->name(), "battery BAT0");
  EXPECT_EQ(meter->read(0), std::nullopt);
  set_supply("BAT0", {{"energy_now", "49990000"}});
  EXPECT_EQ(meter->read(0), 0);
  EXPECT_EQ(meter->read(0), std::nullopt);
  set_supply("BAT0", {{"energy_now", "49980000"}});
  EXPECT_THAT(meter->read(0), Optional(DoubleNear(36, 1e-9)));
}

TEST_F(Sensors, APhonesChargeCountsAtItsVoltageUntilItIsPluggedIn) {
  for (const char* name : {"battery", "maxfg"}) {
    set_supply(name, {{"type", "Battery"}, {"status", "Discharging"}, {"voltage_now", "4000000"}});
    set_supply(name, {{"charge_counter", "3000000"}});
  }
  const auto meter = find_energy_meter(root());
  const auto read_at = [&](const char* charge) {
    set_supply("battery", {{"charge_counter", charge}});
    return meter->read(0);
  };
  read_at("3000000");
  read_at("2999000");
  EXPECT_THAT(read_at("2998000"), Optional(DoubleNear(14.4, 1e-9)));
  set_supply("usb", {{"type", "USB"}, {"online", "1"}});
  EXPECT_EQ(read_at("2997000"), std::nullopt);
  EXPECT_EQ(find_energy_meter(root()), nullptr);
  set_supply("usb", {{"online", "0"}});
  EXPECT_EQ(read_at("2996000"), std::nullopt);
  set_supply("battery", {{"status", "Charging"}});
  set_supply("maxfg", {{"status", "Full"}});
  EXPECT_EQ(find_energy_meter(root()), nullptr);
}

TEST_F(Sensors, TheWorkingCoreIsThatOfTheBusiestRunningThread) {
  add_thread(10, 10, 'S', 900, 1, "20 ");
  EXPECT_EQ(last_core_of(10, root()), 1);
  EXPECT_EQ(busiest_core_of(10, root()), std::nullopt);
  add_thread(20, 21, 'R', 500, 6);
  add_thread(20, 22, 'R', 3, 2);
  EXPECT_EQ(busiest_core_of(10, root()), 6);
  EXPECT_EQ(last_core_of(11, root()), std::nullopt);
}

TEST_F(Sensors, WithoutAnyTheMeterIsNeverDueAndHasNoResult) {
  ConditionsMeter meter = meter_on_core(0);
  EXPECT_EQ(meter.due_ns(), INT64_MAX);
  EXPECT_FALSE(std::move(meter).finish());
}

TEST_F(Sensors, TheMeterKeepsTheWorkingCoreAndTheHottestZone) {
  add_policy(0, "0", 600'000);
  add_policy(1, "1", 2'400'000);
  add_zone("cpu0-thermal", 50'000);
  add_zone("cpu1-thermal", 45'000);
  ConditionsMeter meter = meter_on_core(1);
  meter.sample_if_due();
  write("sys/class/thermal/thermal_zone1/temp", 70'000);
  const Conditions conditions = std::move(meter).finish().value();
  EXPECT_EQ(conditions.governor, "schedutil");
  EXPECT_EQ(conditions.temperature_source, "cpu1-thermal");
  ASSERT_EQ(conditions.samples.size(), 2);
  EXPECT_EQ(conditions.samples[0].frequency_hz, std::nullopt);
  EXPECT_EQ(conditions.samples[0].celsius, 50);
  EXPECT_EQ(conditions.samples[1].frequency_hz, 2'400'000'000);
  EXPECT_EQ(conditions.samples[1].celsius, 70);
}

TEST_F(Sensors, SlowSensorsAreReadLessOften) {
  add_zone("cpu-thermal", 50'000);
  look_ns = 5 * millisecond_ns;
  ConditionsMeter meter = meter_on_core(0);
  time_ns = meter.due_ns();
  meter.sample_if_due();
  EXPECT_EQ(meter.due_ns() - time_ns, 2 * second_ns);
}

TEST_F(Sensors, ALongMeasurementKeepsItsFirstSamplesAndAnEvenSelectionOfTheRest) {
  add_zone("cpu-thermal", 50'000);
  ConditionsMeter meter = meter_on_core(0);
  while ((time_ns = meter.due_ns()) < 500 * second_ns) meter.sample_if_due();
  const std::vector<ConditionSample> samples = std::move(meter).finish().value().samples;
  EXPECT_LE(samples.size(), ConditionsMeter::most_samples);
  EXPECT_EQ(samples[20].time_ns, 2 * second_ns);
  EXPECT_EQ(samples.back().time_ns, 500 * second_ns);
  for (size_t i = 1; i < samples.size(); ++i) EXPECT_LT(samples[i].time_ns - samples[i - 1].time_ns, second_ns);
}

}  // namespace
}  // namespace opscope
