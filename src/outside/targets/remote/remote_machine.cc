#include "outside/targets/remote/remote_machine.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "outside/measure/installation.h"
#include "outside/measure/interrupt.h"
#include "outside/targets/remote/connection.h"

namespace opscope {
namespace {

struct MachinePlan {
  std::string cores;

  void fields(auto& field) { field(1, cores); }
};

struct BenchPlan {
  std::vector<std::string> arguments;

  void fields(auto& field) { field(1, arguments); }
};

struct BenchEnding {
  int status = 0;

  void fields(auto& field) { field(1, status); }
};

constexpr std::string_view bench_file_flag = "--benchmark_out=";
constexpr const char* bench_file_name = "bench";

Result<MeasuredMachine> measure_machine_for_host(const MachinePlan& plan, const JobOutput& output) {
  return measure_machine(plan.cores, output.progress);
}

Result<BenchEnding> bench_for_host(const BenchPlan& plan, const JobOutput& output) {
  const Descriptor printed(open("printed", O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!printed) return fail_errno(ErrorId::file, "cannot start the benchmarks");
  std::vector<std::string> words = words_to_start(command_path());
  words.emplace_back("bench");
  words.insert(words.end(), plan.arguments.begin(), plan.arguments.end());
  Process bench = TRY(Process::start({.arguments = std::move(words), .standard_output = printed.get()}));

  size_t errors_sent = 0;
  off_t printed_sent = 0;
  for (bool has_ended = false; !has_ended;) {
    if (interrupt_count() > 0) return fail(ErrorId::interrupted, "interrupted");
    has_ended = bench.ends_within(second_ns / 2);
    if (const std::string errors = bench.output(); errors.size() > errors_sent)
      output.print(MessageKind::errors, errors.substr(std::exchange(errors_sent, errors.size())));
    std::array<char, 4096> part{};
    for (ssize_t got = 0; (got = pread(printed.get(), part.data(), part.size(), printed_sent)) > 0; printed_sent += got)
      output.print(MessageKind::output, std::string_view(part.data(), got));
  }
  const int status = bench.wait();
  if (WIFEXITED(status)) return BenchEnding{WEXITSTATUS(status)};
  return fail(ErrorId::runtime_crashed,
              fmt::format("the benchmarks ended with signal {}, {}", WTERMSIG(status), strsignal(WTERMSIG(status))),
              "if the target ran out of memory, choose smaller models with --benchmark_filter");
}

}  // namespace

constexpr ServedJob served_machine = {"machine", run_decoded<MachinePlan, measure_machine_for_host>};
constexpr ServedJob served_bench = {"bench", run_decoded<BenchPlan, bench_for_host>};

Result<MeasuredMachine> measure_machine_on_target(const std::string& target, const std::string& cores,
                                                  const Progress& progress) {
  if (target.empty()) return measure_machine(cores, progress);
  Connection connection(target, progress);
  TRY(connection.open());
  return connection.run<MeasuredMachine>(served_machine.name, MachinePlan{cores}, OnInterrupt::give_up);
}

Result<int> bench_on_target(const std::string& target, std::vector<std::string> arguments, const Progress& progress) {
  Path saved;
  for (std::string& argument : arguments) {
    if (!argument.starts_with(bench_file_flag) || argument == bench_file_flag) continue;
    saved = argument.substr(bench_file_flag.size());
    argument = fmt::format("{}{}/{}", bench_file_flag, results_folder, bench_file_name);
  }
  std::error_code ignored;
  if (const Path tested = std::filesystem::exists(saved, ignored) ? saved : "." / saved.parent_path();
      !saved.empty() && access(tested.c_str(), W_OK) != 0)
    return fail_errno(ErrorId::file, saved.native(), "give a path that you can write to");
  Connection connection(target, progress);
  TRY(connection.open());
  progress("", std::nullopt);
  const BenchEnding ending =
      TRY(connection.run<BenchEnding>(served_bench.name, BenchPlan{std::move(arguments)}, OnInterrupt::give_up));
  if (const std::string results = read_text(connection.result_file(bench_file_name)); !results.empty()) {
    const Descriptor file(open(saved.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (!file) return fail_errno(ErrorId::file, saved.native(), "give a path that you can write to");
    TRY(about(saved.native(), write_all(file.get(), results)));
  }
  return ending.status;
}

}  // namespace opscope
