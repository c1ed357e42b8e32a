#include "outside/targets/prepared_model.h"

#include <algorithm>

#include "common/base/text.h"
#include "outside/machine/core_choice.h"
#include "outside/targets/example_shapes.h"
#include "outside/targets/library_search.h"
#include "outside/targets/read_examples.h"

namespace opscope {
namespace {

// Chooses between the probe and the runtime's own profiler. `--set profiler=` is opscope's setting, so it is removed
// from the worker's settings.
Result<> choose_profiler(PreparedModel& model) {
  std::vector<Setting>& settings = model.worker.load.settings;
  std::string choice = "auto";
  for (const Setting& setting : settings) {
    if (setting.key == "profiler") choice = lowercase(setting.value);
  }
  std::erase_if(settings, [](const Setting& setting) { return setting.key == "profiler"; });
  if (!one_of(choice, {"auto", "probe", "runtime"}))
    return fail(ErrorId::bad_setting, fmt::format("profiler cannot be \"{}\"", choice),
                "choose one of: auto, probe, runtime");
  if (choice == "probe") return {};
  model.profiler_reason = choice == "runtime" ? "--set profiler=runtime" : model.effects.probe_blind_spot;
  model.profiler = model.profiler_reason.empty() ? ProfilerChoice::probe_or_else_runtime : ProfilerChoice::runtime;
  return {};
}

// A device's driver, or a setting, can start more threads than --threads says.
Result<> choose_cores_of(PreparedModel& model, const ModelOptions& options) {
  const bool has_more_threads = model.effects.uses_device || model.effects.has_other_threads;
  CoreChoice choice = TRY(choose_cores(options.cores, options.threads, has_more_threads));
  model.worker.cores = std::move(choice.cores);
  model.has_known_peaks = !choice.leaves_kind_open;
  model.core_warnings = std::move(choice.warnings);
  return {};
}

}  // namespace

Result<const Runtime*> choose_runtime(const ModelFormat& format, const std::string& model, const std::string& wanted) {
  std::vector<std::string_view> others;
  for (const Runtime* runtime : runnable_runtimes()) {
    if (std::ranges::count(runtime->running->formats, &format) == 0) continue;
    if (wanted.empty() || wanted == runtime->name) return runtime;
    others.push_back(runtime->name);
  }
  return fail(ErrorId::unsupported, fmt::format("{}: opscope cannot run it on {}", model, wanted),
              fmt::format("{} run on {}; leave --runtime out", format.plural, fmt::join(others, " or ")));
}

Result<PreparedModel> prepare_model(const ModelOptions& options) {
  for (const Setting& setting : options.settings) {
    if (setting.key.empty())
      return fail(ErrorId::bad_setting, fmt::format("--set {} has no key", setting.value),
                  "write it as --set KEY=VALUE");
  }
  PreparedModel model{.format = &format_of(options.model), .target = options.target};
  model.source = TRY(read_source_model(*model.format, options.model, options.settings));
  model.runtime = TRY(choose_runtime(*model.format, options.model, options.runtime));
  model.worker = TRY(worker_for(*model.runtime, options.runtime_library));
  LoadRequest& load = model.worker.load;
  load.model = options.model;
  load.threads = options.threads;
  load.settings = options.settings;
  load.shapes = options.shapes;
  load.inputs = options.inputs;

  const Running& running = *model.runtime->running;
  if (running.effects_of != nullptr) model.effects = running.effects_of(options.settings);
  // On any runtime, a setting such as env.OMP_NUM_THREADS can start more threads than --threads says.
  model.effects.has_other_threads |= std::ranges::any_of(
      options.settings, [](const Setting& setting) { return contains(lowercase(setting.key), "threads"); });
  TRY(choose_cores_of(model, options));
  if (running.read_runtime_profile != nullptr) TRY(choose_profiler(model));
  if (options.examples.empty()) return model;
  UnpackedExamples examples = TRY(read_examples(options.examples));
  load.example_set = TRY(with_shapes_for(std::move(examples.set), model.source));
  model.example_data = std::make_shared<Descriptor>(std::move(examples.data));
  return model;
}

Result<PreparedModel> prepare_model_after(const ModelOptions& options, const ModelOptions& earlier_options,
                                          const PreparedModel& earlier) {
  if (options.examples != earlier_options.examples) return prepare_model(options);
  ModelOptions without_examples = options;
  without_examples.examples.clear();
  PreparedModel model = TRY(prepare_model(without_examples));
  if (options.examples.empty()) return model;
  ExampleSet& set = model.worker.load.example_set;
  set = earlier.worker.load.example_set;
  if (model.source.input_names != earlier.source.input_names) set = TRY(with_shapes_for(std::move(set), model.source));
  model.example_data = earlier.example_data;
  return model;
}

Contender contender_of(const PreparedModel& model) {
  return {.spec = model.worker, .may_be_pinned = !model.effects.uses_device && !model.effects.has_other_threads};
}

Measurement describe_run(const PreparedModel& model, const Loaded& loaded) {
  const LoadRequest& request = model.worker.load;
  Measurement measurement{.model = Path(request.model).filename(),
                          .runtime = std::string(model.runtime->name),
                          .runtime_version = loaded.version,
                          .threads = request.threads,
                          .settings = request.settings,
                          .inputs = loaded.inputs,
                          .accelerated = model.effects.uses_device,
                          .counters = model.worker.counters,
                          .target = model.target};
  for (const Example& example : request.example_set.examples)
    measurement.examples.push_back(Path(example.file).filename());
  measurement.warnings.add(model.core_warnings);
  measurement.warnings.add(loaded.warnings);
  return measurement;
}

}  // namespace opscope
