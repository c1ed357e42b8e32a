#include "outside/import/chrome/torch_memory.h"

#include <cmath>

namespace opscope {
namespace {

// The type is a c10::DeviceType.
std::string name_of_device(int64_t type, int64_t index) {
  if (type == 0) return "";
  return type == 1 ? fmt::format("cuda:{}", index) : fmt::format("device {}", index);
}

}  // namespace

bool TorchMemoryEvents::add(const json::Value& event, uint32_t process, uint32_t thread) {
  const json::Value arguments = event["args"];
  const double ns = json::number(event["ts"]).value_or(-1) * 1000;
  const std::optional<int64_t> bytes = json::integer(arguments["Bytes"]);
  const std::optional<int64_t> address = json::integer(arguments["Addr"]);
  if (!address) return true;  // Releases before 1.10 do not say which block it is.
  if (!bytes || ns < 0 || ns >= static_cast<double>(latest_time_ns)) return false;
  DeviceEvents& device = devices_[{json::integer(arguments["Device Type"]).value_or(0),
                                   json::integer(arguments["Device Id"]).value_or(0)}];
  const auto size = static_cast<uint64_t>(std::max<int64_t>(*bytes, 0));
  device.allocated_bytes += static_cast<double>(size);
  device.threads[{process, thread}].push_back(
      {size > 0 ? tracefile::HeapAction::allocate_tensor : tracefile::HeapAction::free,
       static_cast<uint64_t>(std::llround(ns)), static_cast<uint64_t>(*address), size});
  return true;
}

AllocationLogs TorchMemoryEvents::finish() && {
  if (devices_.empty()) return {};
  auto& [id, device] =
      *std::ranges::max_element(devices_, {}, [](const auto& one) { return one.second.allocated_bytes; });
  AllocationLogs logs{.device = name_of_device(id.first, id.second), .has_only_tensors = true};
  for (auto& [thread, events] : device.threads) {
    std::ranges::stable_sort(events, {}, &tracefile::HeapEvent::time);
    tracefile::HeapEventCoder coder;
    std::string chunk;
    std::array<char, tracefile::HeapEventCoder::largest_bytes> encoded{};
    for (const tracefile::HeapEvent& event : events) chunk.append(encoded.data(), coder.write(event, encoded.data()));
    logs.threads.push_back({thread.first, thread.second, {std::move(chunk)}});
  }
  return logs;
}

}  // namespace opscope
