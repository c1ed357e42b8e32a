// opscope record

#include "outside/jobs/record/record.h"

#include <unistd.h>

#include "outside/cli/console.h"
#include "outside/cli/presentation.h"
#include "outside/runtimes/runtime.h"

namespace opscope {
namespace {

std::string modules_help() {
  std::vector<std::string_view> titles;
  for (const Runtime& runtime : known_runtimes()) {
    if (runtime.probe && runtime.probe->names_modules) titles.push_back(runtime.title);
  }
  return fmt::format("Name {}'s modules, and take calls of the outermost as runs", fmt::join(titles, "'s and "));
}

class RecordCommand : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> all = {
        {"-o,--output", "TRACE", "The trace to write (default opscope.trace)", into_text(record_.output)},
        {"--modules", "", modules_help(), into_flag(record_.modules)},
        {"--sample", "", "Find the code inside each operator, and the functions outside them",
         into_flag(record_.samples_code)},
        {"--memory", "", "Find what each operator allocates, who holds the peak, and what is never freed",
         into_flag(record_.logs_allocations)},
        {"--pid", "PID", "Attach to this running process, instead of starting a program",
         [this](const std::string& value) { return take_process(value, record_.process); }},
        {"--last", "DURATION", "Keep only this much, in a fixed space, and the counts and slowest runs of all the rest",
         into_duration(record_.last_ns)},
        {"--delay", "DURATION", "Start recording this long after the program", into_duration(record_.delay_ns, true)},
        {"--duration", "DURATION", "Record for this long; the program runs on", into_duration(record_.duration_ns)},
        {"--max-size", "SIZE",
         "Stop recording when the trace is this large (default 4G); with --last, its size (default 256M)",
         [this](const std::string& value) { return take_size(value); }},
    };
    add_gpu_options(all, record_.gpu);
    presentation_.add_options(all);
    return all;
  }

  std::vector<std::string>* program() override { return &record_.command; }

  int execute() override {
    if (const auto checked = check_options(); !checked) return print_error(checked.error(), exit_usage);
    std::vector<std::string> files = record_.command;
    files.push_back(record_.output);
    if (const auto ready = presentation_.page.prepare(files); !ready) return print_error(ready.error());
    warn_if_named_as_page(record_.output);
    if (record_.process) return attach();
    // The summary goes to standard error too, and a warning there would corrupt these two formats in a file.
    const auto warn_at_once = [this](const Warning& warning) {
      const bool is_document = presentation_.format == Format::json || presentation_.format == Format::markdown;
      if (!is_document || isatty(STDERR_FILENO) != 0) print_warning(warning);
    };
    const auto recorded =
        record_program(record_, [this](Result<Trace> trace) { show(std::move(trace)); }, warn_at_once);
    if (!recorded) return print_error(recorded.error());
    return recorded->not_started ? print_error(*recorded->not_started, recorded->exit_status) : recorded->exit_status;
  }

 private:
  Result<> check_options() const {
    const auto refuse = [](std::string message, std::string hint) {
      return fail(ErrorId::usage, std::move(message), std::move(hint));
    };
    if (record_.command.empty() == !record_.process)
      return refuse(record_.process ? "give either a program or --pid, not both" : "there is no program to run",
                    "for example: opscope record -- python serve.py, or opscope record --pid 1234");
    if (!record_.gpu.metrics.empty() && (record_.process || record_.last_ns))
      return refuse(fmt::format("--gpu-metrics does not go with {}", record_.process ? "--pid" : "--last"),
                    "collect metrics in a recording of their own");
    if (record_.last_ns && (record_.samples_code || record_.logs_allocations))
      return refuse(fmt::format("{} does not go with --last", record_.samples_code ? "--sample" : "--memory"),
                    "use it in a recording of its own, with --duration");
    if (record_.last_ns && record_.max_bytes.value_or(least_flight_bytes) < least_flight_bytes)
      return refuse("with --last, --max-size must be at least 1M", "give a larger size");
    return {};
  }

  int attach() const {
    bool has_begun = false;
    Result<Trace> trace = record_process(record_, [&] {
      if (!std::exchange(has_begun, true) && presentation_.format == Format::text)
        print_note(
            fmt::format("recording process {}; Ctrl-C ends the recording, and the process runs on", *record_.process));
      return true;
    });
    if (!trace) return print_error(trace.error());
    show(std::move(trace));
    return 0;
  }

  Result<> take_size(const std::string& value) {
    record_.max_bytes = parse_bytes(value);
    if (record_.max_bytes >= 64 << 10 && record_.max_bytes <= uint64_t{1} << 40) return {};
    return fail(ErrorId::usage, fmt::format("\"{}\" is not a size from 64K to 1T, such as 500M", value));
  }

  void show(Result<Trace> trace) const {
    if (!trace) {
      print_error(trace.error());
      return;
    }
    presentation_.print(presentation_.summarise(*trace), *trace, Detail::overview, STDERR_FILENO);
    if (presentation_.format == Format::text)
      print_note(fmt::format("for more: opscope report {}", shell_word(record_.output.native())));
  }

  RecordOptions record_;
  Presentation presentation_;
};

}  // namespace

std::unique_ptr<Command> make_record_command() { return std::make_unique<RecordCommand>(); }

}  // namespace opscope
