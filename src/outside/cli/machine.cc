// opscope machine

#include "outside/cli/console.h"
#include "outside/cli/options.h"
#include "outside/report/text/peaks.h"
#include "outside/targets/remote/remote_machine.h"

namespace opscope {
namespace {

class MachineCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {target_option(target_), cores_option(cores_), format_option(format_), page_.option()};
  }

  int execute() override {
    if (const auto ready = page_.prepare(); !ready) return print_error(ready.error());
    const auto measured = measure_machine_on_target(target_, cores_, ProgressBar().callback());
    if (!measured) return status_after_interrupts(print_error(measured.error()));
    int status = page_.write([&] { return plain_page("The machine's peaks", render(*measured, text_on_a_page)); });
    status |= print_result(render(*measured, output_for(format_)));
    std::ranges::for_each(measured->warnings, print_warning);
    return status;
  }

 private:
  std::string target_;
  std::string cores_;
  Format format_ = Format::text;
  PageFile page_;
};

}  // namespace

std::unique_ptr<Command> make_machine_command() { return std::make_unique<MachineCommand>(); }

}  // namespace opscope
