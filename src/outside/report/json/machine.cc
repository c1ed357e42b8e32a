// The JSON of `machine` and `doctor`.

#include "outside/report/json/objects.h"

namespace opscope {
namespace {

Json rate_json(const Rate& rate) {
  return object({{"one_thread", rate.one_thread}, {"all_threads", rate.all_threads}});
}

Json peaks_json(const Peaks& peaks) {
  const auto compute = [](const ComputePeak& peak) {
    return object(
        {{"type", name_of(peak.type)}, {"instructions", peak.instructions}, {"macs_per_second", rate_json(peak.macs)}});
  };
  const auto memory = [](const MemoryPeak& level) {
    return object({{"level", level.name},
                   {"size_bytes", level.size_bytes != 0 ? Json(level.size_bytes) : Json()},
                   {"copies", level.copies},
                   {"read_bytes_per_second", rate_json(level.read_bytes)},
                   {"mixed_bytes_per_second", rate_json(level.mixed_bytes)}});
  };
  return object(
      {{"threads", peaks.threads}, {"compute", list(peaks.compute, compute)}, {"memory", list(peaks.memory, memory)}});
}

Json cluster_json(const Cluster& cluster) {
  return object({{"name", cluster.name},
                 {"cores", cluster.cores},
                 {"max_frequency_hz", or_null(cluster.max_frequency_hz)},
                 {"peaks", or_null(cluster.peaks, peaks_json)}});
}

Json throttling_json(const Throttling& throttling) {
  return object({{"quota", throttling.quota},
                 {"period_ns", throttling.period_ns},
                 {"elapsed_ns", throttling.elapsed_ns},
                 {"periods", throttling.periods},
                 {"throttled_periods", throttling.throttled_periods},
                 {"throttled_ns", throttling.throttled_ns}});
}

Json backend_json(const BackendState& backend) {
  return object({{"name", backend.name},
                 {"devices", backend.devices},
                 {"library", or_null(backend.library)},
                 {"problem", or_null(backend.problem)}});
}

Json runtime_json(const RuntimeHealth& runtime) {
  return object({{"name", runtime.name},
                 {"available", !runtime.version.empty()},
                 {"version", or_null(runtime.version)},
                 {"library", or_null(runtime.library)},
                 {"profiler", runtime.profiler ? Json(name_of(*runtime.profiler)) : Json()},
                 {"sees", runtime.sees},
                 {"problem", or_null(runtime.problem)},
                 {"fix", or_null(runtime.fix)}});
}

}  // namespace

Json machine_json(const Machine& machine) {
  return object({{"processor", machine.processor},
                 {"architecture", machine.architecture},
                 {"kernel", machine.kernel},
                 {"cores", machine.cores},
                 {"clusters", list(machine.clusters, cluster_json)},
                 {"used_cores", machine.used_cores.empty() ? Json() : Json(machine.used_cores)},
                 {"cpu_quota", or_null(machine.cpu_quota)},
                 {"throttling", or_null(machine.throttling, throttling_json)},
                 {"conditions", nullptr},  // Only a profile has them, since they follow from its runs.
                 {"memory_bytes", machine.memory_bytes},
                 {"timer_tick_ns", or_null(machine.timer_tick_ns)},
                 {"peaks", or_null(machine.peaks, peaks_json)}});
}

std::string to_json(const MeasuredMachine& measured) {
  const Json document = object({{"schema", json_schema}, {"machine", machine_json(measured.machine)}});
  return dump(with_warnings(document, measured.warnings));
}

std::string to_json(const Diagnosis& diagnosis) {
  return dump(object({{"schema", json_schema},
                      {"version", OPSCOPE_VERSION},
                      {"machine", machine_json(diagnosis.machine)},
                      {"clock", diagnosis.clock},
                      {"other_load", or_null(diagnosis.other_load)},
                      {"runtimes", list(diagnosis.runtimes, runtime_json)},
                      {"backends", list(diagnosis.backends, backend_json)}}));
}

}  // namespace opscope
