// opscope bench. The command loads no runtime, so it replaces itself with the benchmark suite's program, and passes on
// its arguments, its cores and their peaks.

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "common/base/units.h"
#include "common/base/wire.h"
#include "outside/cli/command.h"
#include "outside/cli/console.h"
#include "outside/cli/options.h"
#include "outside/machine/core_choice.h"
#include "outside/machine/core_list.h"
#include "outside/measure/installation.h"
#include "outside/measure/launch.h"
#include "outside/targets/remote/remote_machine.h"

namespace opscope {
namespace {

// Puts the peaks in a file, which the suite's program inherits and finds through an environment variable.
Result<Descriptor> share_peaks(const std::vector<int>& cores) {
  const MeasuredMachine measured = TRY(machine_with_peaks(PeakSource::cache_if_any, ProgressBar().callback(), cores));
  std::ranges::for_each(measured.warnings, print_warning);
  Descriptor file(dup(unnamed_file().get()));  // The copy stays open after exec.
  TRY(write_all(file.get(), wire::encode(*measured.machine.peaks)));
  setenv(peaks_variable, fmt::format("/proc/self/fd/{}", file.get()).c_str(), 1);
  return file;
}

// The suite parses its own flags, so ours are taken out first. Each is written as "--name VALUE" or "--name=VALUE".
Result<> take_option(std::vector<std::string>& arguments, const Option& option) {
  for (auto word = arguments.begin(); word != arguments.end();) {
    if (*word != option.names && !word->starts_with(option.names + "=")) {
      ++word;
      continue;
    }
    const bool has_value = *word != option.names;
    if (!has_value && word + 1 == arguments.end()) return fail(ErrorId::usage, option.names + " needs a value");
    TRY(about(option.names, option.take(has_value ? word->substr(option.names.size() + 1) : word[1])));
    word = arguments.erase(word, word + (has_value ? 1 : 2));
  }
  return {};
}

// The suite itself refuses a bad number.
int threads_in(const std::vector<std::string>& arguments) {
  constexpr std::string_view flag = "--num_threads=";
  int threads = 1;
  for (const std::string_view word : arguments) {
    if (word.starts_with(flag)) threads = std::max(parse_number<int>(word.substr(flag.size())).value_or(1), 1);
  }
  return threads;
}

Result<> become_suite(const std::vector<std::string>& arguments, std::string_view cores) {
  const CoreChoice choice = TRY(choose_cores(cores, threads_in(arguments), false));
  std::ranges::for_each(choice.warnings, print_warning);
  const Path program = TRY(worker_program("bench"));
  const bool runs_nothing = std::ranges::any_of(arguments, [](std::string_view argument) {
    return argument == "--help" || argument == "--benchmark_list_tests" || argument == "--benchmark_list_tests=true";
  });
  const auto peaks = runs_nothing || choice.leaves_kind_open ? Descriptor() : share_peaks(choice.cores);
  if (!peaks) print_warning(Warning{"no-peaks", peaks.error().message + ", so there is no of_peak"});
  std::vector<std::string> words = words_to_start(program);
  const std::string file = words[0];
  if (words.size() == 1) words[0] = "opscope bench";  // Google Benchmark prints this name.
  words.insert(words.end(), arguments.begin(), arguments.end());
  confine_to(choice.cores);
  TRY(check_still_confined(0, choice.cores));
  execv(file.c_str(), exec_array(words).data());
  return fail_errno(ErrorId::installation, program.native());
}

}  // namespace

int run_bench_command(std::span<char*> words) {
  std::vector<std::string> arguments(words.begin(), words.end());
  std::string target;
  std::string cores;
  for (const Option& option : {target_option(target), cores_option(cores)}) {
    if (const auto taken = take_option(arguments, option); !taken)
      return print_error({ErrorId::usage, taken.error().message, "see: opscope bench --help"}, exit_usage);
  }
  if (target.empty()) return print_error(become_suite(arguments, cores).error());
  if (!cores.empty()) arguments.push_back("--cores=" + cores);
  const auto status = bench_on_target(target, std::move(arguments), ProgressBar().callback());
  return status_after_interrupts(status ? *status : print_error(status.error()));
}

}  // namespace opscope
