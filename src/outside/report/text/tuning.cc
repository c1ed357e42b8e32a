#include "outside/report/text/tuning.h"

#include "common/base/text.h"
#include "outside/report/json/json.h"
#include "outside/report/json/run_arguments.h"
#include "outside/report/text/base/figures.h"
#include "outside/report/text/difference.h"
#include "outside/report/text/parts/heading.h"

namespace opscope {
namespace {

std::vector<std::string> in_words(const std::vector<Setting>& settings) {
  std::vector<std::string> words;
  for (const Setting& setting : settings)
    words.push_back(setting.value.empty() ? setting.key + " unset" : as_argument(setting));
  return words;
}

std::string title(const Tuning& tuning) {
  static constexpr std::array<std::string_view, 3> costs = {"latency", "time for each input", "CPU time"};
  const std::string_view cost = costs[static_cast<size_t>(tuning.options.objective)];
  if (!tuning.improved) return fmt::format("Nothing beats the default that it started from, for {}", cost);
  const double ratio = tuning.ratio.estimate;
  if (tuning.options.objective == Objective::throughput)
    return fmt::format("Tuned: {:.2f} times the throughput", 1 / ratio);
  return fmt::format("Tuned: {} less {}", format_share(1 - ratio), cost);
}

std::vector<Line> lines(const Tuning& tuning) {
  std::vector<Line> all = {
      {"Model", {tuning.start.model, tuning.runtime + " " + tuning.runtime_version}},
      {"Searched",
       {fmt::format("{} among {}", plural(std::ssize(tuning.trials), "trial"), plural(tuning.settings(), "setting"))}}};
  add_target(all[0].parts, tuning.start.target);
  if (!tuning.start.cores.empty()) all[0].parts.push_back("started with --cores " + tuning.start.cores);
  if (!tuning.verdict) return all;
  all.push_back({tuning.improved ? "Winner" : "Unproven", in_words(tuning.changes)});
  all.push_back(
      {"Compared",
       {fmt::format("{}: {}", name_of(*tuning.verdict), format_change(tuning.ratio.estimate)),
        "95% interval " + format_interval(tuning.ratio), plural(static_cast<int64_t>(tuning.pairs), "fresh pair")}});
  return all;
}

Table trials_table(const Tuning& tuning) {
  Table table{{{"TRIED", Cells::names}, {"COST"}, {"OUTCOME", Cells::names}}};
  for (const Trial& trial : tuning.trials) {
    std::string outcome(outcome_names[static_cast<size_t>(trial.outcome)]);
    if (!trial.problem.empty()) {
      outcome += ": " + trial.problem;
    } else if (trial.outcome == Outcome::changes_outputs) {
      outcome += " by " + relative_error(*trial.relative_error);
    }
    table.rows.push_back({fmt::format("{}", fmt::join(in_words(trial.settings), " ")),
                          trial.ratio ? format_change(*trial.ratio) : "?", outcome});
  }
  return table;
}

Table csv_table(const Tuning& tuning) {
  Table table{{{"settings", Cells::names},
               {"ratio"},
               {"relative_error"},
               {"outcome", Cells::words},
               {"problem", Cells::names}}};
  for (const Trial& trial : tuning.trials) {
    table.rows.push_back({fmt::format("{}", fmt::join(in_words(trial.settings), " ")), csv_number(trial.ratio),
                          csv_number(trial.relative_error),
                          std::string(outcome_names[static_cast<size_t>(trial.outcome)]), trial.problem});
  }
  if (tuning.improved)
    table.rows.push_back({fmt::format("{}", fmt::join(in_words(tuning.changes), " ")),
                          fmt::to_string(tuning.ratio.estimate), "", "confirmed"});
  return table;
}

// The lines are indented, which makes them a code block in Markdown. A fenced block could be ended by a name inside it.
std::string lines_to_paste(const Tuning& tuning) {
  std::string text = fmt::format("\nTo try it:\n\n    {}\n", printable(run_command_line(tuning.best)));
  if (!tuning.code.empty()) text += "\nIn your program:\n\n";
  for (const std::string& line : tuning.code) text += fmt::format("    {}\n", line);
  return text;
}

}  // namespace

std::string render(const Tuning& tuning, const Output& output) {
  if (output.format == Format::json) return to_json(tuning);
  if (output.format == Format::csv) return render(csv_table(tuning), output);
  std::string text = heading({title(tuning)}, lines(tuning), tuning.warnings, output);
  if (Table sides = sides_table({.latency = tuning.start_latency}, {.latency = tuning.best_latency});
      !sides.rows.empty()) {
    sides.rows[0][0] = "start";
    sides.rows[1][0] = tuning.improved ? "winner" : "tried";
    text += '\n' + render(sides, output);
  }
  if (!tuning.trials.empty()) text += '\n' + render(trials_table(tuning), output);
  return tuning.improved ? text + lines_to_paste(tuning) : text;
}

}  // namespace opscope
