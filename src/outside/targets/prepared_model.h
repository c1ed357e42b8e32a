// Turns the user's options into a checked model, its runtime on this machine, and a worker to start.
#pragma once

#include <memory>

#include "outside/measure/model_options.h"
#include "outside/measure/pair.h"
#include "outside/runtimes/runtime.h"

namespace opscope {

enum class ProfilerChoice : uint8_t { probe, runtime, probe_or_else_runtime };

struct PreparedModel {
  const Runtime* runtime = nullptr;
  const ModelFormat* format = nullptr;
  SourceModel source;
  WorkerSpec worker;
  SettingEffects effects;
  ProfilerChoice profiler = ProfilerChoice::probe;
  std::string profiler_reason;                     // why the runtime's own profiler is used, if that is certain already
  std::shared_ptr<const Descriptor> example_data;  // keeps the worker's ExampleSet::data_file open
  std::string target;                              // what the user calls this machine, if the plan came from another
  bool has_known_peaks = true;                     // false if the worker may run on either of two kinds of core
  Warnings core_warnings;
};

// `wanted` is --runtime. When it is empty, the first runtime that takes the format is chosen.
Result<const Runtime*> choose_runtime(const ModelFormat& format, const std::string& model, const std::string& wanted);

Result<PreparedModel> prepare_model(const ModelOptions& options);

// The same, but the examples of `earlier` are used again if `options` names the same ones.
Result<PreparedModel> prepare_model_after(const ModelOptions& options, const ModelOptions& earlier_options,
                                          const PreparedModel& earlier);

// The model as one side of a pair of processes.
Contender contender_of(const PreparedModel& model);

// A Measurement that says what ran and how, with the worker's warnings. Nothing that is measured is filled in yet.
Measurement describe_run(const PreparedModel& model, const Loaded& loaded);

}  // namespace opscope
