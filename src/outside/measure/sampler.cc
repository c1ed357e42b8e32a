#include "outside/measure/sampler.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/base/quantile.h"
#include "outside/measure/statistics.h"
#include "outside/measure/total_times.h"

namespace opscope {
namespace {

// A slice holds as many runs as fit in this time, and at least one.
constexpr int64_t slice_ns = millisecond_ns;
constexpr int64_t most_runs_per_slice = 1000;

constexpr int most_warm_up_runs = 3;

// When both sides share a worker, one request holds rounds for up to this long. A worker that had to wait for us after
// each round would be descheduled, and would start the next round with cold caches.
constexpr int64_t longest_request_ns = 50 * millisecond_ns;

// The time allowed for a request to reach a worker.
constexpr int64_t request_delay_ns = millisecond_ns / 4;

int64_t runs_per_slice(int64_t run_ns) {
  return std::clamp<int64_t>(slice_ns / std::max<int64_t>(run_ns, 1), 1, most_runs_per_slice);
}

// Moves the first `count` of `runs` to `side.runs`, and returns their median time.
double take_slice(std::span<const RunSample>& runs, int count, Side& side) {
  std::vector<double> times;
  for (const RunSample& run : runs.first(count)) {
    side.runs.push_back(run);
    times.push_back(static_cast<double>(std::max<int64_t>(run.duration_ns, 1)));
  }
  runs = runs.subspan(count);
  return median(std::move(times));
}

Slice slice_of(const Side& side, int64_t runs, uint32_t example) {
  return {.mode = side.profiled ? RunMode::profiled : RunMode::unprofiled,
          .runs = static_cast<int>(runs),
          .example = example};
}

}  // namespace

int warm_up_runs(double run_ns) {
  return static_cast<int>(std::clamp<double>(std::ceil(slow_run_ns / std::max(run_ns, 1.0)), 1, most_warm_up_runs));
}

double expected_sampling_ns(const Budget& budget, double round_ns) {
  round_ns = std::max({round_ns, 2 * static_cast<double>(budget.period_ns), 1.0});
  return round_ns * (budget.runs != 0 ? static_cast<double>(budget.runs)
                                      : std::ceil(static_cast<double>(budget.time_ns) / round_ns));
}

// The other side's worker is paused, because a thread pool spins for a while after each run.
void PairedSampler::give_turn(Side& side) {
  if (shares_worker()) return;
  (&side == &a_ ? b_ : a_).worker.pause();
  side.worker.resume();
}

Result<std::vector<RunSample>> PairedSampler::run_alone(Side& side, std::vector<Slice> slices) {
  give_turn(side);
  return run_paced(side.worker, std::move(slices));
}

// With a rate, both sides share one schedule on which a run is due every period. The schedule is postponed so that
// our own time between requests never makes a run late. Lateness that the model itself caused is carried over.
Result<std::vector<RunSample>> PairedSampler::run_paced(TimedWorker& worker, std::vector<Slice> slices) {
  if (period_ns_ == 0) return worker.run(std::move(slices));
  next_due_ns_ = std::max(next_due_ns_, testbed_.now_ns() + request_delay_ns - backlog_ns_);
  for (Slice& slice : slices) slice.due_ns = std::exchange(next_due_ns_, next_due_ns_ + period_ns_);
  auto runs = TRY(worker.run(std::move(slices)));
  // The worker postpones the schedule too, while it changes examples.
  next_due_ns_ = std::max(next_due_ns_, runs.back().start_ns - runs.back().late_ns + period_ns_);
  backlog_ns_ = std::max<int64_t>(runs.back().start_ns + runs.back().duration_ns - next_due_ns_, 0);
  return runs;
}

void PairedSampler::note_time(uint32_t example, int64_t run_ns) {
  int64_t& fastest_ns = fastest_ns_.try_emplace(cycle_.shape_of(example), run_ns).first->second;
  fastest_ns = std::min(fastest_ns, run_ns);
}

// Returns the time of the run, which is never paced.
Result<int64_t> PairedSampler::run_to_warm_up(Side& side, uint32_t example) {
  give_turn(side);
  const Slice once{.mode = side.profiled ? RunMode::profiled_warm_up : RunMode::warm_up, .example = example};
  const RunSample run = TRY(side.worker.run({once})).at(0);
  side.runs.push_back(run);
  warm_shapes_.emplace(&side, cycle_.shape_of(example));
  note_time(example, run.duration_ns);
  return run.duration_ns;
}

// Returns the time of the fastest run.
Result<int64_t> PairedSampler::warm_up(Side& side, uint32_t example) {
  int64_t fastest_ns = INT64_MAX;
  for (int i = 0; i < warm_up_runs(static_cast<double>(fastest_ns)); ++i)
    fastest_ns = std::clamp<int64_t>(TRY(run_to_warm_up(side, example)), 1, fastest_ns);
  return fastest_ns;
}

// The first profiled run is on the largest example, because a report takes the sizes of live tensors from it.
Result<int64_t> PairedSampler::warm_up(Side& side) {
  const uint32_t largest = cycle_.largest();
  if (side.warm_run_ns != 0) {
    for (const uint32_t example : {0U, largest}) warm_shapes_.emplace(&side, cycle_.shape_of(example));
    return side.warm_run_ns;
  }
  const int64_t first_ns = TRY(warm_up(side, side.profiled ? largest : 0));
  if (largest == 0) return first_ns;
  return std::max(first_ns, TRY(warm_up(side, side.profiled ? 0 : largest)));
}

// A runtime plans its memory and chooses its kernels when it first meets a shape.
Result<> PairedSampler::warm_up_shapes(std::span<const RoundSize> sizes) {
  for (size_t i = 0; i < sizes.size(); ++i) {
    const uint32_t example = cycle_.at(rounds_ + i);
    for (const auto& [side, runs] : {std::pair(&a_, sizes[i].a_runs), {&b_, sizes[i].b_runs}}) {
      if (runs != 0 && cycle_.has_several_shapes() && !warm_shapes_.contains({side, cycle_.shape_of(example)}))
        TRY(run_to_warm_up(*side, example));
    }
  }
  return {};
}

// Changing examples evicts the caches, which slows a quick run much. So a run that does not count goes first.
bool PairedSampler::needs_lead_in(uint32_t example) const {
  const auto fastest = fastest_ns_.find(cycle_.shape_of(example));
  return cycle_.size() > 1 && period_ns_ == 0 && fastest != fastest_ns_.end() && fastest->second < slice_ns;
}

Result<> PairedSampler::warm_up() {
  if (takes_turns_) a_run_ns_ = TRY(warm_up(a_));
  b_run_ns_ = TRY(warm_up(b_));
  return {};
}

Result<> PairedSampler::run_rounds(std::span<const RoundSize> sizes) {
  TRY(warm_up_shapes(sizes));
  std::vector<std::pair<Side*, std::vector<Slice>>> turns;
  std::vector<Slice> all_slices;
  for (const auto& [a_runs, b_runs] : sizes) {
    const uint32_t example = cycle_.at(rounds_++);
    const bool a_first = random_() % 2 == 0;
    bool is_led_in = !needs_lead_in(example);
    for (const bool is_a : {a_first, !a_first}) {
      if ((is_a ? a_runs : b_runs) == 0) continue;
      auto& [side, slices] = turns.emplace_back(is_a ? &a_ : &b_, std::vector<Slice>());
      if (!is_led_in) slices.push_back({.mode = RunMode::warm_up, .example = example});
      is_led_in |= shares_worker();
      slices.push_back(slice_of(*side, is_a ? a_runs : b_runs, example));
      all_slices.insert(all_slices.end(), slices.begin(), slices.end());
    }
  }

  std::vector<RunSample> runs;
  if (shares_worker()) runs = TRY(run_paced(a_.worker, all_slices));
  for (size_t i = 0; i < turns.size() && !shares_worker(); ++i) {
    const auto turn = TRY(run_alone(*turns[i].first, turns[i].second));
    runs.insert(runs.end(), turn.begin(), turn.end());
  }

  std::span<const RunSample> left = runs;
  for (const auto& [side, slices] : turns) {
    for (const Slice& slice : slices) {
      const double median_ns = take_slice(left, slice.runs, *side);
      note_time(slice.example, std::llround(median_ns));
      if (!is_warm_up(slice.mode)) (side == &a_ ? a_medians_ : b_medians_).push_back(median_ns);
    }
  }
  // If A was sampled first, it may have fewer slices than B. Only its whole cycles can be used again.
  const size_t reusable = a_medians_.size() / cycle_.size() * cycle_.size();
  for (size_t i = log_ratios_.size(); i < b_medians_.size() && (i < a_medians_.size() || reusable > 0); ++i)
    log_ratios_.push_back(std::log(b_medians_[i] / a_medians_[i < a_medians_.size() ? i : i % reusable]));
  return {};
}

double PairedSampler::log_ratio_over(size_t first_round, size_t end_round) const {
  struct ShapeRounds {
    std::vector<double> log_ratios;
    std::vector<double> times;  // the geometric means of the two sides' times
  };
  std::map<uint32_t, ShapeRounds> shapes;
  for (size_t round = first_round; round < end_round; ++round) {
    ShapeRounds& shape = shapes[cycle_.shape_of(cycle_.at(round))];
    shape.log_ratios.push_back(log_ratios_[round]);
    shape.times.push_back(b_medians_[round] * std::exp(-log_ratios_[round] / 2));
  }
  if (shapes.size() == 1) return median(shapes.begin()->second.log_ratios);
  TotalTimes totals;
  for (const auto& [id, shape] : shapes)
    totals.add(median(shape.times) * static_cast<double>(shape.times.size()), median(shape.log_ratios));
  return std::log(totals.ratio());
}

Ratio PairedSampler::estimate(double error_rate) const {
  if (!cycle_.has_several_shapes()) return estimate_ratio_in_blocks(log_ratios_, error_rate);
  std::vector<double> cycles;
  for (size_t end = cycle_.size(); end <= log_ratios_.size(); end += cycle_.size())
    cycles.push_back(log_ratio_over(end - cycle_.size(), end));
  const Ratio ratio = cycles.empty() ? Ratio() : estimate_ratio_in_blocks(cycles, error_rate);
  return ratio.low ? ratio : Ratio{std::exp(overall_log_ratio())};
}

bool PairedSampler::has_time_left(const Budget& budget, int64_t elapsed_ns) const {
  if (cycle_.size() == 1 || rounds_ == 0) return elapsed_ns < budget.time_ns;
  const int64_t round_ns = elapsed_ns / static_cast<int64_t>(rounds_);
  const int64_t rest_of_cycle_ns = round_ns * static_cast<int64_t>(cycle_.size() - rounds_ % cycle_.size());
  if (rounds_ % cycle_.size() == 0) return elapsed_ns + rest_of_cycle_ns / 2 < budget.time_ns;
  return rounds_ > cycle_.size() || elapsed_ns < std::max(budget.time_ns, budget.set_time_ns) ||
         elapsed_ns + rest_of_cycle_ns < 2 * budget.time_ns;
}

Result<> PairedSampler::sample_a_first(const Budget& budget, const std::function<bool(double)>& keep_going) {
  takes_turns_ = false;
  a_run_ns_ = TRY(warm_up(a_));
  return spend(budget, {.a_runs = runs_per_slice(a_run_ns_)}, keep_going);
}

Result<> PairedSampler::sample(const Budget& budget, const std::function<bool(double)>& keep_going) {
  return spend(budget, {takes_turns_ ? runs_per_slice(a_run_ns_) : 0, runs_per_slice(b_run_ns_)}, keep_going);
}

Result<> PairedSampler::spend(Budget budget, RoundSize largest, const std::function<bool(double)>& keep_going) {
  if (!takes_turns_) {
    budget.time_ns = (budget.time_ns + 1) / 2;
    budget.set_time_ns /= 2;
    rounds_ = 0;
  }
  period_ns_ = budget.period_ns;
  // A number of runs is shared most evenly among examples if each slice is one run.
  int64_t most_runs = period_ns_ != 0 || (budget.runs != 0 && cycle_.size() > 1) ? 1 : most_runs_per_slice;
  // A budget of runs is spread over at least 16 rounds if it can be, since a confidence interval needs several.
  if (budget.runs != 0) most_runs = std::clamp<int64_t>(budget.runs / 16, 1, most_runs);
  if (budget.runs != 0 && takes_turns_) most_runs = std::min({most_runs, largest.a_runs, largest.b_runs});
  const int64_t a_runs = std::min(largest.a_runs, most_runs);
  const int64_t b_runs = std::min(largest.b_runs, most_runs);
  const int64_t round_ns = std::max<int64_t>({a_runs * a_run_ns_ + b_runs * b_run_ns_, 2 * period_ns_, 1});
  const int64_t rounds_per_request =
      shares_worker()
          ? std::min(longest_request_ns, budget.runs != 0 ? longest_request_ns : budget.time_ns / 8) / round_ns
          : 1;

  const int64_t start_ns = testbed_.now_ns();
  int64_t runs_left = budget.runs != 0 ? budget.runs : INT64_MAX;
  Result<> result;
  // A's runs would be lost without any of B's, so B then has one round even if it is told to stop.
  const auto is_owed_round = [&] { return a_runs == 0 && b_medians_.empty() && !a_medians_.empty(); };
  bool goes_on = true;
  for (double done = 0; result && (keep_going(std::min(done, 1.0)) || is_owed_round()) && goes_on;) {
    // A request that reaches the end of a cycle ends with one, since measuring may stop there.
    size_t end = rounds_ + static_cast<size_t>(std::max<int64_t>(rounds_per_request, 1));
    if (end / cycle_.size() > rounds_ / cycle_.size()) end -= end % cycle_.size();
    std::vector<RoundSize> sizes;
    for (; runs_left > 0 && rounds_ + sizes.size() < end; runs_left -= std::min(std::max(a_runs, b_runs), runs_left))
      sizes.push_back({std::min(a_runs, runs_left), std::min(b_runs, runs_left)});
    result = run_rounds(sizes);
    const int64_t elapsed_ns = testbed_.now_ns() - start_ns;
    goes_on = budget.runs != 0 ? runs_left > 0 : has_time_left(budget, elapsed_ns);
    done = budget.runs != 0 ? 1 - static_cast<double>(runs_left) / static_cast<double>(budget.runs)
                            : static_cast<double>(elapsed_ns) / static_cast<double>(budget.time_ns);
    if (budget.set_time_ns > budget.time_ns && budget.runs == 0 && goes_on && rounds_ < cycle_.size()) {
      const double of_set = static_cast<double>(rounds_) / static_cast<double>(cycle_.size());
      done =
          std::min(done, std::max(of_set, static_cast<double>(elapsed_ns) / static_cast<double>(budget.set_time_ns)));
    }
  }
  a_.worker.resume();
  b_.worker.resume();
  return result;
}

}  // namespace opscope
