// opscope run

#include "outside/jobs/run/run.h"

#include <algorithm>

#include "common/base/counter_names.h"
#include "outside/cli/console.h"
#include "outside/cli/presentation.h"
#include "outside/jobs/destination.h"
#include "outside/jobs/run/all_runtimes.h"
#include "outside/measure/interrupt.h"
#include "outside/report/text/sweep.h"

namespace opscope {
namespace {

// Without --time, a run goes on for up to this long to reach the end of its examples.
constexpr int64_t default_set_time_ns = 30 * second_ns;

// With --runtime all, --time limits each comparison, and the runtimes' profiles need less.
constexpr int64_t default_ranking_time_ns = 10 * second_ns;
constexpr int64_t profile_time_in_ranking_ns = second_ns;

// Takes several values joined by commas. `into` returns the parser for a single value.
auto into_list(auto& target, auto into) {
  return [&target, into](const std::string& value) -> Result<> {
    target.clear();
    for (const std::string_view part : split(value, ',')) TRY(into(target.emplace_back())(std::string(part)));
    return {};
  };
}

class RunCommand : public Command {
 public:
  std::vector<Option> options() override {
    const Option thread_list = {"--threads", "N,…", "Threads for the runtime (default 1); several make a sweep",
                                into_list(threads_, [](int& threads) { return into_count(threads, most_threads); })};
    std::vector<Option> all = model_options(plan_.model, thread_list, all_runtimes);
    all.insert(all.begin(), model_argument(plan_.model));
    all.insert(all.end(),
               {
                   target_option(plan_.model.target),
                   {"--time", "DURATION", "How long to measure, such as 500ms (default 2s)", into_duration(time_ns_)},
                   {"--runs", "N", "Instead, N profiled and N unprofiled runs", into_count(plan_.budget.runs)},
                   {"--rate", "N/s", "Pace the runs, and count latency from when each was due",
                    into_list(periods_ns_, into_period)},
                   {"--counters", "NAME,…", "Count cycles, instructions, cache-misses, page-faults…",
                    [this](const std::string& value) { return take_counters(value); }},
                   {"--sample", "", "Then sample further runs, to find the code inside each operator",
                    into_flag(plan_.samples_code)},
                   {"--memory", "", "Find what each operator allocates, and who holds the peak",
                    into_flag(plan_.logs_allocations)},
                   {"-o,--output", "TRACE", "Keep the trace in this file", into_text(output_)},
               });
    add_gpu_options(all, plan_.gpu);
    presentation_.add_options(all);
    return all;
  }

  int execute() override {
    if (time_ns_ && plan_.budget.runs != 0) return print_error(time_and_runs, exit_usage);
    plan_.budget.time_ns = time_ns_.value_or(plan_.budget.time_ns);
    if (!time_ns_) plan_.budget.set_time_ns = default_set_time_ns;
    const auto points = sweep_points(plan_, threads_, periods_ns_);
    if (!points) return print_error(points.error(), exit_usage);
    if (plan_.model.runtime == all_runtimes) return status_after_interrupts(run_on_all(*points));

    std::vector<std::string> files = files_of({plan_.model});
    for (size_t i = 0; i < points->size(); ++i) files.push_back(trace_path_of(output_, i, points->size()));
    if (const auto ready = presentation_.page.prepare(files); !ready) return print_error(ready.error());
    warn_if_named_as_page(output_);
    return status_after_interrupts(points->size() == 1 ? run_one(points->front()) : run_sweep(*points));
  }

 private:
  int run_one(const SweepPoint& point) const {
    auto trace = run_model(point.plan, output_, ProgressBar().callback());
    if (!trace) return print_error(trace.error());
    return presentation_.print(presentation_.summarise(*trace), *trace, Detail::overview);
  }

  // After a failure or an interrupt, the points that were measured are still shown.
  int run_sweep(std::span<const SweepPoint> points) const {
    std::vector<SweptProfile> done;
    std::optional<Error> failure;
    Warnings of_unfinished_point;
    ProgressBar bar;
    const Progress progress = bar.callback();
    for (const SweepPoint& point : points) {
      auto trace = run_model(point.plan, trace_path_of(output_, done.size(), points.size()),
                             progress.of_part(fmt::format("{} of {}", done.size() + 1, points.size())));
      progress("", std::nullopt);
      if (trace) done.push_back({point.varied, presentation_.summarise(*trace)});
      if (trace && !done.back().profile.latency) {
        of_unfinished_point = std::move(done.back().profile.warnings);
        done.pop_back();
      }
      if (!trace) failure = with_hint_on_commas(trace.error(), plan_.model);
      if (failure || interrupt_count() > 0) break;
    }
    const int status = done.empty() ? 0 : presentation_.print(done);
    std::ranges::for_each(of_unfinished_point, print_warning);
    return failure ? print_error(*failure) : status;
  }

  int run_on_all(std::span<const SweepPoint> points) {
    if (points.size() > 1) {
      return print_error(
          {ErrorId::usage,
           fmt::format("--runtime all ranks one configuration, but {} has several values", points[0].varied[0].key),
           "run it once for each value"},
          exit_usage);
    }
    RunPlan plan = points[0].plan;
    const Budget of_comparison{.time_ns = time_ns_.value_or(default_ranking_time_ns), .runs = plan.budget.runs};
    plan.budget.time_ns = std::min(plan.budget.time_ns, profile_time_in_ranking_ns);
    plan.budget.set_time_ns = of_comparison.time_ns;
    const auto plans = plans_for_all_runtimes(plan);
    if (!plans) return print_error(plans.error(), exit_usage);

    std::vector<std::string> files = files_of({plan_.model});
    for (const RunPlan& one : *plans) files.push_back(trace_path_of(output_, one));
    if (const auto ready = presentation_.page.prepare(files); !ready) return print_error(ready.error());
    warn_if_named_as_page(output_);
    const auto summarise = [&](Trace& trace) { return presentation_.summarise(trace); };
    const auto ranking = rank_runtimes(*plans, of_comparison, output_, summarise, ProgressBar().callback());
    return ranking ? presentation_.print(*ranking) : print_error(ranking.error());
  }

  Result<> take_counters(const std::string& value) {
    std::vector<std::string_view> names;
    for (const CounterName& counter : counter_names) names.push_back(counter.name);
    for (const std::string_view wanted : split(value, ',')) {
      size_t index = 0;
      TRY(into_choice<size_t>(index, names)(std::string(wanted)));
      if (std::ranges::count(plan_.counters, names[index]) == 0) plan_.counters.emplace_back(names[index]);
    }
    return {};
  }

  RunPlan plan_;
  Path output_;
  std::vector<int> threads_ = {1};
  std::vector<int64_t> periods_ns_ = {0};
  std::optional<int64_t> time_ns_;
  Presentation presentation_;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace opscope
