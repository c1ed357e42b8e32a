// opscope top

#include "outside/report/text/top.h"

#include <csignal>

#include "common/base/units.h"
#include "outside/cli/console.h"
#include "outside/cli/option_values.h"
#include "outside/cli/options.h"
#include "outside/report/text/base/screen.h"

namespace opscope {
namespace {

class TopCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {
        {"TRACE...", "", "A trace that opscope record is writing",
         [this](const std::string& value) {
           traces_.push_back(value);
           return Result<>();
         }},
        {"--pid", "PID", "Attach to this running process instead",
         [this](const std::string& value) { return take_process(value, top_.process); }},
        {"--interval", "DURATION", "Refresh this often (default 1s)", into_duration(top_.interval_ns)},
        {"--duration", "DURATION", "End after this long", into_duration(top_.duration_ns)},
    };
  }

  int execute() override {
    if (traces_.size() + (top_.process ? 1 : 0) != 1)
      return print_error({ErrorId::usage, "give one trace, or --pid", "for example: opscope top --pid 1234"},
                         exit_usage);
    if (top_.interval_ns < 100 * millisecond_ns)
      return print_error({ErrorId::usage, "--interval is shorter than 100ms", "give a longer one"}, exit_usage);
    if (!traces_.empty()) top_.trace = traces_[0];
    std::signal(SIGPIPE, SIG_IGN);  // A reader that has seen enough must not keep opscope from removing its files.
    const Result<> watched = is_terminal(standard_output) ? watch_on_screen() : watch_on_pipe();
    return watched ? 0 : print_error(watched.error());
  }

 private:
  void warn_once(const Warnings& warnings) {
    for (const Warning& warning : warnings) {
      if (std::ranges::count(warned_, warning) == 0) print_warning(warned_.emplace_back(warning));
    }
  }

  Result<> watch_on_pipe() {
    const auto show = [&](const TopFrame& frame) {
      warn_once(frame.warnings);
      return write_all(standard_output, top_line(frame)).has_value();
    };
    return watch(top_, show, [] { return true; });
  }

  // The last screen stays in view, with the warnings below it.
  Result<> watch_on_screen() {
    std::optional<TopFrame> last;
    std::optional<Screen> screen(std::in_place);
    const auto text_of = [](const TopFrame& frame) {
      return top_screen(frame, Screen::height(), output_for(Format::text));
    };
    const auto show = [&](const TopFrame& frame) {
      Screen::draw(text_of(last.emplace(frame)));
      return true;
    };
    Screen::draw("Waiting for the first interval…");
    Result<> watched = watch(top_, show, [&] { return !screen->was_told_to_quit(); });
    screen.reset();
    if (last) print_result(text_of(*last) + '\n');
    if (last) warn_once(last->warnings);
    return watched;
  }

  TopOptions top_;
  std::vector<std::string> traces_;
  Warnings warned_;
};

}  // namespace

std::unique_ptr<Command> make_top_command() { return std::make_unique<TopCommand>(); }

}  // namespace opscope
