// The JSON of a profile's memory: a worker's growth, its tensors, a program's resident memory and its heap.

#include "outside/report/json/objects.h"

namespace opscope {
namespace {

constexpr auto holder_kinds = std::to_array<std::string_view>({"function", "range", "operator", "arena", "unknown"});

Json alive_json(const AliveTensor& alive) {
  Json json = tensor_json(alive);
  set_fields(json, {{"bytes", or_null(alive.tensor.bytes())}, {"layer", or_null(alive.layer)}});
  return json;
}

Json holder_json(const Holder& holder) {
  const AllocationOrigin origin = holder.origin.value_or(AllocationOrigin());
  const CodeLocation& location = origin.location;
  return object({{"name", holder.name},
                 {"kind", holder_kinds[static_cast<size_t>(holder.kind)]},
                 {"bytes", holder.bytes},
                 {"mapped_bytes", holder.mapped_bytes},
                 {"function", or_null(location.function)},
                 {"file", or_null(std::string(location.file_name()))},
                 {"line", location.line > 0 ? Json(location.line) : Json()},
                 {"path", or_null(location.file)},
                 {"library_function", or_null(origin.library_function)}});
}

}  // namespace

Json memory_json(const Profile& profile) {
  const MemoryGrowth* growth = profile.measurement && profile.latency ? &profile.measurement->memory : nullptr;
  const auto& tensors = profile.tensors;
  const auto& resident = profile.resident;
  const auto& heap = profile.breakdown.heap;
  if (growth == nullptr && !resident && !heap) return nullptr;

  // Both curves count their time from the same moment.
  int64_t start_ns = resident ? resident->levels[0].time_ns : INT64_MAX;
  if (heap && !heap->levels.empty()) start_ns = std::min(start_ns, heap->levels[0].time_ns);
  const auto level_json = [&](const MemoryLevel& level) {
    return object({{"time_ns", level.time_ns - start_ns}, {"bytes", level.bytes}});
  };
  return object({{"after_load_bytes", growth != nullptr ? Json(growth->after_load_bytes) : Json()},
                 {"after_first_run_bytes", growth != nullptr ? Json(growth->after_first_run_bytes) : Json()},
                 {"peak_bytes", growth != nullptr ? Json(growth->peak_bytes) : Json()},
                 {"weights_bytes", tensors ? Json(tensors->weights_bytes) : Json()},
                 {"activations_bytes", tensors ? Json(tensors->activations_bytes) : Json()},
                 {"peak_operator", tensors ? Json(tensors->peak_operator) : Json()},
                 {"alive_at_peak", tensors ? list(tensors->alive, alive_json) : Json()},
                 {"resident_peak_bytes", resident ? Json(resident->peak_bytes) : Json()},
                 {"resident", resident ? list(resident->levels, level_json) : Json()},
                 {"heap_device", heap ? or_null(heap->device) : Json()},
                 {"heap_peak_bytes", heap ? Json(heap->peak_bytes) : Json()},
                 {"heap", heap ? list(heap->levels, level_json) : Json()},
                 {"held_at_peak", heap ? list(heap->held_at_peak, holder_json) : Json()},
                 {"retained_bytes", heap ? Json(heap->retained_bytes) : Json()},
                 {"retained", heap ? list(heap->retained, holder_json) : Json()},
                 {"allocations", heap ? Json(heap->allocations) : Json()},
                 {"allocated_bytes", heap ? Json(heap->allocated_bytes) : Json()}});
}

}  // namespace opscope
