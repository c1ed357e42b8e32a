#include "outside/analysis/device_calls.h"

#include "common/base/nearly_sorted.h"
#include "common/base/saturating.h"
#include "common/base/text.h"
#include "outside/runtimes/dialect.h"

namespace opscope {
namespace {

// Parts of the names that the vendors' libraries give their kernels. "s1688" names a tensor-core instruction that sums
// in single precision, and "h1688" one that sums in half precision.
constexpr auto marked_names = std::to_array<std::pair<uint8_t, std::string_view>>({
    {kernel_marks::tensor_cores, "tf32 tensorop s884 s1688 s16816 _S_MX_"},
    {kernel_marks::plain_cores, "sgemm scudnn ffma simt gemv gemmk1 gemmSN conv_depthwise"},
    {kernel_marks::fp16_sums, "h884 h1688 h16816 f16f16_f16f16_f16"},
    {kernel_marks::shortcut, "winograd fft"},
});

uint8_t marks_of_kernel(std::string_view name) {
  uint8_t marks = 0;
  for (const auto& [mark, parts] : marked_names) {
    if (std::ranges::any_of(split(parts, ' '), [&](std::string_view part) { return contains(name, part); }))
      marks |= mark;
  }
  return marks;
}

// Whether a transfer is a fill, or a copy whose two ends are in one device's memory.
bool stays_on_device(std::string_view name) {
  const std::string words = lowercase(name);
  return words.starts_with("fill") || words.ends_with("on device") || contains(words, "memset") ||
         contains(words, "dtod");
}

// A kernel or transfer, with the time of the call that launched it. It may also stand for a kernel that was lost.
struct LaunchedWork {
  int64_t called_ns = 0;
  uint32_t operator_site = 0;  // 0 for a lost kernel, which belongs to the innermost operator
  size_t device = 0;
  int64_t ns = 0;
  uint8_t marks = 0;
  bool is_lost = false;
};

// Returns the counted work by the lane that launched it, in the order of its launches.
std::vector<std::vector<LaunchedWork>> work_by_launching_lane(const Trace& trace, const CountedTime& counted) {
  std::vector<std::optional<uint8_t>> marks(trace.sites.size());  // empty for a site that is not work on one device
  for (const Site& site : trace.sites) {
    if (site.level == Level::kernel) marks[site.id] = marks_of_kernel(site.name);
    if (site.level == Level::transfer && stays_on_device(site.name)) marks[site.id] = 0;
  }
  std::vector<std::vector<LaunchedWork>> work(trace.lanes.size());
  for (size_t index = 0; index < trace.lanes.size(); ++index) {
    const Lane& lane = trace.lanes[index];
    for (size_t i = 0; i < lane.launches.size(); ++i) {
      const Launch& launch = lane.launches[i];
      if (!marks[lane.site[i]] || launch.operator_site == 0 || !counted.holds_work(trace, lane, i)) continue;
      // No kernel takes no time, but a driver that failed to time one reports it so.
      const bool is_untimed = lane.duration_ns[i] == 0 && trace.sites[lane.site[i]].level == Level::kernel;
      work[launch.lane].push_back({launch.called_ns, launch.operator_site, *lane.device, lane.duration_ns[i],
                                   *marks[lane.site[i]], is_untimed});
    }
    const CountedTime::Owner owner = counted.owner_of(lane);
    for (const LinkedSpan& call : lane.linked) {
      if (call.outcome == LaunchOutcome::lost && counted.holds(owner, call.start_ns))
        work[index].push_back({.called_ns = call.start_ns, .is_lost = true});
    }
  }
  for (auto& of_lane : work) sort_nearly_sorted(of_lane, &LaunchedWork::called_ns);
  return work;
}

// Walks along a thread, and adds each piece of work to the operator's call that was open at its launch.
class DeviceCallFinder {
 public:
  explicit DeviceCallFinder(const Trace& trace) {
    for (const Site& site : trace.sites) {
      const Dialect& dialect = dialect_of(site);
      const Kind kind = site.level == Level::op ? dialect.kind_of(site.type) : Kind::other;
      const bool is_free = kind == Kind::other ? dialect.multiplies_nothing(site.type) : !has_macs(kind);
      types_.push_back({site.level == Level::op, dialect.nests_macs(site.type), !is_free || kind == Kind::compiled});
    }
  }

  void add_lane(const Lane& lane, const std::vector<LaunchedWork>& launched) {
    size_t next = 0;
    const auto open_calls_until = [&](int64_t time) {
      for (; next < lane.size() && lane.start_ns[next] <= time; ++next) {
        if (!types_[lane.site[next]].is_operator) continue;
        // A call that ends before the next launch has no work, and matters only to a caller that has.
        if (open_.empty() && lane.end_ns(next) < time) continue;
        close_calls_before(lane.start_ns[next] + 1);
        open_.push_back({.key = {lane.site[next], lane.shapes[next]}, .end_ns = lane.end_ns(next)});
      }
    };
    for (const LaunchedWork& work : launched) {
      open_calls_until(work.called_ns);
      close_calls_before(work.called_ns);
      add_work(work);
    }
    if (!open_.empty()) open_calls_until(open_.front().end_ns);
    close_calls_before(INT64_MAX);
  }

  std::map<DeviceCallKey, DeviceCallSums> sums() && { return std::move(sums_); }

 private:
  struct OperatorType {
    bool is_operator;
    bool nests_macs;
    bool may_multiply;
  };
  struct OpenCall {
    DeviceCallKey key;
    int64_t end_ns = 0;
    int64_t device_ns = 0;
    bool has_work = false;
    bool lost_work = false;
  };

  void add_work(const LaunchedWork& work) {
    const auto call = std::find_if(open_.rbegin(), open_.rend(), [&](const OpenCall& open) {
      return work.operator_site == 0 || open.key.site == work.operator_site;
    });
    if (call == open_.rend()) return;
    call->key.is_partial |= call->has_work && call->key.device != work.device;
    call->key.device = work.device;
    call->key.marks |= work.marks;
    call->device_ns = add(call->device_ns, work.ns);
    call->has_work = true;
    call->lost_work |= work.is_lost;
  }

  void close_calls_before(int64_t time) {
    while (!open_.empty() && open_.back().end_ns < time) {
      const OpenCall call = open_.back();
      open_.pop_back();
      const OperatorType type = types_[call.key.site];
      if (!open_.empty())
        open_.back().key.is_partial |= call.key.is_partial || type.nests_macs || (call.has_work && type.may_multiply);
      if (!call.has_work) continue;
      DeviceCallSums& sums = sums_[call.key];
      if (!call.lost_work) sums = {sums.calls + 1, add(sums.ns, call.device_ns)};
    }
  }

  std::vector<OperatorType> types_;  // by site
  std::vector<OpenCall> open_;       // the outermost first
  std::map<DeviceCallKey, DeviceCallSums> sums_;
};

}  // namespace

std::map<DeviceCallKey, DeviceCallSums> device_calls(const Trace& trace, const CountedTime& counted) {
  const auto work = work_by_launching_lane(trace, counted);
  DeviceCallFinder finder(trace);
  for (size_t lane = 0; lane < work.size(); ++lane) finder.add_lane(trace.lanes[lane], work[lane]);
  return std::move(finder).sums();
}

}  // namespace opscope
