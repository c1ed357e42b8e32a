// opscope doctor

#include "outside/cli/console.h"
#include "outside/cli/options.h"
#include "outside/report/diagnosis.h"

namespace opscope {
namespace {

class DoctorCommand : public Command {
 public:
  std::vector<Option> options() override { return {runtime_library_option(library_), format_option(format_)}; }

  int execute() override {
    const auto diagnosis = diagnose(library_);
    return diagnosis ? print_result(render(*diagnosis, output_for(format_))) : print_error(diagnosis.error());
  }

 private:
  std::string library_;
  Format format_ = Format::text;
};

}  // namespace

std::unique_ptr<Command> make_doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace opscope
