// A Testbed whose workers only pretend to run. Time passes when they do, and all noise comes from one seed, so a test
// gives the same result on every machine and under any load.
#pragma once

#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "common/base/units.h"
#include "outside/measure/pair.h"
#include "outside/measure/testbed.h"

namespace opscope {

struct SimulatedModel {
  double run_ns = 100'000;
  double profiled_factor = 1;           // How many times as long a profiled run takes.
  double cpu_factor = 1;                // A run's CPU time over its elapsed time.
  std::vector<double> first_runs;       // How many times as long each of a worker's first runs takes.
  std::vector<double> example_factors;  // How many times as long a run of each example takes.
  int64_t load_ns = millisecond_ns;
  int64_t crashes_at_run = -1;  // Counted from 0 in each worker.
  std::vector<NamedTensor> inputs;
  Warnings warnings;  // What the worker reports when it has loaded the model.
  std::function<std::vector<TensorValues>(int64_t runs)> outputs;  // Given the number of runs that the worker has made.
};

class SimulatedMachine final : public Testbed {
 public:
  explicit SimulatedMachine(uint32_t seed = 1) : random_(seed) {}

  // What a test sets. By default, a worker runs the entry of `models` that its spec names, and there is no noise.
  std::map<std::string, SimulatedModel> models;
  std::function<Result<SimulatedModel>(const WorkerSpec&)> load_model = [this](const WorkerSpec& spec) {
    return models.at(spec.load.model);
  };
  double run_noise = 0;     // The standard deviation of the logarithm of each run's time.
  double process_bias = 0;  // The same for a factor that applies to all the runs of one worker.
  double stall_chance = 0;  // The share of runs that take 20 times as long.
  std::function<double(int64_t now_ns)> slowdown = [](int64_t) { return 1.0; };  // Drift, which affects every worker.
  double other_load = 0;
  int core_count = 2;
  std::optional<double> quota;
  int64_t interrupt_at_ns = INT64_MAX;

  // What a test can look at afterwards.
  std::vector<WorkerSpec> started;
  int64_t runs = 0;
  int64_t requests = 0;
  int64_t requests_beside_active_worker = 0;  // Made while another worker existed and was not paused.
  size_t active_workers() const { return active_.size(); }

  Result<std::unique_ptr<TimedWorker>> start_worker(const WorkerSpec& spec) override {
    started.push_back(spec);
    SimulatedModel model = TRY(load_model(spec));
    now_ns_ += model.load_ns;
    return std::make_unique<SimulatedWorker>(*this, std::move(model));
  }
  int64_t now_ns() override { return now_ns_; }
  uint32_t new_seed() override { return random_(); }
  std::vector<int> cores() override {
    std::vector<int> numbers(core_count);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }
  std::optional<double> cpu_quota() override { return quota; }
  CoreTime core_time(const std::vector<int>& watched) override {
    const int64_t total_ns = now_ns_ * std::ssize(watched);
    return {total_ns, std::llround(other_load * static_cast<double>(total_ns)) + workers_cpu_ns_};
  }
  bool is_interrupted() override { return now_ns_ >= interrupt_at_ns; }

 private:
  class SimulatedWorker final : public TimedWorker {
   public:
    SimulatedWorker(SimulatedMachine& machine, SimulatedModel model)
        : machine_(machine),
          model_(std::move(model)),
          loaded_{.version = "1.0", .inputs = model_.inputs, .load_ns = model_.load_ns, .warnings = model_.warnings},
          bias_(machine.random_factor(machine.process_bias)) {
      resume();
    }
    ~SimulatedWorker() override { pause(); }

    const Loaded& loaded() const override { return loaded_; }

    Result<std::vector<RunSample>> run(std::vector<Slice> slices) override {
      if (!machine_.active_.contains(this)) return fail(ErrorId::internal, "a paused worker would never answer");
      ++machine_.requests;
      machine_.requests_beside_active_worker += machine_.active_.size() > 1 ? 1 : 0;
      std::vector<RunSample> samples;
      for (const Slice& slice : slices) {
        for (int i = 0; i < slice.runs; ++i) {
          if (runs_ == model_.crashes_at_run) return fail(ErrorId::runtime_crashed, "the simulated worker crashed");
          samples.push_back(run_one(slice));
        }
      }
      return samples;
    }

    Result<Finished> finish(bool with_values) override {
      Finished finished;
      if (with_values && model_.outputs) finished.output_values = model_.outputs(runs_);
      return finished;
    }

    void pause() override { machine_.active_.erase(this); }
    void resume() override { machine_.active_.insert(this); }
    int64_t cpu_used_ns() const override { return cpu_ns_; }
    int64_t peak_resident_bytes() const override { return 0; }

   private:
    RunSample run_one(const Slice& slice) {
      int64_t& now = machine_.now_ns_;
      now = std::max(now, slice.due_ns);
      double time_ns = model_.run_ns * bias_ * machine_.slowdown(now) * machine_.random_factor(machine_.run_noise);
      if (is_profiled(slice.mode)) time_ns *= model_.profiled_factor;
      if (slice.example < model_.example_factors.size()) time_ns *= model_.example_factors[slice.example];
      if (runs_ < std::ssize(model_.first_runs)) time_ns *= model_.first_runs[runs_];
      if (std::bernoulli_distribution(machine_.stall_chance)(machine_.random_)) time_ns *= 20;
      const RunSample sample{.mode = slice.mode,
                             .start_ns = now,
                             .duration_ns = std::llround(time_ns),
                             .cpu_ns = std::llround(time_ns * model_.cpu_factor),
                             .late_ns = slice.due_ns == 0 ? 0 : now - slice.due_ns,
                             .example = slice.example};
      ++runs_;
      ++machine_.runs;
      now += sample.duration_ns;
      cpu_ns_ += sample.cpu_ns;
      machine_.workers_cpu_ns_ += sample.cpu_ns;
      return sample;
    }

    SimulatedMachine& machine_;
    SimulatedModel model_;
    Loaded loaded_;
    double bias_;
    int64_t runs_ = 0;
    int64_t cpu_ns_ = 0;
  };

  double random_factor(double deviation) { return deviation == 0 ? 1 : std::exp(deviation * normal_(random_)); }

  std::mt19937 random_;
  std::normal_distribution<double> normal_;
  int64_t now_ns_ = 0;
  int64_t workers_cpu_ns_ = 0;
  std::set<const TimedWorker*> active_;
};

inline WorkerSpec spec_for(std::string model) { return {.load = {.model = std::move(model)}}; }

}  // namespace opscope
