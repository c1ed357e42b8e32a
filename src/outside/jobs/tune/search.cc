#include "outside/jobs/tune/search.h"

#include <cmath>
#include <set>

#include "common/base/quantile.h"
#include "outside/machine/load.h"
#include "outside/measure/example_cycle.h"
#include "outside/measure/fresh_pairs.h"
#include "outside/measure/sampler.h"
#include "outside/targets/pair_latency.h"
#include "outside/targets/same_inputs.h"

namespace opscope {
namespace {

constexpr double search_share = 0.65;  // The search gets this share of the time, and the confirmation gets the rest.

constexpr double least_gain = 0.015;  // A choice must lower the cost by this share to count as better.
constexpr double clear_gain = 0.1;    // A difference of this size is too large to be the bias of a pair of processes.
constexpr double huge_gain = 0.3;     // A few rounds of one pair are enough to prove a difference of this size.

// A choice that raises the cost by more than this share is not tried again, even after other knobs have moved.
constexpr double hopeless_loss = 0.5;

constexpr size_t threads_knob_index = 0;

// For each knob, the index of one of its choices. All zeros means the starting settings.
using Combination = std::vector<size_t>;

// Whether a pair can end early. `rounds` are the logarithms of the challenger's time over the best settings' time.
bool is_decided(std::span<const double> rounds) {
  if (rounds.size() < 3) return false;
  const std::vector<double> all(rounds.begin(), rounds.end());
  // The first few rounds must all show a huge difference. Later, four fifths of them must show a clear one.
  const bool is_early = rounds.size() < 6;
  const double gap = is_early ? huge_gain : clear_gain;
  const double outliers = is_early ? 0 : 0.2;
  const bool is_far_apart = quantile(all, outliers) > gap || quantile(all, 1 - outliers) < -gap;
  const bool is_steadily_slower = rounds.size() >= 24 && quantile(all, 0.25) > 0;
  return is_far_apart || is_steadily_slower || rounds.size() >= 60;
}

// How many pairs must agree on a gain. A small gain may be nothing but one pair's bias.
size_t pairs_needed(double ratio) {
  if (ratio <= 1 - huge_gain) return 1;
  return ratio <= 1 - clear_gain ? 2 : 3;
}

// How far a run's outputs are from the outputs with the starting settings.
struct OutputCheck {
  std::optional<double> relative_error;
  std::string problem;
  bool is_tolerable = true;
};

class Search {
 public:
  Search(const SearchTask& task, Testbed& testbed, const Progress& progress)
      : task_(task),
        testbed_(testbed),
        progress_(progress),
        cycle_(task.prepared_start.worker.load.example_set),
        tuning_{.options = task.options, .start = task.start, .best = task.start} {}

  Result<Tuning> run() && {
    const PreparedModel& model = task_.prepared_start;
    progress_("loading", std::nullopt);
    reference_ = TRY(run_once(model.worker, testbed_));
    tuning_.runtime = model.runtime->name;
    tuning_.runtime_version = reference_.loaded.version;
    append(tuning_.warnings, model.core_warnings);
    append(tuning_.warnings, reference_.loaded.warnings);
    tuning_.start.cores = tuning_.best.cores = list_if_confined(model.worker.cores);
    tuning_.knobs =
        knobs_of(model.runtime->tuning, {task_.start, model.source, model.worker.load.library}, tuned_cores());
    if (task_.options.objective == Objective::throughput) add_batch_knob();

    best_ = start();
    TRY(turn_knobs());
    if (best_ != start() && !testbed_.is_interrupted()) TRY(confirm());
    if (most_rounds_ > 0) append(tuning_.warnings, cycle_.warn_if_partial(most_rounds_));
    if (testbed_.is_interrupted())
      tuning_.warnings.push_back(Warning{"interrupted", "interrupted: the search and its confirmation did not finish"});
    return std::move(tuning_);
  }

 private:
  Cost cost() const { return task_.options.objective == Objective::cpu ? Cost::cpu : Cost::time; }
  int64_t search_ns() const { return std::llround(search_share * static_cast<double>(task_.options.time_ns)); }
  Combination start() const { return Combination(tuning_.knobs.size()); }

  TunedCores tuned_cores() const {
    size_t count = task_.clusters.empty() ? testbed_.cores().size() : 0;
    for (const std::vector<int>& cluster : task_.clusters) count += cluster.size();
    return {cores_within_quota(static_cast<int>(count), testbed_.cpu_quota()), task_.clusters};
  }

  // The result names a worker's cores, unless the user chose none and the worker has them all.
  std::string list_if_confined(const std::vector<int>& cores) const {
    return task_.start.cores.empty() && cores == testbed_.cores() ? "" : format_core_list(cores);
  }

  // The choices in which `combination` differs from the start.
  std::vector<const Choice*> changes_in(const Combination& combination) const {
    std::vector<const Choice*> choices;
    for (size_t knob = 0; knob < combination.size(); ++knob) {
      if (combination[knob] != 0) choices.push_back(&tuning_.knobs[knob][combination[knob]]);
    }
    return choices;
  }

  ModelOptions options_for(const Combination& combination) const {
    ModelOptions options = task_.start;
    for (const Choice* choice : changes_in(combination)) choice->apply(options);
    return options;
  }

  Result<Contender> contender_for(const Combination& combination) const {
    PreparedModel model = TRY(task_.prepare(options_for(combination)));
    model.effects.uses_device |= reference_.finished.used_device;
    Contender contender = contender_of(model);
    for (const Choice* choice : changes_in(combination)) contender.items *= choice->batch_factor;
    // A larger batch repeats the start's inputs, so that its outputs can be checked against the start's.
    if (contender.items == 1) return contender;
    if (task_.start.examples.empty()) {
      contender.spec.load.reference_inputs = reference_.finished.input_values;
    } else {
      follow_examples(contender.spec.load, task_.prepared_start.worker.load, reference_);
    }
    return contender;
  }

  // Only running the model shows whether it accepts another batch size.
  void add_batch_knob() {
    Knob knob = batch_knob(reference_.loaded.inputs);
    if (cycle_.has_several_shapes() || (!task_.start.examples.empty() && !task_.start.shapes.empty())) {
      tuning_.warnings.push_back(
          Warning{"fixed-batch", "no other batch was tried: that needs examples of one shape, and no --shape"});
      return;
    }
    if (knob.empty()) return;
    ModelOptions doubled = task_.start;
    knob[1].apply(doubled);
    const auto ran =
        task_.prepare(doubled).and_then([&](const PreparedModel& model) { return run_once(model.worker, testbed_); });
    if (ran) return tuning_.knobs.push_back(std::move(knob));
    tuning_.warnings.push_back(Warning{"fixed-batch", "no other batch was tried: " + ran.error().message});
  }

  // Goes over all the knobs again and again, until a pass finds no combination that has not been tried.
  Result<> turn_knobs() {
    size_t choices = 0;
    for (const Knob& knob : tuning_.knobs) choices += knob.size() - 1;
    // Divide the search's time so that each choice can get about two pairs.
    pair_ns_ = std::clamp<int64_t>(search_ns() / static_cast<int64_t>(2 * choices + 1), 1, second_ns);
    announce_time(choices);

    std::set<Combination> visited = {best_};
    for (size_t pass = 0, visited_before = 0; visited.size() != visited_before; ++pass) {
      visited_before = visited.size();
      for (size_t knob = 0; knob < best_.size(); ++knob) {
        for (size_t choice = 0; choice < tuning_.knobs[knob].size(); ++choice) {
          Combination candidate = best_;
          candidate[knob] = choice;
          if (ruled_out_.contains({knob, choice}) || !visited.insert(candidate).second) continue;
          if (testbed_.is_interrupted()) return {};
          if (spent_ns_ >= search_ns()) {
            if (pass == 0) warn_out_of_time();
            return {};
          }
          act_on(tuning_.trials.emplace_back(TRY(try_choice(candidate, tuning_.knobs[knob][choice]))), knob, choice);
        }
      }
    }
    return {};
  }

  // At the least, each choice loses its first pair. At the most, it has two, and then there is a winner to confirm.
  void announce_time(size_t choices) {
    if (choices == 0) return;
    const WorkerCost& worker = reference_.cost;
    const ComparisonRule rule = confirmation_rule(task_.options.time_ns - search_ns());
    const PairCost of_confirmation = expected_pair_cost(worker, worker, rule);
    const double measured_ns = expected_sampling_ns({pair_ns_}, 2 * worker.run_ns);
    const double pair_ns = of_confirmation.preparing_ns + measured_ns;
    const auto time_of = [&](size_t pairs) {
      return pair_ns * std::min(static_cast<double>(pairs), std::ceil(static_cast<double>(search_ns()) / measured_ns));
    };
    const double confirming_ns = expected_time_of_pairs(of_confirmation, rule).most_ns;
    Forecast("tuning", task_.options.time_ns, progress_, testbed_)
        .expect({time_of(choices), time_of(2 * choices) + confirming_ns},
                "because each pair of processes takes " + format_duration(pair_ns));
  }

  void warn_out_of_time() {
    tuning_.warnings.push_back(
        Warning{"out-of-time", "time ran out before every setting was tried; give more with --time"});
  }

  // Keeps a choice that won, and rules out the loser if it lost by so much that it cannot win later.
  void act_on(const Trial& trial, size_t knob, size_t choice) {
    if (trial.outcome == Outcome::better) {
      if (trial.ratio < 1 / (1 + hopeless_loss)) ruled_out_.emplace(knob, best_[knob]);
      best_[knob] = choice;
      return;
    }
    // The best number of threads can change completely with another knob, such as the batch size.
    const bool is_hopeless = trial.ratio > 1 + hopeless_loss && knob != threads_knob_index;
    if (trial.outcome != Outcome::no_better || is_hopeless) ruled_out_.emplace(knob, choice);
  }

  OutputCheck compare_outputs(const Finished& finished) const {
    OutputCheck check;
    for (const OutputDifference& output :
         worst_differences(reference_.finished, finished, task_.prepared_start.worker.load.example_set)) {
      check.relative_error = std::max(check.relative_error, output.relative_error);
      if (output.is_readable && !output.problem.empty())
        check.problem = fmt::format("\"{}\": {}", output.name, output.problem);
    }
    check.is_tolerable = check.problem.empty() && check.relative_error <= task_.options.tolerance;
    return check;
  }

  // Checks the outputs of the challenger, which was side B of `pair`.
  OutputCheck check_challenger(const Pair& pair, const Contender& challenger) {
    if (outputs_are_random_) return {};
    OutputCheck check = compare_outputs(pair.b.finished);
    if (check.is_tolerable || compare_outputs(pair.a.finished).is_tolerable) return check;

    // Side A's outputs have changed too, so the model is the cause. Either it is random, and a second process with the
    // starting settings gives other outputs, or it has state, and only first runs can be compared.
    const auto start_again =
        contender_for(start()).and_then([&](const Contender& contender) { return run_once(contender.spec, testbed_); });
    outputs_are_random_ = start_again && !compare_outputs(start_again->finished).is_tolerable;
    if (outputs_are_random_) {
      tuning_.warnings.push_back(Warning{
          "random-outputs", "the outputs differ from one process to the next, so no setting was checked against them"});
      return {};
    }
    const auto first_run = run_once(challenger.spec, testbed_);
    return first_run ? compare_outputs(first_run->finished) : check;
  }

  // Times `candidate` against the best combination so far. They differ in `choice`.
  Result<Trial> try_choice(const Combination& candidate, const Choice& choice) {
    progress_("searching", std::min(static_cast<double>(spent_ns_) / static_cast<double>(search_ns()), 1.0));
    const Contender best = TRY(contender_for(best_));
    const Contender challenger = TRY(contender_for(candidate));
    Trial trial{choice.settings};
    std::vector<double> log_ratios;
    size_t rounds = 0;
    do {
      PairRule rule{.number = pairs_started_++,
                    .budget = {pair_ns_},
                    .cost = cost(),
                    .with_values = log_ratios.empty(),
                    .earlier_rounds = rounds};
      if (cost() == Cost::time) rule.has_enough = is_decided;
      const auto pair = sample_pair(best, challenger, rule, testbed_);
      if (!pair) return Trial{.settings = choice.settings, .outcome = Outcome::failed, .problem = pair.error().message};
      spent_ns_ += pair->measured_ns;
      rounds += pair->rounds.size();
      most_rounds_ = std::max(most_rounds_, rounds);
      if (rule.with_values) {
        const OutputCheck check = check_challenger(*pair, challenger);
        trial.relative_error = check.relative_error;
        trial.problem = check.problem;
        if (!check.is_tolerable) trial.outcome = Outcome::changes_outputs;
      }
      log_ratios.push_back(pair->log_ratio);
      trial.ratio = std::exp(median(log_ratios));
      if (trial.outcome == Outcome::changes_outputs || trial.ratio > 1 - least_gain) return trial;
    } while (log_ratios.size() < pairs_needed(*trial.ratio) && !testbed_.is_interrupted());
    trial.outcome = Outcome::better;
    return trial;
  }

  ComparisonRule confirmation_rule(int64_t time_ns) const {
    return {.budget = {time_ns}, .cost = cost(), .pair_ns = std::min(time_ns / 32, second_ns / 2)};
  }

  // Among many trials, one may win by chance. So the winner must also beat the start in a new comparison.
  Result<> confirm() {
    const Contender first = TRY(contender_for(start()));
    const Contender winner = TRY(contender_for(best_));
    const ComparisonRule rule = confirmation_rule(task_.options.time_ns - std::min(spent_ns_, search_ns()));
    const auto show_progress = [&](std::span<const Pair>, double done) { progress_("confirming", done); };
    const auto comparison = compare_fresh_pairs(first, winner, rule, show_progress, testbed_);
    if (!comparison) return testbed_.is_interrupted() ? Result<>() : tl::unexpected(comparison.error());

    most_rounds_ = rounds_in(comparison->pairs);
    warn_if_busy(tuning_.warnings, comparison->other_load);
    tuning_.verdict = comparison->verdict;
    tuning_.ratio = comparison->ratio;
    tuning_.pairs = comparison->pairs.size();
    tuning_.start_latency = latency_over(comparison->pairs, &Pair::a);
    tuning_.best_latency = latency_over(comparison->pairs, &Pair::b);
    tuning_.batch_factor = winner.items;
    for (const Choice* choice : changes_in(best_))
      tuning_.changes.insert(tuning_.changes.end(), choice->settings.begin(), choice->settings.end());
    tuning_.improved = comparison->verdict == Verdict::faster;
    if (tuning_.improved) {
      tuning_.best = options_for(best_);
      tuning_.best.cores = list_if_confined(winner.spec.cores);
      tuning_.code = code_for_best();
    }
    return {};
  }

  std::vector<std::string> code_for_best() const {
    // The number of threads is written even if it did not change, because the runtime's default differs from ours.
    std::vector<std::string> lines = {task_.prepared_start.runtime->tuning.code_for_threads(tuning_.best.threads)};
    for (size_t knob = 0; knob < best_.size(); ++knob) {
      const std::string& line = tuning_.knobs[knob][best_[knob]].code;
      if (line != tuning_.knobs[knob][0].code) lines.push_back(line);
    }
    if (!tuning_.best.cores.empty()) lines.push_back("# start the program with taskset -c " + tuning_.best.cores);
    std::erase(lines, "");
    return lines;
  }

  const SearchTask& task_;
  Testbed& testbed_;
  const Progress& progress_;
  const ExampleCycle cycle_;
  Tuning tuning_;
  FirstRun reference_;  // The first run with the starting settings. All outputs are checked against it.
  Combination best_;
  std::set<std::pair<size_t, size_t>> ruled_out_;  // Each is the index of a knob, and of one of its choices.
  int64_t pair_ns_ = 0;                            // The longest that one pair of the search is measured.
  int64_t spent_ns_ = 0;
  size_t pairs_started_ = 0;
  size_t most_rounds_ = 0;  // Those of the confirmation, or else of the longest trial.
  bool outputs_are_random_ = false;
};

}  // namespace

Result<Tuning> search_settings(const SearchTask& task, Testbed& testbed, const Progress& progress) {
  return Search(task, testbed, progress).run();
}

}  // namespace opscope
