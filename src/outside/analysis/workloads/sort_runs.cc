#include "outside/analysis/workloads/sort_runs.h"

#include <algorithm>
#include <tuple>

#include "common/graph/phases.h"
#include "outside/analysis/generation/find_steps.h"
#include "outside/analysis/workloads/compiling.h"
#include "outside/analysis/workloads/variant_groups.h"
#include "outside/analysis/workloads/workload_names.h"
#include "outside/trace/run_samples.h"

namespace opscope {
namespace {

// For each run that `run` made, the example that it ran on. Other traces get an empty list.
std::vector<uint32_t> examples_of_runs(const Trace& trace) {
  if (trace.samples.empty()) return {};
  const uint32_t earliest = std::ranges::min(trace.samples, {}, &RunSample::start_ns).example;
  std::vector<uint32_t> examples;
  for (const RunSample* sample : samples_of_runs(trace))
    examples.push_back(sample != nullptr ? sample->example : earliest);

  // A runtime's own profiler has another clock, so the order is used where it can be.
  std::vector<uint32_t> in_order;
  for (const RunSample& sample : trace.samples) {
    if (sample.mode == RunMode::profiled) in_order.push_back(sample.example);
  }
  if (std::ssize(in_order) != std::ranges::count(trace.runs, false, &Run::warm_up)) return examples;
  auto next = in_order.begin();
  for (size_t i = 0; i < examples.size(); ++i) {
    if (!trace.runs[i].warm_up) examples[i] = *next++;
  }
  return examples;
}

// One language model may run its encoder both alone and as a part of the whole model. Those runs are one workload,
// which belongs to neither model.
bool has_shared_encoder(const Trace& trace) {
  std::set<uint32_t> encoders;
  std::set<uint32_t> decoders;
  for (const Run& run : trace.runs) {
    const std::string_view phase = trace.work_of(run).phase;
    if (phase == phases::encoder) encoders.insert(trace.sites[run.site].model);
    if (phase == phases::decode) decoders.insert(trace.sites[run.site].model);
  }
  return encoders.size() > 1 && decoders.size() <= 1;
}

void add_phase_workloads(Trace& trace) {
  if (trace.run_work.empty()) return;
  const bool shares_encoder = has_shared_encoder(trace);
  const auto key_of = [&](const Run& run) {
    const std::string_view phase = trace.work_of(run).phase;
    const int order = phase == phases::encoder ? 0 : (phase == phases::prefill ? 1 : 2);
    return std::tuple(order, order == 0 && shares_encoder ? 0 : trace.sites[run.site].model, phase);
  };
  std::map<std::tuple<int, uint32_t, std::string_view>, uint32_t> indices;
  for (const Run& run : trace.runs) {
    if (!trace.work_of(run).phase.empty()) indices.try_emplace(key_of(run));
  }
  for (auto& [key, index] : indices) {
    index = static_cast<uint32_t>(trace.workloads.size());
    trace.workloads.push_back({.model = std::get<1>(key), .phase = std::get<2>(key)});
  }
  for (Run& run : trace.runs) {
    RunWork& work = trace.run_work[trace.index_of(run)];
    if (work.phase.empty()) continue;
    run.workload = indices[key_of(run)];
    if (work.size) trace.workloads[run.workload].size_unit = token_unit;
    // A decoding step's size is its context, and most of its work does not depend on that.
    if (work.phase != phases::decode) work.amount = static_cast<double>(work.size.value_or(0));
  }
  // A run's size leaves out its batch, and the source of an encoder inside it.
  for (const Step& step : trace.steps) {
    if (step.run >= trace.runs.size()) continue;
    RunWork& work = trace.run_work[step.run];
    if (work.phase.empty() || work.phase == phases::decode) continue;
    work.amount = std::max(work.amount, static_cast<double>(step.sequences) * static_cast<double>(step.tokens));
  }
}

void add_workload(Trace& trace, uint32_t model, const VariantGroup& group, std::string_view size_unit) {
  const auto index = static_cast<uint32_t>(trace.workloads.size());
  Workload& workload = trace.workloads.emplace_back(Workload{.model = model});
  for (const RunVariant* variant : group) {
    if (variant->size) workload.size_unit = size_unit;
    for (const size_t member : variant->runs) {
      trace.runs[member].workload = index;
      if (variant->size || variant->work != 0)
        trace.work_to_fill(member) = {.size = variant->size, .amount = variant->work};
    }
  }
}

void add_other_workloads(Trace& trace, std::span<const uint32_t> examples) {
  // Most traces need neither of these.
  std::optional<WorkMeter> meter;
  std::optional<InputFinder> inputs;
  for (auto& [model, variants] : variants_by_model(trace, examples)) {
    if (variants.size() == 1) {
      add_workload(trace, model, {variants.data()}, {});
      continue;
    }
    if (!meter) meter.emplace(trace);
    if (!inputs) inputs.emplace(trace);
    const GroupedVariants grouped = group_variants(variants, *meter, *inputs);
    for (const VariantGroup& group : grouped.groups) add_workload(trace, model, group, grouped.size_unit);
  }
}

// An importer marks a model's first run in each process, but it does not know the work that the run did. The mark
// stays only if the process repeated that work, and if the run is no part of a request to a language model. A run
// that compiled is warm-up in any case.
void limit_warm_up(Trace& trace, const std::set<size_t>& compiled) {
  std::map<std::pair<uint32_t, uint32_t>, bool> has_steady_run;  // by workload and process
  for (const Run& run : trace.runs) {
    if (run.warm_up) has_steady_run[{run.workload, run.process}] = false;
  }
  for (const Run& run : trace.runs) {
    const auto found = has_steady_run.find({run.workload, run.process});
    if (!run.warm_up && found != has_steady_run.end()) found->second = true;
  }
  for (Run& run : trace.runs) {
    if (run.warm_up && !compiled.contains(trace.index_of(run)))
      run.warm_up = trace.work_of(run).phase.empty() && has_steady_run[{run.workload, run.process}];
  }
  for (const Step& step : trace.steps) {
    if (step.run < trace.runs.size()) trace.runs[step.run].warm_up = compiled.contains(step.run);
  }
}

void sort_samples(Trace& trace, std::span<const uint32_t> examples) {
  std::map<uint32_t, const Run*> last_run_of;
  for (size_t i = 0; i < examples.size(); ++i) {
    if (!trace.runs[i].warm_up) last_run_of[examples[i]] = &trace.runs[i];
  }
  for (const RunSample& sample : trace.samples) {
    const auto found = last_run_of.find(sample.example);
    const Run* run = found != last_run_of.end() ? found->second : nullptr;
    trace.sample_workloads.push_back(run != nullptr ? run->workload : (trace.workloads.size() == 1 ? 0 : no_workload));
    trace.sample_sizes.push_back(run != nullptr ? trace.work_of(*run).size : std::nullopt);
  }
}

}  // namespace

void sort_into_workloads(Trace& trace) {
  if (!trace.workloads.empty()) return;
  trace.compilations = find_compilations(trace);
  const std::set<size_t> compiled = compiling_runs(trace);
  for (const size_t run : compiled) trace.runs[run].warm_up = true;
  find_steps(trace);
  const std::vector<uint32_t> examples = examples_of_runs(trace);
  add_phase_workloads(trace);
  add_other_workloads(trace, examples);
  if (trace.workloads.empty()) trace.workloads.emplace_back();  // A profile without a timeline may state its runs.
  name_workloads(trace);
  // `run` makes its warm-up runs on purpose, in addition to those that it measures.
  if (!trace.measurement) limit_warm_up(trace, compiled);
  sort_samples(trace, examples);
}

}  // namespace opscope
