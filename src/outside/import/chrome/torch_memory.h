// Reads the "[memory]" events that PyTorch's profiler writes with profile_memory=True.
#pragma once

#include "common/tracefile/allocation_events.h"
#include "outside/import/base/json_fields.h"
#include "outside/trace/trace.h"

namespace opscope {

class TorchMemoryEvents {
 public:
  // Returns false if the event is damaged.
  bool add(const json::Value& event, uint32_t process, uint32_t thread);

  // A report has one heap, so this keeps the events of the device on which the most was allocated.
  AllocationLogs finish() &&;

 private:
  struct DeviceEvents {
    double allocated_bytes = 0;
    std::map<std::pair<uint32_t, uint32_t>, std::vector<tracefile::HeapEvent>> threads;  // by process and thread
  };

  std::map<std::pair<int64_t, int64_t>, DeviceEvents> devices_;  // by type and index
};

}  // namespace opscope
