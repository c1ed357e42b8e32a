// The search behind `tune`, on a made-up runtime with simulated timings.

#include "outside/jobs/tune/search.h"

#include "outside/measure/simulated_machine.h"
#include "support/testing.h"

namespace opscope {
namespace {

using testing::IsEmpty;

std::vector<TunableSetting> toy_settings(const TunedModel& /*model*/) {
  return {{"kernel", {{"plain", "PLAIN"}, {"tiled", "TILED"}, {"unrolled", "UNROLLED"}}, "use_kernel({})"},
          {"precision", {{"full", "FULL"}, {"half", "HALF"}}, "use_precision({})"}};
}

bool has_setting(const LoadRequest& load, const Setting& setting) {
  return std::ranges::count(load.settings, setting) != 0;
}

std::vector<TensorValues> one_output(double value) { return {{"y", {1}, {value}}}; }

class TuneSearch : public testing::Test {
 protected:
  TuneSearch() {
    machine.core_count = 4;
    machine.run_noise = 0.01;
    machine.process_bias = 0.003;
    machine.load_model = [this](const WorkerSpec& spec) { return landscape(spec.load); };
  }

  Tuning search(TuneOptions options = {}) {
    const auto prepare = [&](const ModelOptions& model) -> Result<PreparedModel> {
      const LoadRequest load{.threads = model.threads, .settings = model.settings, .shapes = model.shapes};
      return PreparedModel{.runtime = &runtime, .worker = {.load = load, .cores = cores_of(model)}};
    };
    const PreparedModel prepared = must(prepare(start));
    return must(search_settings({start, prepared, options, prepare, clusters}, machine, [](auto, auto) {}));
  }

  std::vector<int> cores_of(const ModelOptions& model) const {
    return clusters.empty() ? std::vector<int>() : parse_core_list(model.cores).value_or(clusters[0]);
  }

  // The first trial of exactly these settings.
  static Trial trial_of(const Tuning& tuning, const std::vector<Setting>& settings) {
    const auto found = std::ranges::find(tuning.trials, settings, &Trial::settings);
    if (found == tuning.trials.end()) throw std::runtime_error("there is no such trial");
    return *found;
  }

  static std::vector<std::string> warning_ids(const Tuning& tuning) {
    std::vector<std::string> ids;
    std::ranges::transform(tuning.warnings, std::back_inserter(ids), &Warning::id);
    return ids;
  }

  // A model of 4 ms that takes half the time with the tiled kernel, and whose output is always 1.
  static SimulatedModel faster_when_tiled(const LoadRequest& load) {
    return {.run_ns = has_setting(load, {"kernel", "tiled"}) ? 2e6 : 4e6,
            .outputs = [](int64_t) { return one_output(1); }};
  }

  SimulatedMachine machine;
  std::vector<std::vector<int>> clusters;
  Runtime runtime{.name = "toy", .tuning = {.set_threads = "use_threads({})", .settings = toy_settings}};
  ModelOptions start{.model = "model.toy"};
  std::function<Result<SimulatedModel>(const LoadRequest&)> landscape = faster_when_tiled;
};

TEST_F(TuneSearch, AWinningClusterIsInTheOptionsAndInTheCode) {
  clusters = {{3}, {0, 1, 2}};
  machine.load_model = [](const WorkerSpec& spec) -> Result<SimulatedModel> {
    return SimulatedModel{.run_ns = spec.cores.size() == 3 ? 2e6 : 4e6,
                          .outputs = [](int64_t) { return one_output(1); }};
  };
  const Tuning tuning = search();
  EXPECT_EQ(tuning.start.cores, "3");
  EXPECT_EQ(tuning.best.cores, "0-2");
  EXPECT_THAT(tuning.code, ElementsAre("use_threads(3)", "# start the program with taskset -c 0-2"));
}

TEST_F(TuneSearch, ACpuQuotaCountsAsTheCores) {
  machine.core_count = 64;
  machine.quota = 2.5;
  search();
  std::set<int> tried;
  for (const WorkerSpec& spec : machine.started) tried.insert(spec.load.threads);
  EXPECT_THAT(tried, ElementsAre(1, 2, 3));
}

TEST_F(TuneSearch, ItFindsTheBestCombinationAndWritesItsCode) {
  landscape = [](const LoadRequest& load) {
    const std::map<int, double> by_threads = {{1, 8e6}, {2, 5e6}, {4, 6e6}};
    const double by_kernel = has_setting(load, {"kernel", "tiled"}) ? 0.9 : 1;
    const double by_unrolling = has_setting(load, {"kernel", "unrolled"}) ? 0.8 : 1;
    return SimulatedModel{.run_ns = by_threads.at(load.threads) * by_kernel * by_unrolling};
  };
  const Tuning tuning = search();
  EXPECT_TRUE(tuning.improved);
  EXPECT_EQ(tuning.best, (ModelOptions{.model = "model.toy", .threads = 2, .settings = {{"kernel", "unrolled"}}}));
  EXPECT_THAT(tuning.code, ElementsAre("use_threads(2)", "use_kernel(UNROLLED)"));
  EXPECT_NEAR(tuning.ratio.estimate, 5 * 0.8 / 8, 0.01);
  EXPECT_EQ(tuning.settings(), 3 * 3 * 2);
  EXPECT_THAT(tuning.warnings, IsEmpty());
}

TEST_F(TuneSearch, AKnobIsTurnedAgainAfterAnotherHasMoved) {
  // More threads hurt the plain kernel, and help the tiled one.
  landscape = [](const LoadRequest& load) {
    return SimulatedModel{.run_ns = has_setting(load, {"kernel", "tiled"}) ? 3e6 / load.threads : 4e6 * load.threads};
  };
  const Tuning tuning = search();
  EXPECT_EQ(trial_of(tuning, {{"threads", "4"}}).outcome, Outcome::no_better);
  EXPECT_EQ(tuning.best.threads, 4);
}

TEST_F(TuneSearch, WhenNoSettingMattersTheStartIsKept) {
  landscape = [](const LoadRequest&) { return SimulatedModel{.run_ns = 4e6}; };
  const Tuning tuning = search();
  EXPECT_EQ(tuning.trials.size(), 2U + 2 + 1);
  EXPECT_FALSE(tuning.improved);
  EXPECT_EQ(tuning.best, start);
  EXPECT_THAT(tuning.code, IsEmpty());
}

TEST_F(TuneSearch, AWinnerThatFailsItsConfirmationIsNotRecommended) {
  // Only the first process that uses the tiled kernel happens to be fast.
  bool is_lucky = true;
  landscape = [&](const LoadRequest& load) {
    const bool is_fast = has_setting(load, {"kernel", "tiled"}) && std::exchange(is_lucky, false);
    return SimulatedModel{.run_ns = is_fast ? 2e6 : 4e6};
  };
  const Tuning tuning = search();
  EXPECT_THAT(tuning.changes, ElementsAre(Setting{"kernel", "tiled"}));
  EXPECT_EQ(tuning.verdict, Verdict::same);
  EXPECT_FALSE(tuning.improved);
  EXPECT_EQ(tuning.best, start);
}

TEST_F(TuneSearch, AFasterSettingThatChangesTheOutputsIsRejectedUnlessThatIsTolerated) {
  landscape = [](const LoadRequest& load) {
    const bool is_half = has_setting(load, {"precision", "half"});
    return SimulatedModel{.run_ns = is_half ? 2e6 : 4e6,
                          .outputs = [=](int64_t) { return one_output(is_half ? 1.01 : 1); }};
  };
  const Tuning strict = search();
  const Trial trial = trial_of(strict, {{"precision", "half"}});
  EXPECT_EQ(trial.outcome, Outcome::changes_outputs);
  EXPECT_NEAR(trial.relative_error.value_or(0), 0.01, 1e-9);
  EXPECT_FALSE(strict.improved);

  EXPECT_THAT(search({.tolerance = 0.02}).best.settings, ElementsAre(Setting{"precision", "half"}));
}

TEST_F(TuneSearch, ASettingThatGivesNaNIsRejectedAtAnyTolerance) {
  landscape = [](const LoadRequest& load) {
    SimulatedModel model = faster_when_tiled(load);
    if (has_setting(load, {"kernel", "tiled"})) model.outputs = [](int64_t) { return one_output(std::nan("")); };
    return model;
  };
  const Trial trial = trial_of(search({.tolerance = 1}), {{"kernel", "tiled"}});
  EXPECT_EQ(trial.outcome, Outcome::changes_outputs);
  EXPECT_THAT(trial.problem, HasSubstr("NaN"));
}

TEST_F(TuneSearch, AnOutputThatCannotBeReadRejectsNothing) {
  landscape = [](const LoadRequest& load) {
    SimulatedModel model = faster_when_tiled(load);
    model.outputs = [](int64_t) { return std::vector<TensorValues>{{"labels", {3}, {}}}; };
    return model;
  };
  EXPECT_TRUE(search().improved);
}

TEST_F(TuneSearch, AModelWithStateIsCheckedOnItsFirstRun) {
  landscape = [](const LoadRequest& load) {
    SimulatedModel model = faster_when_tiled(load);
    const double scale = has_setting(load, {"precision", "half"}) ? 1.01 : 1;
    model.outputs = [=](int64_t runs) { return one_output(scale * static_cast<double>(runs)); };
    return model;
  };
  const Tuning tuning = search();
  EXPECT_THAT(tuning.best.settings, ElementsAre(Setting{"kernel", "tiled"}));
  EXPECT_EQ(trial_of(tuning, {{"precision", "half"}}).outcome, Outcome::changes_outputs);
  EXPECT_THAT(tuning.warnings, IsEmpty());
}

TEST_F(TuneSearch, AModelWithRandomOutputsIsTunedWithAWarning) {
  landscape = [&](const LoadRequest& load) {
    SimulatedModel model = faster_when_tiled(load);
    model.outputs = [value = machine.new_seed()](int64_t) { return one_output(value); };
    return model;
  };
  const Tuning tuning = search();
  EXPECT_TRUE(tuning.improved);
  EXPECT_THAT(warning_ids(tuning), ElementsAre("random-outputs"));
}

TEST_F(TuneSearch, ASettingThatFailsIsReportedOnceAndTheSearchGoesOn) {
  landscape = [](const LoadRequest& load) -> Result<SimulatedModel> {
    if (has_setting(load, {"kernel", "tiled"})) return fail(ErrorId::runtime_failed, "no tiles here");
    return SimulatedModel{.run_ns = has_setting(load, {"precision", "half"}) ? 2e6 : 4e6};
  };
  const Tuning tuning = search();
  EXPECT_EQ(trial_of(tuning, {{"kernel", "tiled"}}).problem, "no tiles here");
  EXPECT_EQ(std::ranges::count(tuning.trials, Outcome::failed, &Trial::outcome), 1);
  EXPECT_THAT(tuning.best.settings, ElementsAre(Setting{"precision", "half"}));
}

TEST_F(TuneSearch, ARuntimeWithoutTuningSupportIsTunedOnThreadsAlone) {
  runtime.tuning = {};
  landscape = [](const LoadRequest& load) { return SimulatedModel{.run_ns = 8e6 / load.threads}; };
  const Tuning tuning = search();
  EXPECT_EQ(tuning.knobs.size(), 1U);
  EXPECT_EQ(tuning.best.threads, 4);
  EXPECT_THAT(tuning.code, IsEmpty());
}

TEST_F(TuneSearch, ForCpuTimeItGivesUpThreadsThatLatencyWouldKeep) {
  start.threads = 4;
  landscape = [](const LoadRequest& load) {
    return SimulatedModel{.run_ns = 2e6 + 4e6 / load.threads, .cpu_factor = static_cast<double>(load.threads)};
  };
  EXPECT_EQ(search().best.threads, 4);
  EXPECT_EQ(search({.objective = Objective::cpu}).best.threads, 1);
}

TEST_F(TuneSearch, ForThroughputItFindsTheBatchWithTheLeastTimeForEachInput) {
  // A run has a fixed cost of 2 ms. Each input takes 0.5 ms, or three times that once the batch is larger than 8.
  landscape = [](const LoadRequest& load) {
    const int batch = load.shapes.empty() ? 1 : std::stoi(load.shapes[0].value);
    return SimulatedModel{.run_ns = 2e6 + batch * (batch > 8 ? 1.5e6 : 0.5e6),
                          .inputs = {{"x", {ElementType::fp32, {batch, 16}}}}};
  };
  const Tuning tuning = search({.objective = Objective::throughput});
  EXPECT_THAT(tuning.best.shapes, ElementsAre(Setting{"x", "8x16"}));
  EXPECT_EQ(tuning.batch_factor, 8);
  EXPECT_NEAR(tuning.ratio.estimate, (2 + 8 * 0.5) / 8 / 2.5, 0.01);
}

TEST_F(TuneSearch, AModelWithAFixedBatchIsTunedWithAWarning) {
  landscape = [](const LoadRequest& load) -> Result<SimulatedModel> {
    if (!load.shapes.empty()) return fail(ErrorId::bad_input, "the shape is fixed");
    return SimulatedModel{.run_ns = 4e6, .inputs = {{"x", {ElementType::fp32, {1, 16}}}}};
  };
  EXPECT_THAT(warning_ids(search({.objective = Objective::throughput})), ElementsAre("fixed-batch"));
}

TEST_F(TuneSearch, AWarningFromTheWorkerIsGivenOnce) {
  landscape = [](const LoadRequest&) {
    return SimulatedModel{.run_ns = 4e6, .warnings = {Warning{"setting-ignored", "it has no effect"}}};
  };
  EXPECT_THAT(warning_ids(search()), ElementsAre("setting-ignored"));
}

TEST_F(TuneSearch, ItKeepsToItsTimeAndWarnsIfThatWasTooShort) {
  machine.process_bias = 0.02;
  search({.time_ns = 2 * second_ns});
  // Each worker's loading and warm-up take up to 14 ms, which the budget does not count.
  EXPECT_LT(machine.now_ns() - std::ssize(machine.started) * 14 * millisecond_ns, 2100 * millisecond_ns);

  EXPECT_THAT(warning_ids(search({.time_ns = 20 * millisecond_ns})), ElementsAre("out-of-time"));
}

TEST_F(TuneSearch, AnInterruptKeepsTheTrialsSoFarAndRecommendsNothing) {
  machine.interrupt_at_ns = 100 * millisecond_ns;
  const Tuning tuning = search();
  EXPECT_EQ(tuning.trials.size(), 1U);
  EXPECT_FALSE(tuning.improved);
  EXPECT_THAT(warning_ids(tuning), ElementsAre("interrupted"));
}

}  // namespace
}  // namespace opscope
