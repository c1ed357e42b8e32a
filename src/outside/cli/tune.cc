// opscope tune

#include "outside/cli/console.h"
#include "outside/cli/options.h"
#include "outside/jobs/destination.h"
#include "outside/jobs/tune/remote_tune.h"
#include "outside/report/text/tuning.h"

namespace opscope {
namespace {

class TuneCommand : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> all = model_options(model_);
    all.insert(all.begin(), model_argument(model_));
    all.insert(
        all.end(),
        {
            target_option(model_.target),
            {"--for", "GOAL", "latency (the default), throughput or cpu",
             into_choice<Objective>(tune_.objective, objective_names)},
            {"--time", "DURATION", "Time limit, the confirmation included (default 10s)", into_duration(tune_.time_ns)},
            {"--tolerance", "N%", "How far the outputs may change (default 0.1%)", into_share(tune_.tolerance)},
            format_option(format_),
            page_.option(),
            json_.option(),
        });
    return all;
  }

  int execute() override {
    if (const auto ready = page_.prepare(files_of({model_})); !ready) return print_error(ready.error());
    const auto tuning = tune_on_target(model_, tune_, ProgressBar().callback());
    int status = tuning ? page_.write([&] { return page_of(*tuning); }) : 0;
    if (tuning) status |= json_.write([&] { return render(*tuning, {Format::json}); });
    status |= tuning ? print_result(render(*tuning, output_for(format_))) : print_error(tuning.error());
    if (tuning) std::ranges::for_each(tuning->warnings, print_warning);
    return status_after_interrupts(status);
  }

 private:
  ModelOptions model_;
  TuneOptions tune_;
  Format format_ = Format::text;
  PageFile page_;
  JsonFile json_;
};

}  // namespace

std::unique_ptr<Command> make_tune_command() { return std::make_unique<TuneCommand>(); }

}  // namespace opscope
