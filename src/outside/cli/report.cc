// opscope report

#include "outside/cli/console.h"
#include "outside/cli/options.h"
#include "outside/formats/formats.h"

namespace opscope {
namespace {

class ReportCommand : public Command {
 public:
  std::vector<Option> options() override {
    const auto take_all_runs = [this](const std::string&) {
      all_runs_ = true;
      return Result<>();
    };
    std::vector<Option> all = {
        {"FILE", "", "A trace, or a profile from ONNX Runtime", into_text(file_)},
        {"--all-runs", "", "Count every span, warm-up included", take_all_runs},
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
    return summarise(TRY(read_profile(file_)), all_runs_);
  }

  Path file_;
  bool all_runs_ = false;
  Presentation presentation_;
};

}  // namespace

std::unique_ptr<Command> make_report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace opscope
