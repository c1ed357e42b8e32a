// opscope compare

#include "outside/cli/console.h"
#include "outside/cli/options.h"
#include "outside/jobs/destination.h"
#include "outside/report/text/difference.h"

namespace opscope {
namespace {

// Applies an --a or --b. Its key is one of run's options without the dashes, or else the key of a setting. The value
// replaces the one that both sides were given.
Result<> apply_to_side(ModelOptions& side, const std::string& given) {
  auto [key, value] = parse_setting(given);
  if (key.empty()) return fail(ErrorId::usage, fmt::format("\"{}\" is not KEY=VALUE, such as threads=2", given));
  std::string flag = "--" + key;
  std::ranges::replace(flag, '_', '-');
  const auto options = model_options(side);
  const auto option = std::ranges::find(options, flag, &Option::names);
  if (option == options.end()) return apply_to_side(side, "set=" + given);
  for (const auto& [name, list] :
       {std::pair("--set", &side.settings), {"--shape", &side.shapes}, {"--input", &side.inputs}}) {
    if (flag == name)
      std::erase_if(*list,
                    [replaced = parse_setting(value).key](const Setting& earlier) { return earlier.key == replaced; });
  }
  return option->take(value);
}

class CompareCommand : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> all = {{"A", "", "A model, as run takes it, or a saved profile", into_text(names_[0])},
                               {"B", "", "Another, or the same with other options", into_text(names_[1])}};
    std::ranges::move(model_options(both_), std::back_inserter(all));
    all.insert(
        all.end(),
        {
            {"--a", "KEY=VALUE", "A setting, or an option such as threads=2, for A alone", into_side(0)},
            {"--b", "KEY=VALUE", "The same, for B alone", into_side(1)},
            target_option(both_.target),
            {"--time", "DURATION", "Time limit; it stops sooner when it is sure (default 30s)",
             into_duration(time_ns_)},
            {"--runs", "N", "Instead, N runs of each side", into_count(rule_.budget.runs)},
            {"--rate", "N/s", "Pace the runs, the two sides' together", into_period(rule_.budget.period_ns)},
            {"--margin", "N%", "A difference within this is the same (default 1%)", into_share(rule_.margin)},
            {"--fail-if-slower", "N%", "Exit 3 when B is surely slower by more than this", into_share(rule_.gate)},
            {"--accuracy", "", "Compare each layer's output too, and find the layers that add the error",
             into_flag(with_accuracy_)},
            {"--fail-if-error", "N%", "Exit 3 when an output's relative error is above this", into_share(error_limit_)},
            {"--fail-if-unsure", "", "Exit 3 when a limit, or else the verdict, is left unsure",
             into_flag(rule_.fail_if_unsure)},
            format_option(format_),
            page_.option(),
            json_.option(),
            {"--top", "N", "Only the N layers that changed most", into_count(top_)},
        });
    return all;
  }

  int execute() override {
    if (time_ns_ && rule_.budget.runs != 0) return print_error(time_and_runs, exit_usage);
    rule_.budget.time_ns = time_ns_.value_or(rule_.budget.time_ns);
    std::array sides = {both_, both_};
    for (const size_t side : {0, 1}) {
      sides[side].model = names_[side];
      for (const std::string& given : side_options_[side])
        static_cast<void>(apply_to_side(sides[side], given));  // It was checked during parsing.
    }
    if (const auto ready = page_.prepare(files_of({sides[0], sides[1]})); !ready) return print_error(ready.error());
    const auto found = compare({sides[0], sides[1], rule_, with_accuracy_, error_limit_}, ProgressBar().callback());
    int status = found ? page_.write([&] { return page_of(*found); }) : 0;
    if (found) status |= json_.write([&] { return render(*found, top_, {Format::json}); });
    status |= found ? print_result(render(*found, top_, output_for(format_))) : print_error(found.error());
    if (found) std::ranges::for_each(found->warnings, print_warning);
    if (status == 0 && found->fails_gate()) status = exit_gate;
    return status_after_interrupts(status);
  }

 private:
  std::function<Result<>(const std::string&)> into_side(size_t side) {
    return [this, side](const std::string& given) {
      ModelOptions trial;
      side_options_[side].push_back(given);
      return apply_to_side(trial, given);
    };
  }

  std::array<std::string, 2> names_;
  ModelOptions both_;
  std::array<std::vector<std::string>, 2> side_options_;
  ComparisonRule rule_;
  bool with_accuracy_ = false;
  std::optional<double> error_limit_;
  std::optional<int64_t> time_ns_;
  Format format_ = Format::text;
  PageFile page_;
  JsonFile json_;
  std::optional<size_t> top_;
};

}  // namespace

std::unique_ptr<Command> make_compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace opscope
