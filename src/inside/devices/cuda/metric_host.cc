#include "inside/devices/cuda/metric_host.h"

#include <fmt/ranges.h>

#include <cmath>
#include <map>
#include <tuple>

#include "common/base/roofline_counters.h"
#include "common/base/text.h"

namespace opscope::cuda {
namespace {

// Indexed by CUpti_MetricType.
constexpr std::array<const char*, 3> metric_types = {"counter", "ratio", "throughput"};

// Adds a suffix that every metric of the type has, because CUDA 12 does not accept a base name alone.
std::string whole_name(int type, const std::string& base) {
  constexpr std::array<const char*, metric_types.size()> usual = {".sum", ".ratio",
                                                                  ".avg.pct_of_peak_sustained_elapsed"};
  return base + usual.at(type);
}

// Returns the metrics that `roofline` stands for: the duration, the memory traffic and each kind of arithmetic. Traffic
// and arithmetic are measured both as a total and as a percentage of the peak. The metrics are picked from the chip's
// own `counters`, because their names differ by chip.
std::vector<std::string> roofline_of(std::vector<std::string> counters) {
  std::erase_if(counters, [](const std::string& name) { return !roofline_counter(name); });
  std::vector<std::string> metrics = {std::string(gpu_time_metric)};
  for (const std::string& name : counters) {
    // The narrowest counters count nothing twice, and only they have the peaks of dense products.
    if (std::ranges::any_of(counters, [&](const std::string& other) { return is_part_of(other, name); })) continue;
    for (const std::string_view suffix : {count_suffix, share_suffix}) metrics.push_back(name + std::string(suffix));
  }
  return metrics;
}

}  // namespace

std::vector<const char*> pointers_to(std::span<const std::string> texts) {
  std::vector<const char*> pointers;
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

// CUPTI opens libnvperf_host and libnvperf_target by their bare names, and a wheel's CUPTI has no path that leads to
// them. It would find none, or those of another release. If they are not beside CUPTI, it is left to search.
void load_nvperf(const NvidiaLibrary& cupti) {
  for (const char* side : {"host", "target"}) std::ignore = open_nvperf(cupti, side);
}

bool is_device_wide(std::string_view metric) {
  // A name may begin with a group, as NVLRX.TriageCompute.nvlrx__bytes does. The unit of the link between chips is ctc.
  const std::string_view unit = split(metric.substr(0, metric.find("__")), '.').back();
  return unit.starts_with("nvl") || one_of(unit, {"pcie", "ctc", "c2c"});
}

Result<std::vector<std::string>> supported_chips(const NvidiaLibrary& cupti) {
  load_nvperf(cupti);
  struct : Parameters {
    size_t count;
    const char* const* names;
  } chips{};
  constexpr const char* lister = "cuptiProfilerHostGetSupportedChips";
  if (auto listed = cupti.call_with(lister, chips); !listed) {
    if (cupti.find(lister) != nullptr)
      listed.error().hint = "from 13.2 on, CUPTI needs a driver; without one: pip install nvidia-cuda-cupti==13.0.85";
    return tl::unexpected(listed.error());
  }
  return std::vector<std::string>(chips.names, chips.names + chips.count);
}

Result<MetricHost> MetricHost::open(const NvidiaLibrary& cupti, const std::string& chip, std::string availability) {
  const std::vector<std::string> chips = TRY(supported_chips(cupti));
  const auto found = std::ranges::find(chips, lowercase(chip), lowercase);
  if (found == chips.end())
    return fail(ErrorId::usage, fmt::format("this CUPTI knows no chip \"{}\"", chip),
                fmt::format("it knows: {}", fmt::join(chips, ", ")));
  MetricHost host;
  host.cupti_ = cupti;
  host.chip_ = *found;
  host.availability_.assign(availability.begin(), availability.end());
  struct : Parameters {
    int range_profiler;
    const char* chip;
    const char* availability;
    void* host;
  } start{{}, 0, found->c_str(), availability.empty() ? nullptr : host.availability_.data()};
  start.struct_size = sizeof start;
  constexpr const char* starter = "cuptiProfilerHostInitialize";
  const int status = cupti.call(starter, &start);
  if (status != 0 && !availability.empty())
    return fail(ErrorId::mismatch, fmt::format("that is not a counter availability image of a {}", *found),
                "save one from cuptiProfilerGetCounterAvailability");
  if (status == not_supported)
    return fail(ErrorId::no_device, fmt::format("this CUPTI lists the chip {}, but cannot profile it", *found),
                "choose another chip, or give another release of CUPTI with --runtime-lib");
  TRY(cupti.check(starter, status));
  host.host_ = start.host;
  return host;
}

Result<std::vector<std::string>> MetricHost::base_names(int type) const {
  struct : Parameters {
    void* host;
    int type;
    const char** names;
    size_t count;
  } list{{}, host_, type};
  TRY(cupti_.call_with("cuptiProfilerHostGetBaseMetrics", list));
  return std::vector<std::string>(list.names, list.names + list.count);
}

Result<std::vector<std::string>> MetricHost::suffixes(int type, const std::string& base) const {
  struct : Parameters {
    void* host;
    int type;
    const char* base;
    size_t count;
    const char** names;
  } list{{}, host_, type, base.c_str()};
  const std::string whole = whole_name(type, base);
  if (cupti_.call_with("cuptiProfilerHostGetSubMetrics", list))
    return std::vector<std::string>(list.names, list.names + list.count);
  list.base = whole.c_str();
  TRY(cupti_.call_with("cuptiProfilerHostGetSubMetrics", list));
  return std::vector<std::string>(list.names, list.names + list.count);
}

Result<std::vector<MetricEntry>> MetricHost::catalogue() const {
  std::vector<MetricEntry> entries;
  for (int type = 0; type < std::ssize(metric_types); ++type) {
    for (const std::string& name : TRY(base_names(type))) {
      const std::string whole = whole_name(type, name);
      struct Properties : Parameters {
        void* host;
        const char* name;
        const char* description;
        const char* hardware;
        const char* unit;
        int type;
      } properties{{}, host_, whole.c_str()};
      TRY(cupti_.call_with("cuptiProfilerHostGetMetricProperties", properties, sizeof properties - 4));
      const auto text = [](const char* pointer) { return pointer != nullptr ? pointer : ""; };
      entries.push_back({name, metric_types[type], text(properties.unit), text(properties.description)});
      entries.back().suffixes = TRY(suffixes(type, name));
    }
  }
  return entries;
}

Error MetricHost::unknown_metric_error(const std::string& name) const {
  const std::string wanted = lowercase(name);
  const std::string base = wanted.substr(0, wanted.find('.'));
  std::multimap<size_t, std::pair<int, std::string>> bases;
  for (int type = 0; type < std::ssize(metric_types); ++type) {
    for (const std::string& other : base_names(type).value_or(std::vector<std::string>()))
      bases.emplace(edit_distance(base, lowercase(other)), std::pair(type, other));
  }
  std::multimap<size_t, std::string> near;
  for (auto at = bases.begin(); at != bases.end() && std::distance(bases.begin(), at) < 3; ++at) {
    const auto& [type, other] = at->second;
    for (const std::string& suffix : suffixes(type, other).value_or(std::vector<std::string>()))
      near.emplace(4 * at->first + edit_distance(wanted == base ? ".sum" : wanted.substr(base.size()), suffix),
                   other + suffix);
  }
  std::vector<std::string> nearest;
  for (auto at = near.begin(); at != near.end() && nearest.size() < 4; ++at) {
    if (std::ranges::count(nearest, at->second) == 0) nearest.push_back(at->second);
  }
  return {ErrorId::unknown_metric, fmt::format("{} has no metric \"{}\"", chip_, name),
          fmt::format("the nearest are: {}", fmt::join(nearest, ", "))};
}

Result<std::vector<std::string>> MetricHost::expand_names(std::span<const std::string> names) const {
  std::array<std::vector<std::string>, metric_types.size()> bases;
  for (int type = 0; type < std::ssize(bases); ++type) bases[type] = TRY(base_names(type));
  // A base name may itself contain dots, so a name cannot simply be split at the first one.
  const auto exists = [&](const std::string& name) {
    for (int type = 0; type < std::ssize(bases); ++type) {
      for (const std::string& base : bases[type]) {
        if (!name.starts_with(base + ".")) continue;
        const auto known = suffixes(type, base);
        if (known && std::ranges::count(*known, name.substr(base.size())) != 0) return true;
      }
    }
    return false;
  };
  std::vector<std::string> metrics;
  for (const std::string& name : names) {
    if (name != roofline_metrics && !exists(name)) return tl::unexpected(unknown_metric_error(name));
    for (const std::string& metric : name == roofline_metrics ? roofline_of(bases[0]) : std::vector{name}) {
      if (std::ranges::count(metrics, metric) == 0) metrics.push_back(metric);
    }
  }
  return metrics;
}

Result<MetricPlan> MetricHost::configure(std::span<const std::string> names) {
  MetricPlan plan{TRY(expand_names(names))};
  std::vector<const char*> pointers = pointers_to(plan.metrics);
  struct : Parameters {
    void* host;
    const char** names;
    size_t count;
  } add{{}, host_, pointers.data(), pointers.size()};
  const auto added = cupti_.call_with("cuptiProfilerHostConfigAddMetrics", add);
  const auto device_wide = std::ranges::find_if(plan.metrics, is_device_wide);
  const auto other = std::ranges::find_if_not(plan.metrics, is_device_wide);
  if (!added && device_wide != plan.metrics.end() && other != plan.metrics.end())
    return fail(
        ErrorId::unsupported,
        fmt::format("{} is a metric of the whole device, and cannot be collected with {}", *device_wide, *other),
        "collect the metrics of NVLink, C2C and PCIe in a recording of their own");
  if (!added) return tl::unexpected(added.error());

  struct : Parameters {
    void* host;
    size_t size;
  } size{{}, host_};
  TRY(cupti_.call_with("cuptiProfilerHostGetConfigImageSize", size));
  plan.config_image.resize(size.size);
  struct : Parameters {
    void* host;
    size_t size;
    char* image;
  } image{{}, host_, size.size, plan.config_image.data()};
  TRY(cupti_.call_with("cuptiProfilerHostGetConfigImage", image));

  struct : Parameters {
    size_t size;
    char* image;
    int64_t passes;
  } passes{{}, size.size, plan.config_image.data()};
  TRY(cupti_.call_with("cuptiProfilerHostGetNumOfPasses", passes));
  plan.passes = passes.passes;
  return plan;
}

Result<std::vector<RangeValues>> MetricHost::evaluate(std::string_view image, std::span<const std::string> kernels,
                                                      std::span<const std::string> metrics) const {
  struct : Parameters {
    const char* image;
    size_t size;
    size_t ranges;
  } info{{}, image.data(), image.size()};
  TRY(cupti_.call_with("cuptiRangeProfilerGetCounterDataInfo", info));
  if (info.ranges > image.size()) return fail(ErrorId::bad_profile, "the counter image is damaged", "record it again");

  std::vector<RangeValues> ranges;
  std::vector<const char*> pointers = pointers_to(metrics);
  for (size_t index = 0; index < info.ranges; ++index) {
    struct : Parameters {
      const char* image;
      size_t size;
      size_t index;
      const char* delimiter;
      const char* name;
    } range{{}, info.image, info.size, index, "/"};
    TRY(cupti_.call_with("cuptiRangeProfilerCounterDataGetRangeInfo", range));
    // CUPTI gives a kernel's range only a number, so the names that were recorded at launch are used.
    ranges.push_back(
        {kernels.size() == info.ranges ? kernels[index] : range.name, std::vector<double>(metrics.size(), NAN)});
    struct : Parameters {
      void* host;
      const char* image;
      size_t size;
      size_t index;
      const char** names;
      size_t count;
      double* values;
    } values{{}, host_, info.image, info.size, index, pointers.data(), pointers.size(), ranges.back().values.data()};
    TRY(cupti_.call_with("cuptiProfilerHostEvaluateToGpuValues", values));
  }
  return ranges;
}

}  // namespace opscope::cuda
