// The JSON of `run`, `record` and `report`.

#include <cmath>

#include "outside/analysis/device_bounds.h"
#include "outside/report/json/objects.h"

namespace opscope {
namespace {

// A row's inputs or outputs, each with the range of its shape if that varies.
Json tensors_json(const std::vector<NamedTensor>& tensors, const std::vector<ShapeRange>& ranges) {
  Json json = list(tensors, tensor_json);
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (i >= ranges.size() || !ranges[i].varies()) continue;
    const auto sizes = [&](const Dims& dims) { return ranges[i].rank_varies ? Json() : Json(dims); };
    json[i]["shape_range"] = object({{"min", sizes(ranges[i].least)}, {"max", sizes(ranges[i].most)}});
  }
  return json;
}

Json pacing_json(const Pacing& pacing) {
  return object({{"period_ns", pacing.period_ns},
                 {"service_ns", pacing.service_ns},
                 {"longest_wait_ns", pacing.longest_wait_ns}});
}

Json row_json(const Row& row, const std::vector<std::string>& counters) {
  const auto if_calls_were_timed = [&](int64_t ns) { return row.times.is_known() ? Json(ns) : Json(); };
  const auto allocated = [&](int64_t AllocationSums::* sum) {
    return row.allocated ? Json(*row.allocated.*sum) : Json();
  };
  Json counts = Json::object();
  for (size_t i = 0; i < counters.size(); ++i) counts[counters[i]] = or_null(row.counts[i]);
  return object({{"name", row.name},
                 {"type", or_null(row.type)},
                 {"kind", name_of(row.kind)},
                 {"level", name_of(row.level)},
                 {"layers", or_null(row.layers)},
                 {"block", or_null(row.block)},
                 {"calls", row.calls},
                 {"self_ns", row.self_ns},
                 {"total_ns", row.total_ns},
                 {"device_ns", or_null(row.device_ns)},
                 {"launched_by", row.device_ns && row.level != Level::op ? Json(row.launched_by) : Json()},
                 {"macs", or_null(row.macs)},
                 {"bytes", or_null(row.bytes)},
                 {"of_peak", or_null(row.of_peak())},
                 {"bound", or_null(std::string(row.bound_by()))},
                 {"peak_types", row.on_device && row.of_peak() ? Json(peak_types_of(row)) : Json()},
                 {"intensity", or_null(row.intensity())},
                 {"macs_per_second", or_null(row.macs_per_second())},
                 {"bytes_per_second", or_null(row.bytes_per_second())},
                 {"counters", counts},
                 {"code", or_null(row.code, code_json)},
                 {"allocations", allocated(&AllocationSums::allocations)},
                 {"allocated_bytes", allocated(&AllocationSums::bytes)},
                 {"runtime_allocated_bytes", allocated(&AllocationSums::runtime_bytes)},
                 {"total_allocated_bytes", allocated(&AllocationSums::total_bytes)},
                 {"model", or_null(row.model)},
                 {"phase", or_null(row.phase)},
                 {"delegated", or_null(row.delegated)},
                 {"threads", row.parallel.threads != 0 ? Json(row.parallel.threads) : Json()},
                 {"parallel_efficiency", or_null(row.parallel.efficiency())},
                 {"imbalance", or_null(row.parallel.imbalance())},
                 {"mean_ns", std::llround(row.mean_ns())},
                 {"min_ns", if_calls_were_timed(row.times.min_ns)},
                 {"max_ns", if_calls_were_timed(row.times.max_ns)},
                 {"stddev_ns", if_calls_were_timed(std::llround(row.stddev_ns()))},
                 {"runtime_name", or_null(row.runtime_name)},
                 {"inputs", tensors_json(row.inputs, row.input_ranges)},
                 {"outputs", tensors_json(row.outputs, row.output_ranges)}});
}

Json rank_json(const RankUse& use) {
  return object({{"rank", use.rank},
                 {"runs", use.runs},
                 {"compute_ns", use.compute_ns},
                 {"communication_ns", use.communication_ns},
                 {"overlap_ns", use.overlap_ns},
                 {"idle_ns", use.idle_ns}});
}

Json model_runs_json(const ModelRuns& model) {
  return object({{"name", model.name}, {"runtime", model.runtime}, {"latency", latency_json(model.latency)}});
}

Json growth_json(const Growth& growth) {
  return object({{"name", growth.name},
                 {"level", name_of(growth.level)},
                 {"self_ns", growth.self_ns},
                 {"usual_ns", growth.usual_ns}});
}

Json slow_run_json(const SlowRun& run) {
  const auto used = [&](int64_t RunUsage::* member) { return run.usage ? Json(*run.usage.*member) : Json(); };
  return object({{"run", run.number},
                 {"model", or_null(run.model)},
                 {"workload", or_null(run.workload)},
                 {"start_ns", run.start_ns},
                 {"duration_ns", run.duration_ns},
                 {"usual_ns", run.usual_ns},
                 {"cause", cause_names[static_cast<size_t>(run.cause)]},
                 {"size", or_null(run.size)},
                 {"usual_size", or_null(run.usual_size)},
                 {"size_unit", or_null(run.size_unit)},
                 {"cpu_ns", used(&RunUsage::cpu_ns)},
                 {"preemptions", used(&RunUsage::preemptions)},
                 {"waits", used(&RunUsage::waits)},
                 {"page_faults", used(&RunUsage::page_faults)},
                 {"grew", list(run.grew, growth_json)}});
}

Json finding_json(const Finding& finding) {
  return object({{"id", finding.id},
                 {"message", finding.message},
                 {"evidence", finding.evidence},
                 {"fix", finding.fix},
                 {"saving_ns", finding.saving_ns},
                 {"saving_bytes", or_null(finding.saving_bytes)},
                 {"share", or_null(finding.share)},
                 {"measured", finding.measured},
                 {"workload", or_null(finding.workload)}});
}

Json selection_json(const Selection& selection) {
  return object({{"workload", selection.workload}, {"run", or_null(selection.run)}});
}

Json lifetime_json(const Lifetime& life) {
  return object({{"duration_ns", life.duration_ns},
                 {"window_ns", life.window_ns},
                 {"runs", life.all.runs},
                 {"failed_runs", life.all.failed_runs},
                 {"spans", life.spans}});
}

Json program_json(const Profile& profile) {
  if (!profile.recording) return nullptr;
  const auto cluster_runs_json = [](const ClusterRuns& part) {
    return object({{"name", part.cluster.name}, {"cores", part.cluster.cores}, {"runs", part.runs}});
  };
  return object({{"command", profile.recording->command},
                 {"exit_status", or_null(profile.recording->exit_status)},
                 {"pid", or_null(profile.recording->attached_to)},
                 {"runtimes", profile.runtimes},
                 {"clusters", list(profile.cluster_runs, cluster_runs_json)},
                 {"models", list(profile.models, model_runs_json)}});
}

}  // namespace

Json tensor_json(const NamedTensor& named) {
  const Tensor& tensor = named.tensor;
  return object({{"name", or_null(named.name)},
                 {"type", tensor.type == ElementType::unknown ? Json() : Json(name_of(tensor.type))},
                 {"shape", tensor.known() ? Json(tensor.dims) : Json()}});
}

Json settings_json(const std::vector<Setting>& settings) {
  Json json = Json::object();
  for (const Setting& setting : settings) json[setting.key] = setting.value;
  return json;
}

Json latency_json(const Latency& latency) {
  return object({{"median_ns", or_null(latency.median_ns)},
                 {"p90_ns", or_null(latency.p90_ns)},
                 {"p99_ns", or_null(latency.p99_ns)},
                 {"first_ns", or_null(latency.first_ns)},
                 {"load_ns", or_null(latency.load_ns)},
                 {"mean_ns", latency.mean_ns},
                 {"min_ns", latency.min_ns},
                 {"max_ns", latency.max_ns},
                 {"cpu_ns", or_null(latency.cpu_ns)},
                 {"runs", latency.runs},
                 {"profiled", latency.profiled},
                 {"pacing", or_null(latency.pacing, pacing_json)}});
}

Json model_json(const Measurement& measured) {
  return object({{"name", measured.model},
                 {"runtime", measured.runtime},
                 {"runtime_version", measured.runtime_version},
                 {"threads", measured.threads},
                 {"target", or_null(measured.target)},
                 {"settings", settings_json(measured.settings)},
                 {"examples", measured.examples.size()},
                 {"inputs", list(measured.inputs, tensor_json)},
                 {"outputs", list(measured.outputs, tensor_json)}});
}

Json profile_json(const Profile& profile, std::span<const Row> rows) {
  const Source& source = profile.source;
  const Breakdown& breakdown = profile.breakdown;
  const auto& measured = profile.measurement;
  const std::optional<Ratio> overhead = measured ? measured->overhead : std::nullopt;

  Json json = object({
      {"schema", json_schema},
      {"source", object({{"format", source.format},
                         {"complete", source.complete},
                         {"dropped", source.dropped},
                         {"invalid", source.invalid},
                         {"open", source.open}})},
      {"model", or_null(measured, model_json)},
      {"program", program_json(profile)},
      {"machine", or_null(profile.machine, machine_json)},
      {"selection", or_null(profile.selection, selection_json)},
      {"lifetime", or_null(profile.lifetime, lifetime_json)},
      {"runs", breakdown.runs},
      {"failed_runs", breakdown.failed_runs},
      {"latency", or_null(profile.latency, latency_json)},
      {"generation", or_null(profile.generation, generation_json)},
      {"memory", memory_json(profile)},
      {"profiler", measured ? Json(name_of(measured->profiler)) : Json()},
      {"profiler_reason", measured ? or_null(measured->profiler_reason) : Json()},
      {"overhead", overhead ? Json(overhead->estimate - 1) : Json()},
      {"overhead_interval", overhead ? interval_json(*overhead, -1) : Json()},
      {"macs_per_run", or_null(breakdown.macs_per_run)},
      {"known_macs_per_run", or_null(breakdown.known_macs_per_run)},
      {"bound_ns", or_null(breakdown.bound_ns, [](double ns) { return Json(std::llround(ns)); })},
      {"mostly_unbounded", breakdown.bound_ns ? Json(is_mostly_unbounded(breakdown)) : Json()},
      {"profiled_ns", breakdown.profiled_ns},
      {"unattributed_ns", breakdown.unattributed_ns},
      {"between_runs_ns", profile.between_runs ? Json(profile.between_runs->time_ns) : Json()},
      {"runs_per_second", profile.between_runs ? or_null(profile.between_runs->runs_per_second()) : Json()},
      {"sampling", or_null(breakdown.sampling, sampling_json)},
      {"outside", or_null(breakdown.sampling, outside_json)},
      {"ops", list(rows, [&](const Row& row) { return row_json(row, breakdown.counters); })},
      {"blocks", list(profile.blocks, block_json)},
      {"workloads", list(profile.workloads, workload_json)},
      {"devices", list(profile.devices, device_json)},
      {"ranks", list(profile.ranks, rank_json)},
      {"gpu_metrics", or_null(profile.gpu_metrics, metric_values_json)},
      {"slowest", profile.slowest ? list(*profile.slowest, slow_run_json) : Json()},
      {"findings", list(profile.findings, finding_json)},
  });
  if (profile.conditions) json["machine"]["conditions"] = conditions_json(*profile.conditions);
  return with_warnings(std::move(json), profile.warnings);
}

std::string to_json(const Profile& profile, std::span<const Row> rows) { return dump(profile_json(profile, rows)); }

}  // namespace opscope
