// opscope export

#include "outside/jobs/export.h"

#include "outside/cli/options.h"

namespace opscope {
namespace {

class ExportCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {
        {"FILE", "", "A trace", into_text(input_)},
        {"--to", "FORMAT", "etdump, for ExecuTorch's Inspector", into_choice<size_t>(format_, formats_)},
        {"-o,--output", "OUT", "The file to write", into_text(output_)},
    };
  }

  int execute() override {
    if (!format_ || output_.empty())
      return print_error({"--to and -o are needed", "for example: --to etdump -o model.etdp"}, exit_usage);
    const auto exported = export_profile(input_, *format_, output_);
    return exported ? 0 : print_error(exported.error());
  }

 private:
  std::vector<std::string_view> formats_ = export_formats();
  Path input_;
  std::optional<size_t> format_;
  Path output_;
};

}  // namespace

std::unique_ptr<Command> make_export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace opscope
