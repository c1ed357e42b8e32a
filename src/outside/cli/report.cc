// opscope report

#include "outside/cli/console.h"
#include "outside/cli/options.h"
#include "outside/formats/formats.h"
#include "outside/jobs/layers.h"

namespace opscope {
namespace {

class ReportCommand : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> all = {
        {"FILE", "", "A trace, or a profile from ONNX Runtime", into_text(file_)},
        {"--all-runs", "", "Count every span, warm-up included", into_flag(presentation_.all_runs)},
        {"--slowest", "N", "Say what made the N slowest runs slow", into_count(presentation_.slowest)},
    };
    presentation_.add_options(all);
    return all;
  }

  int execute() override {
    const auto profile = read();
    return profile ? presentation_.print(*profile, Detail::statistics) : print_error(profile.error());
  }

 private:
  Result<Profile> read() const {
    ProgressBar bar;
    bar.callback()("reading", std::nullopt);
    Trace trace = TRY(read_profile(file_));
    if (!trace.model) trace.model = find_recorded_layers(trace).model;  // the recording is not over, or was killed
    return presentation_.summarise(std::move(trace));
  }

  Path file_;

  Presentation presentation_;
};

}  // namespace

std::unique_ptr<Command> make_report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace opscope
