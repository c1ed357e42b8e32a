#include "outside/targets/capture.h"

#include <memory>

#include "common/base/resident.h"
#include "common/tracefile/clock.h"
#include "outside/import/base/opscope_trace.h"
#include "outside/import/read_profile.h"
#include "outside/machine/conditions/meter.h"
#include "outside/machine/conditions/working_core.h"
#include "outside/machine/cpu_quota.h"
#include "outside/machine/load.h"
#include "outside/measure/forecast.h"
#include "outside/measure/interrupt.h"
#include "outside/measure/sampler.h"
#include "outside/measure/worker.h"
#include "outside/sampling/code_sampler.h"
#include "outside/targets/finish_trace.h"
#include "outside/targets/runtime_profile.h"

namespace opscope {
namespace {

// Measuring stops when this share of the trace's capacity is used.
constexpr double fullest_trace = 0.9;

// In a comparison, a model whose run takes this long is warmed up only by the runs that try the probe.
constexpr int64_t costly_run_ns = 100 * millisecond_ns;

// What a few trial runs showed about the probe.
struct ProbeTrial {
  std::string problem;  // why the probe cannot be used; empty when it can
  bool saw_no_operator = false;
};

// Owns the workers and the trace of one model. The main worker's unprofiled runs give the latency, and its probe gives
// the profile. If the probe cannot be used, a second worker runs the model with the runtime's own profiler.
// With --memory the probe has a second worker too, because logging allocations cannot be switched off between runs.
class Capturer {
 public:
  Capturer(const PreparedModel& model, Path trace_path, Path scratch, const Progress& progress)
      : model_(model),
        running_(*model.runtime->running),
        trace_path_(std::move(trace_path)),
        scratch_(std::move(scratch)),
        progress_(progress) {}

  // Loads and warms up the model, and settles which profiler is used. If the probes cannot be switched off again, the
  // unprofiled runs of the plan's budget are made here, before they are first switched on.
  Result<> prepare(const RunPlan& plan) {
    const bool logs_allocations = plan.logs_allocations;
    const int64_t asked_ns = plan.budget.runs != 0 ? 0 : plan.budget.time_ns * (plan.samples_code ? 2 : 1);
    Forecast forecast("profiling", asked_ns, progress_);
    file_ = std::make_unique<tracefile::TraceFile>(TRY(create_beside(trace_path_)));
    if (running_.may_run_forever != nullptr && running_.may_run_forever(model_.source)) TRY(check_that_a_run_ends());
    const bool wants_probe = model_.profiler != ProfilerChoice::runtime;
    TRY(start_main_worker(wants_probe && !running_.probe_slows_loading && !logs_allocations ? file_->path() : Path()));
    // A quick model's first run takes many times as long as the rest, so it says little about them.
    if (const auto first_ns = static_cast<double>(first_run_->duration_ns); first_ns >= slow_run_ns) {
      forecast.expect(time_left(plan, first_ns, running_.probe_slows_loading ? 3 : 2),
                      fmt::format("if later runs take {} as the first did", format_duration(first_ns)));
    }
    if (logs_allocations && wants_probe) {
      TRY(start_memory_worker());
    } else if (running_.probe_slows_loading) {
      TRY(restart_with_probe());
    }
    TRY(choose_profiler(plan.budget));
    if (logs_allocations && measurement_.profiler == Profiler::runtime)
      measurement_.warnings.add(
          Warning{"allocations-missed", "--memory needs opscope's probe, so there are no allocations"});
    if (sampler_->takes_turns()) {
      const double run_ns = static_cast<double>(sampler_->round_ns()) / 2;
      forecast.expect(time_left(plan, run_ns, 0), "because a run takes " + format_duration(run_ns));
    }
    return {};
  }

  // The same for a side of a comparison. Its latency and memory are known, and so is that its runs end.
  Result<> prepare_only_to_profile(const Latency& known) {
    file_ = std::make_unique<tracefile::TraceFile>(TRY(create_beside(trace_path_)));
    const Path trace = model_.profiler == ProfilerChoice::runtime ? Path() : file_->path();
    TRY(load_main_worker(trace));
    if (known.median_ns >= costly_run_ns) warm_run_ns_ = *known.median_ns;
    // A first run that does much more than the rest, as by compiling, would fill the trace with calls of no interest.
    if (warm_run_ns_ == 0 || known.first_ns > 2 * warm_run_ns_) TRY(make_first_run());
    return choose_profiler(std::nullopt);
  }

  // Alternates unprofiled and profiled runs until the budget is spent.
  Result<> sample(const Budget& budget) {
    measurement_.period_ns = budget.period_ns;
    const auto sampled = sampler_->takes_turns()
                             ? watching_machine([&] { return sampler_->sample(budget, keep_going("measuring")); })
                             : sampler_->sample(budget, keep_going("profiling"));
    measurement_.interrupted = interrupt_count() > 0;
    if (!sampled && !measurement_.interrupted) return tl::unexpected(with_running_operator(sampled.error()));
    if (sampler_->log_ratios().empty()) return fail_without_runs();
    if (!has_room())
      measurement_.warnings.add(Warning{"trace-full", "measuring stopped early, because the trace was full"});
    measurement_.warnings.add(sampler_->cycle().warn_if_partial(sampler_->log_ratios().size()));
    if (sampler_->takes_turns() && main_worker_->probes_stay_on()) {
      measurement_.warnings.add(Warning{
          "gpu-used-late",
          "the model began to use a GPU only after its first run, so the latency includes the cost of tracing it"});
    }
    const Ratio overhead = sampler_->estimate(0.05);
    // Without turns, the machine may have changed its speed between the two halves, and no spread would show that.
    measurement_.overhead = sampler_->takes_turns() ? overhead : Ratio{overhead.estimate};
    return {};
  }

  // --sample makes further profiled runs, so that neither the latency nor the overhead includes its cost.
  Result<std::vector<RunSample>> sample_code(Budget budget) {
    if (interrupt_count() > 0 || !has_room()) return std::vector<RunSample>();
    if (measurement_.profiler != Profiler::probe) {
      measurement_.warnings.add(Warning{"no-samples", "--sample needs opscope's probe, so there are no samples"});
      return std::vector<RunSample>();
    }
    PairedSampler runs({profiled_worker(), true}, {profiled_worker(), true}, this_machine(),
                       ExampleCycle(model_.worker.load.example_set));
    budget.runs -= budget.runs / 2;  // Both sides are profiled.
    Result<> ran = runs.warm_up();
    CodeSampler sampler(profiled_worker().process().id(), measuring_period_ns);
    if (ran) ran = runs.sample(budget, keep_going("sampling"));
    measurement_.interrupted = interrupt_count() > 0;
    if (!ran && !measurement_.interrupted) return tl::unexpected(with_running_operator(ran.error()));
    const SampledCode code = std::move(sampler).finish();
    file_->append(code.samples);
    measurement_.warnings.add(code.warnings);
    std::vector<RunSample> all = runs.a().runs;
    all.insert(all.end(), runs.b().runs.begin(), runs.b().runs.end());
    return all;
  }

  // Ends the workers. `more_runs` are those that another sampler made in the profiled worker.
  Result<Capture> finish(std::span<const RunSample> more_runs) && {
    std::vector<RunSample> profiled_runs = sampler_ ? sampler_->b().runs : std::vector<RunSample>();
    profiled_runs.insert(profiled_runs.end(), more_runs.begin(), more_runs.end());
    if (unfinished_run()) report_unfinished_run();
    end_main_worker();
    if (profiler_worker_ && measurement_.profiler == Profiler::probe) {
      end_memory_worker();
    } else if (profiler_worker_ && !profiled_runs.empty()) {
      TRY(add_runtime_profile(profiled_runs));
    }

    RunSamples samples{std::move(profiled_runs)};
    if (first_run_) samples.runs.push_back(*first_run_);
    if (sampler_) samples.runs.insert(samples.runs.end(), sampler_->a().runs.begin(), sampler_->a().runs.end());
    std::ranges::sort(samples.runs, {}, &RunSample::start_ns);
    file_->append(samples);
    return Capture{std::move(*file_), std::move(measurement_), throttling_, std::move(conditions_),
                   was_stuck(samples.runs)};
  }

  const std::optional<UnfinishedRun>& unfinished_run() const {
    static const std::optional<UnfinishedRun> no_run;
    if (profiler_worker_ && profiler_worker_->unfinished_run()) return profiler_worker_->unfinished_run();
    return main_worker_ ? main_worker_->unfinished_run() : no_run;
  }

  Worker& profiled_worker() { return profiler_worker_ ? *profiler_worker_ : *main_worker_; }
  Side profiled_side() { return {.worker = profiled_worker(), .profiled = true, .warm_run_ns = warm_run_ns_}; }
  bool has_room() const { return file_->share_used() < fullest_trace; }

  static tl::unexpected<Error> fail_without_runs() {
    if (interrupt_count() > 0) return fail(ErrorId::interrupted, "interrupted");
    return fail(ErrorId::no_room, "there is no room for the trace", "free some disk space, or raise ulimit -f");
  }

 private:
  const std::string& model_name() const { return model_.worker.load.model; }

  std::unique_ptr<PairedSampler> sampler_against(Worker& profiled) const {
    return std::make_unique<PairedSampler>(Side{.worker = *main_worker_, .warm_run_ns = warm_run_ns_},
                                           Side{profiled, true}, this_machine(),
                                           ExampleCycle(model_.worker.load.example_set));
  }

  // The time of the warm-up runs that are left, of measuring, and of the unoptimized run.
  TimeRange time_left(const RunPlan& plan, double run_ns, int warm_up_runs_left) const {
    const auto examples = static_cast<double>(model_.worker.load.example_set.examples.size());
    double total_ns = expected_sampling_ns(plan.budget, 2 * run_ns);
    if (plan.budget.runs == 0)
      total_ns = std::max(total_ns, std::min(examples * 2 * run_ns, static_cast<double>(plan.budget.set_time_ns)));
    if (plan.samples_code) total_ns += 2 * run_ns + total_ns / (plan.budget.runs != 0 ? 2 : 1);
    if (model_.runtime->layers.unoptimized_settings != nullptr)
      total_ns += static_cast<double>(main_worker_->loaded().load_ns) + run_ns;
    return TimeRange() + (total_ns + warm_up_runs_left * run_ns);
  }

  // How much the main worker's resident memory has grown since just before it loaded the model.
  Resident memory_growth() {
    const Resident resident = resident_memory(main_worker_->process().id());
    const int64_t before = main_worker_->loaded().resident_before_bytes;
    return {std::max<int64_t>(resident.now_bytes - before, 0), std::max<int64_t>(resident.peak_bytes - before, 0)};
  }

  void note_peak_memory() {
    measurement_.memory.peak_bytes = std::max(measurement_.memory.peak_bytes, memory_growth().peak_bytes);
  }

  // Starts the main worker, replacing any earlier one. If `trace` is empty, the probe is not attached.
  Result<> launch_main_worker(const Path& trace) {
    WorkerSpec spec = model_.worker;
    spec.trace = trace;
    main_worker_.reset();
    main_worker_ = std::make_unique<Worker>(TRY(Worker::start(spec)));
    return {};
  }

  // Runs the model once with the probe. The first timed run has no probe, so it could not say where it is stuck.
  Result<> check_that_a_run_ends() {
    progress_("loading", std::nullopt);
    TRY(launch_main_worker(file_->path()));
    measurement_ = describe_run(model_, main_worker_->loaded());
    if (interrupt_count() > 0) return fail(ErrorId::interrupted, "interrupted");
    progress_("warming up", std::nullopt);
    TRY(about(model_name(), main_worker_->run({{RunMode::warm_up, 1}})));
    return {};
  }

  // Measures loading, and the memory that it takes.
  Result<> load_main_worker(const Path& trace) {
    progress_("loading", std::nullopt);
    TRY(launch_main_worker(trace));
    measurement_ = describe_run(model_, main_worker_->loaded());
    measurement_.load_ns = main_worker_->loaded().load_ns;
    measurement_.memory.after_load_bytes = memory_growth().now_bytes;
    if (interrupt_count() > 0) return fail(ErrorId::interrupted, "interrupted");
    progress_("warming up", std::nullopt);
    return {};
  }

  Result<> start_main_worker(const Path& trace) {
    TRY(load_main_worker(trace));
    return make_first_run();
  }

  Result<> make_first_run() {
    first_run_ = TRY(about(model_name(), main_worker_->run({{RunMode::warm_up, 1}}))).at(0);
    measurement_.memory.after_first_run_bytes = memory_growth().now_bytes;
    note_peak_memory();
    return {};
  }

  // Notes the peak memory of the worker without a probe, and then restarts the worker with the probe attached.
  Result<> restart_with_probe() {
    TRY(about(model_name(), main_worker_->run({{RunMode::warm_up, 1}})));
    note_peak_memory();
    return launch_main_worker(file_->path());
  }

  Result<> start_memory_worker() {
    file_->header().logs_allocations = 1;
    WorkerSpec spec = model_.worker;
    spec.trace = file_->path();
    profiler_worker_ = std::make_unique<Worker>(TRY(Worker::start(spec)));
    return {};
  }

  // Finishing lets a device's back end write its last events.
  void end_memory_worker() {
    profiler_worker_->resume();
    if (const auto finished = profiler_worker_->finish()) measurement_.accelerated |= finished->used_device;
    profiler_worker_->process().kill();
  }

  // Runs `step` of the sampler, and notes what else used the machine meanwhile, and what its sensors read.
  Result<> watching_machine(const auto& step) {
    conditions_meter_.emplace([this] { return core_of_last_run(); });
    const LoadMeter meter(model_.worker.cores);
    const ThrottlingMeter throttling_meter;
    const int64_t start_ns = now_ns();
    Result<> result = step();
    conditions_ = std::move(*conditions_meter_).finish();
    conditions_meter_.reset();
    int64_t cpu_ns = 0;
    for (const Side* side : {&sampler_->a(), &sampler_->b()}) {
      for (const RunSample& run : side->runs) cpu_ns += run.start_ns >= start_ns ? run.cpu_ns : 0;
    }
    measurement_.other_load = meter.other_load(cpu_ns);
    throttling_ = throttling_meter.read();
    return result;
  }

  std::optional<int> core_of_last_run() {
    const auto last_start_ns = [](const Side& side) { return side.runs.empty() ? 0 : side.runs.back().start_ns; };
    Worker& worker = last_start_ns(sampler_->b()) > last_start_ns(sampler_->a()) ? profiled_worker() : *main_worker_;
    return last_core_of(worker.process().id());
  }

  // The sampler calls it just after a run has ended, and starts no other until it returns.
  std::function<bool(double)> keep_going(const char* activity) {
    return [this, activity](double done) {
      if (conditions_meter_) conditions_meter_->sample_if_due();
      progress_(activity, done);
      return interrupt_count() == 0 && has_room();
    };
  }

  Result<ProbeTrial> run_probe_trial(const std::optional<Budget>& budget) {
    const std::string_view runtime = model_.runtime->name;
    if (std::string refusal = refusal_of(TRY(read_profile(file_->path())), runtime); !refusal.empty())
      return ProbeTrial{refusal};
    sampler_ = sampler_against(profiled_worker());
    if (budget && main_worker_->probes_stay_on())
      TRY(about(model_name(),
                watching_machine([&] { return sampler_->sample_a_first(*budget, keep_going("measuring")); })));
    if (const auto warmed = sampler_->warm_up(); !warmed) {
      const bool fails_only_when_profiled = sampler_->b().runs.empty() && sampler_->is_a_warm();
      if (fails_only_when_profiled && interrupt_count() == 0)
        return ProbeTrial{"with the probe on, " + warmed.error().message};
      return tl::unexpected(with_running_operator(warmed.error()));
    }
    const Trace trace = TRY(read_profile(file_->path()));
    if (std::string refusal = refusal_of(trace, runtime); !refusal.empty()) return ProbeTrial{refusal};
    if (trace.lanes.empty() && trace.source.dropped == 0) return ProbeTrial{"the probe saw no operator", true};
    return ProbeTrial{};
  }

  // Gives the reason to use the runtime's own profiler instead, or an empty string when the probe works.
  Result<std::string> try_probe(const std::optional<Budget>& budget) {
    const ProbeTrial trial = TRY(run_probe_trial(budget));
    if (trial.problem.empty() || model_.profiler == ProfilerChoice::probe_or_else_runtime) return trial.problem;
    if (running_.worker == WorkerKind::python && trial.saw_no_operator)
      return fail(ErrorId::bad_model, fmt::format("{}: it ran no operator", model_name()),
                  "choose a method or function that computes");
    std::string hint = "use a release that docs/runtimes.md lists";
    if (running_.worker == WorkerKind::embedded) hint = fmt::format("build with the pinned {}", model_.runtime->title);
    if (running_.read_runtime_profile != nullptr)
      hint = "leave out --set profiler=probe, to use the runtime's own profiler";
    return fail(ErrorId::unsupported,
                fmt::format("the probe cannot attach to {}: {}", model_.runtime->name, trial.problem), hint);
  }

  Result<> choose_profiler(const std::optional<Budget>& budget) {
    const std::string probe_problem =
        model_.profiler == ProfilerChoice::runtime ? model_.profiler_reason : TRY(try_probe(budget));
    return probe_problem.empty() ? Result<>() : use_runtime_profiler(probe_problem);
  }

  // The runtime's profiler cannot be switched off between runs, so it gets a worker of its own.
  Result<> use_runtime_profiler(const std::string& reason) {
    const bool probe_crashed_worker = main_worker_->process().id() == 0;
    sampler_.reset();
    profiler_worker_.reset();
    if (probe_crashed_worker || main_worker_->probes_stay_on()) TRY(start_main_worker({}));
    if (!first_run_) TRY(make_first_run());  // A worker that has never run has no outputs to describe.
    measurement_.profiler = Profiler::runtime;
    measurement_.profiler_reason = reason;
    if (const auto trial = read_profile(file_->path())) measurement_.warnings.add(trial->notices);
    file_ = std::make_unique<tracefile::TraceFile>(TRY(create_beside(trace_path_)));
    profiler_worker_ = std::make_unique<Worker>(TRY(start_with_runtime_profiler(model_.worker, scratch_)));
    sampler_ = sampler_against(*profiler_worker_);
    return about(model_name(), sampler_->warm_up());
  }

  // A worker that dies in a profiled run leaves its operator's span open in the trace, so the error can name it.
  Error with_running_operator(Error error) const {
    error.message = fmt::format("{}: {}", model_name(), error.message);
    if (error.id == ErrorId::interrupted) return error;
    if (const auto open = open_operators(); !open.empty())
      error.message += fmt::format("; it was in operator \"{}\"", open.back());
    return error;
  }

  std::vector<std::string> open_operators() const {
    const auto trace = read_open_spans(file_->open_path());
    return trace ? trace->source.running_operators : std::vector<std::string>();
  }

  void report_unfinished_run() {
    UnfinishedRun run = *unfinished_run();
    // In a profiled run, the trace may show an operator that the worker could not name.
    if (run.operators.empty() && !run.is_between_operators) {
      for (std::string& name : open_operators()) run.operators.push_back({std::move(name)});
    }
    for (const UnfinishedRun::Operator& op : run.operators) measurement_.unfinished_operators.push_back(op.name);
    std::string message = describe(run);
    // A launch returns at once, so a kernel that hangs stops the thread only in a later operator that waits for it.
    if (!run.operators.empty() && (measurement_.accelerated || main_worker_->probes_stay_on()))
      message += "; the device may still have been running an earlier operator's kernel";
    measurement_.warnings.add(Warning{"unfinished-run", message});
    measurement_.interrupted = true;
    if (model_.profiler == ProfilerChoice::runtime) {
      measurement_.profiler = Profiler::runtime;
      measurement_.profiler_reason = model_.profiler_reason;
    }
  }

  // An interrupt also cuts off a slow model's ordinary run. A stuck run took over twice as long as any that ended.
  bool was_stuck(std::span<const RunSample> ended) const {
    if (!unfinished_run()) return false;
    if (std::ranges::all_of(ended, is_warm_up, &RunSample::mode) || !unfinished_run()->duration_ns) return true;
    return *unfinished_run()->duration_ns > 2 * std::ranges::max(ended, {}, &RunSample::duration_ns).duration_ns;
  }

  void end_main_worker() {
    main_worker_->process().resume();
    if (!running_.probe_slows_loading) note_peak_memory();
    if (const auto& guessed = main_worker_->loaded().guessed_inputs; !guessed.empty()) {
      measurement_.warnings.add(
          Warning{"made-up-input",
                  fmt::format("made-up values for {} may change what the model does; give real ones with --input",
                              fmt::join(guessed, ", "))});
    }
    if (auto finished = main_worker_->finish()) {
      measurement_.outputs = std::move(finished->outputs);
      measurement_.accelerated |= finished->used_device;
    }
    main_worker_->process().kill();
  }

  Result<> add_runtime_profile(std::span<const RunSample> runs) {
    progress_("reading the runtime's profile", std::nullopt);
    profiler_worker_->resume();
    const auto profile = collect_runtime_profile(*model_.runtime, *profiler_worker_, runs);
    if (!profile) return measurement_.interrupted ? Result<>() : tl::unexpected(profile.error());
    if (profile->runs.size() < runs.size()) {
      measurement_.warnings.add(Warning{
          "runtime-profile-full", fmt::format("the runtime's profiler stops at a million events, and has {} of {} runs",
                                              profile->runs.size(), runs.size())});
    }
    measurement_.warnings.add(profile->notices);
    for (const ModelFile& model : profile->model_files) file_->append(model);
    return append_spans(*profile, *file_);
  }

  const PreparedModel& model_;
  const Running& running_;
  const Path trace_path_;
  const Path scratch_;
  const Progress& progress_;

  std::unique_ptr<tracefile::TraceFile> file_;
  std::unique_ptr<Worker> main_worker_;
  std::unique_ptr<Worker> profiler_worker_;  // only with the runtime's own profiler, or with --memory
  std::unique_ptr<PairedSampler> sampler_;   // side A is unprofiled, and side B profiled
  std::optional<RunSample> first_run_;
  int64_t warm_run_ns_ = 0;  // see Side::warm_run_ns
  Measurement measurement_;
  std::optional<Throttling> throttling_;
  std::optional<ConditionsMeter> conditions_meter_;  // only during the measured runs
  std::optional<Conditions> conditions_;
};

}  // namespace

Result<Capture> capture(const PreparedModel& model, const RunPlan& plan, const Path& trace_path, const Path& scratch,
                        const Progress& progress) {
  Capturer capturer(model, trace_path, scratch, progress);
  const auto sampled = capturer.prepare(plan).and_then([&] { return capturer.sample(plan.budget); });
  if (!sampled && !capturer.unfinished_run()) return tl::unexpected(sampled.error());
  std::vector<RunSample> more_runs;
  if (sampled && plan.samples_code) more_runs = TRY(capturer.sample_code(plan.budget));
  return std::move(capturer).finish(more_runs);
}

Result<std::array<Capture, 2>> capture_side_by_side(std::array<const PreparedModel*, 2> models,
                                                    const std::array<Latency, 2>& latencies, const Budget& budget,
                                                    const std::array<Path, 2>& scratch, const Progress& progress) {
  Capturer a(*models[0], scratch[0] / "side", scratch[0], progress);
  Capturer b(*models[1], scratch[1] / "side", scratch[1], progress);
  TRY(a.prepare_only_to_profile(latencies[0]));
  TRY(b.prepare_only_to_profile(latencies[1]));
  PairedSampler sampler(a.profiled_side(), b.profiled_side(), this_machine(),
                        ExampleCycle(examples_of_sides(models[0]->worker.load, models[1]->worker.load)));
  TRY(sampler.warm_up());
  TRY(sampler.sample(budget, [&](double done) {
    progress("profiling", done);
    return interrupt_count() == 0 && a.has_room() && b.has_room();
  }));
  if (sampler.log_ratios().empty()) return Capturer::fail_without_runs();
  Capture first = TRY(std::move(a).finish(sampler.a().runs));
  Capture second = TRY(std::move(b).finish(sampler.b().runs));
  return std::array{std::move(first), std::move(second)};
}

}  // namespace opscope
