// The structs here copy the first members of CUPTI's records. That works across releases, because each new version of
// a record has only added members at its end, and because CUPTI itself steps from one record to the next. They were
// checked against CUDA 12.9, 13.0 and 13.1, whose kernel records have versions 9, 10 and 11.

#include "inside/devices/cuda/activity.h"

#include <cxxabi.h>

#include <map>
#include <memory>

#include "inside/devices/capture/events.h"
#include "inside/devices/cuda/clock.h"
#include "inside/probe/probe.h"

namespace opscope::cuda {
namespace {

struct Kernel {
  Activity kind;
  std::array<uint32_t, 3> caches_and_registers;
  int64_t start;
  int64_t end;
  int64_t completed;
  uint32_t device;
  uint32_t context;
  uint32_t stream;
  std::array<int32_t, 3> grid;
  std::array<int32_t, 3> block;
  std::array<uint32_t, 4> memory;
  uint32_t correlation;
  int64_t grid_id;
  const char* name;
};

// A copy or a fill.
struct Transfer {
  Activity kind;
  uint8_t direction;  // a CUpti_ActivityMemcpyKind; only copies have it
  int64_t bytes;
  int64_t start;
  int64_t end;
  uint32_t device;
  uint32_t context;
  uint32_t stream;
  uint32_t correlation;  // for a copy between devices, read `peer_correlation` instead
  std::array<uint32_t, 3> peers;
  uint32_t peer_correlation;
};

struct Device {
  Activity kind;
  std::array<uint32_t, 27> limits;
  uint32_t id;
  std::array<uint32_t, 5> ecc_and_uuid;
  const char* name;
};

// What has been seen so far. It is never freed, because CUPTI delivers buffers during exit.
struct Known {
  ClockHistory clock;
  std::map<uint32_t, std::string> devices;
  std::map<std::pair<uint32_t, uint32_t>, const DeviceQueue*> streams;
  std::map<std::string_view, std::string_view> names;
};

Known& known() {
  static auto* all = new Known;
  return *all;
}

// Whether each of the latest calls was made while recording was off, by its id modulo the size. Ids count up.
std::atomic_ref<bool> is_unwanted(uint32_t link) {
  // It is on the heap, so that a program without CUDA does not have it in memory after mlockall().
  static auto& flags = *new std::array<bool, 1 << 20>();
  return std::atomic_ref(flags[link % flags.size()]);
}

const DeviceQueue* stream_of(uint32_t device, uint32_t stream) {
  const auto lock = lock_probes();
  const DeviceQueue*& queue = known().streams[{device, stream}];
  if (queue != nullptr) return queue;
  return queue = &devices::add_queue({.backend = std::string(backend_name),
                                      .device = device,
                                      .device_name = known().devices.try_emplace(device, "GPU").first->second,
                                      .name = fmt::format("stream {}", stream)});
}

devices::Work work_of(const Kernel& kernel) {
  devices::Work work{stream_of(kernel.device, kernel.stream),
                     Level::kernel,
                     readable_name(kernel.name),
                     kernel.correlation,
                     {0, kernel.start, kernel.end}};
  std::ranges::copy(kernel.grid, work.grid.begin());
  std::ranges::copy(kernel.block, work.block.begin());
  return work;
}

std::string_view name_of(const Transfer& transfer) {
  if (transfer.kind == Activity::fill) return "fill";
  switch (transfer.direction) {
    case 1:
    case 3: return "copy to device";
    case 2:
    case 4: return "copy to host";
    case 9: return "copy on host";
    case 10: return "copy between devices";
    default: return "copy on device";
  }
}

devices::Work work_of(const Transfer& transfer) {
  return {stream_of(transfer.device, transfer.stream),
          Level::transfer,
          name_of(transfer),
          transfer.kind == Activity::peer_copy ? transfer.peer_correlation : transfer.correlation,
          {0, transfer.start, transfer.end},
          transfer.bytes};
}

// Returns the work that a record describes, if any. For a device record, it only stores the device's name.
std::optional<devices::Work> read(const void* record) {
  switch (*static_cast<const Activity*>(record)) {
    case Activity::kernel: return work_of(*static_cast<const Kernel*>(record));
    case Activity::copy:
    case Activity::fill:
    case Activity::peer_copy: return work_of(*static_cast<const Transfer*>(record));
    case Activity::device: break;
    default: return std::nullopt;
  }
  const auto& device = *static_cast<const Device*>(record);
  const auto lock = lock_probes();
  if (device.name != nullptr) known().devices[device.id] = device.name;
  return std::nullopt;
}

// Moves the work onto the host's clock, and keeps its duration. Returns false if it has no times that can be moved.
bool move_to_host_clock(DeviceTimes& times) {
  const auto lock = lock_probes();
  const auto started = known().clock.to_host(times.started);
  if (!started || times.ended < times.started) return false;
  times = {.started = *started, .ended = *started + (times.ended - times.started)};
  return true;
}

}  // namespace

std::string_view readable_name(const char* symbol) {
  if (symbol == nullptr) return "kernel";
  const auto lock = lock_probes();
  if (const auto found = known().names.find(symbol); found != known().names.end()) return found->second;
  const bool is_mangled = std::string_view(symbol).starts_with("_Z");
  const std::unique_ptr<char, decltype(&std::free)> source(
      is_mangled ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr) : nullptr, std::free);
  return known().names[devices::permanent_copy(symbol)] = devices::permanent_copy(source ? source.get() : symbol);
}

void set_wanted(uint32_t link, bool is_wanted) { is_unwanted(link).store(!is_wanted, std::memory_order_relaxed); }

void read_clocks(int (*timestamp)(int64_t* ns)) {
  // The thread may be preempted between the two clocks, so the quickest of a few tries is kept.
  constexpr int tries = 4;
  int64_t quickest_ns = INT64_MAX;
  int64_t cupti_ns = 0;
  int64_t host_ns = 0;
  for (int i = 0; i < tries; ++i) {
    int64_t read_ns = 0;
    const int64_t before_ns = now_ns();
    if (timestamp(&read_ns) != 0) return;
    const int64_t taken_ns = now_ns() - before_ns;
    if (taken_ns < quickest_ns)
      std::tie(quickest_ns, cupti_ns, host_ns) = std::tuple(taken_ns, read_ns, before_ns + taken_ns / 2);
  }
  const auto lock = lock_probes();
  if (!known().clock.add(cupti_ns, host_ns))
    devices::warn(Warning{"clock-skew",
                          "the system's clock was set while the GPU was traced, so the GPU's work around that moment "
                          "may be missing or have wrong times"});
}

void report_activities(NextRecord* next, std::span<uint8_t> buffer, size_t dropped) {
  int64_t untimed = 0;
  for (void* record = nullptr; !buffer.empty() && next(buffer.data(), buffer.size(), &record) == 0;) {
    auto work = read(record);
    if (!work || (work->link != 0 && is_unwanted(work->link))) continue;
    if (!move_to_host_clock(work->times)) {
      ++untimed;
      continue;
    }
    devices::report(*work);
    // CUPTI promises ids only while it records the calls itself, which opscope does more cheaply in its callbacks.
    static constinit std::atomic_flag has_warned;
    if (work->link == 0 && !has_warned.test_and_set())
      devices::warn(Warning{
          "device-work-unlinked",
          "CUPTI did not say which calls launched some of the GPU's work, so that work belongs to no operator"});
  }
  if (untimed > 0)
    devices::warn(Warning{"device-events-lost", "CUPTI had no times for some of the GPU's work"}, untimed);
  if (dropped > 0)
    devices::warn(Warning{"device-events-lost", "CUPTI had no room for some of the GPU's work"},
                  static_cast<int64_t>(dropped));
}

}  // namespace opscope::cuda
