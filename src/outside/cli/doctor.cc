// opscope doctor

#include "outside/cli/console.h"
#include "outside/cli/options.h"
#include "outside/jobs/doctor/remote_doctor.h"
#include "outside/report/text/diagnosis.h"

namespace opscope {
namespace {

class DoctorCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {runtime_library_option(library_), target_option(target_), format_option(format_), page_.option()};
  }

  int execute() override {
    if (const auto ready = page_.prepare({library_}); !ready) return print_error(ready.error());
    const auto diagnosis = diagnose_on_target(target_, library_, ProgressBar().callback());
    if (!diagnosis) return status_after_interrupts(print_error(diagnosis.error()));
    const int status =
        page_.write([&] { return plain_page("What can be used here", render(*diagnosis, text_on_a_page)); });
    return status | print_result(render(*diagnosis, output_for(format_)));
  }

 private:
  std::string library_;
  std::string target_;
  Format format_ = Format::text;
  PageFile page_;
};

}  // namespace

std::unique_ptr<Command> make_doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace opscope
