// The model benchmark suite, built on Google Benchmark. `opscope bench` executes this program.

#include <benchmark/benchmark.h>
#include <sched.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <iostream>

#include "common/base/files.h"
#include "common/base/peaks.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/base/wire.h"
#include "common/graph/cost.h"
#include "common/models/builtins.h"
#include "common/tracefile/clock.h"
#include "inside/runtimes/xnnpack/runner/session.h"

namespace opscope {
namespace {

struct Suite {
  int threads = 1;
  Peaks peaks;
};

struct Entry {
  const char* name;
  const char* model;
};

// The names, order and sizes are those of XNNPACK's own model benchmark, so that results can be compared.
constexpr auto entries = std::to_array<Entry>({
    {"FP32Attention", "builtin:attention"},
    {"FP16Attention", "builtin:attention:fp16"},
    {"FP32MobileNetV1", "builtin:mobilenet_v1"},
    {"FP32MobileNetV2", "builtin:mobilenet_v2"},
    {"FP32MobileNetV3Large", "builtin:mobilenet_v3_large"},
    {"FP32MobileNetV3Small", "builtin:mobilenet_v3_small"},
    {"FP16MobileNetV1", "builtin:mobilenet_v1:fp16"},
    {"FP16MobileNetV2", "builtin:mobilenet_v2:fp16"},
    {"FP16MobileNetV3Large", "builtin:mobilenet_v3_large:fp16"},
    {"FP16MobileNetV3Small", "builtin:mobilenet_v3_small:fp16"},
    {"QD8Attention", "builtin:attention:qd8"},
    {"QS8MobileNetV2", "builtin:mobilenet_v2:qs8"},
});

constexpr std::array<const char*, 5> size_names = {"B", "T", "H", "N", "S"};
constexpr auto attention_sizes = std::to_array<std::array<int64_t, 5>>({
    {1, 16, 25, 24, 4},
    {1, 1536, 128, 12, 18},
    {1, 1024, 256, 4, 46},
    {1, 1792, 256, 8, 36},
    {1, 1536, 256, 6, 22},
    {1, 2048, 256, 8, 18},
    {1, 3072, 256, 16, 28},
    {1, 2304, 256, 8, 26},
    {1, 2048, 64, 32, 24},
});

bool has_size_arguments(const Entry& entry) { return std::string_view(entry.name).ends_with("Attention"); }

Result<double> microseconds(auto stage) {
  const int64_t start_ns = now_ns();
  TRY(stage());
  return static_cast<double>(now_ns() - start_ns) / 1000;
}

void add_rates(benchmark::State& state, const BuiltinModel& model, const Suite& suite, double run_seconds) {
  double macs = 0;
  double seconds_at_peak = 0;
  for (const Layer& layer : model.graph.layers) {
    const auto inputs = model.graph.tensors(layer.inputs);
    const auto count = static_cast<double>(count_macs(layer, inputs).value_or(0));
    macs += count;
    if (count > 0)
      seconds_at_peak +=
          count / suite.peaks.macs_per_second(model.force_fp16 ? ElementType::fp16 : inputs[0].type, suite.threads);
  }
  state.counters["macs_per_second"] = benchmark::Counter(macs, benchmark::Counter::kIsIterationInvariantRate);
  if (std::isfinite(seconds_at_peak)) state.counters["of_peak"] = seconds_at_peak / run_seconds;
  const std::string kilohertz =
      read_text(fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/scaling_cur_freq", sched_getcpu()));
  if (const auto frequency = parse_number<double>(kilohertz.substr(0, kilohertz.find('\n'))))
    state.counters["cpufreq"] = *frequency * 1000;
}

Result<> measure(benchmark::State& state, const Entry& entry, const Suite& suite) {
  std::vector<Setting> sizes;
  for (size_t i = 0; i < size_names.size() && has_size_arguments(entry); ++i)
    sizes.push_back({size_names[i], std::to_string(state.range(i))});
  BuiltinModel model = TRY(build_builtin(entry.model, sizes));
  auto session = TRY(xnnpack::Session::start(std::move(model), suite.threads));
  const auto inputs = TRY(make_inputs(session.input_specs(), {}, {}));
  state.counters["create_us"] = TRY(microseconds([&] { return session.create(); }));
  state.counters["reshape_us"] = TRY(microseconds([&] { return session.reshape(); }));
  state.counters["setup_us"] = TRY(microseconds([&] { return session.set_up(inputs); }));

  const int64_t start_ns = now_ns();
  for ([[maybe_unused]] auto iteration : state) TRY(session.invoke());
  const double seconds = static_cast<double>(now_ns() - start_ns) / second_ns;
  add_rates(state, session.model(), suite, seconds / static_cast<double>(state.iterations()));
  return {};
}

void register_benchmarks(const Suite& suite) {
  for (const Entry& entry : entries) {
    auto* added = benchmark::RegisterBenchmark(entry.name, [&](benchmark::State& state) {
      if (const auto measured = measure(state, entry, suite); !measured)
        state.SkipWithError(measured.error().message.c_str());
    });
    added->UseRealTime();
    if (!has_size_arguments(entry)) continue;
    added->ArgNames({size_names.begin(), size_names.end()});
    for (const auto& sizes : attention_sizes) added->Args({sizes.begin(), sizes.end()});
  }
}

// Google Benchmark's CSV reporter takes its columns from the first row. If that benchmark was skipped, it has no
// counters, and the reporter aborts at the first row that has some. So this gives every row all the counters.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
class CsvReporter : public benchmark::CSVReporter {
 public:
  void ReportRuns(const std::vector<Run>& runs) override {  // NOLINT(readability-identifier-naming)
    std::vector<Run> filled = runs;
    for (Run& run : filled) {
      if (run.counters.contains("macs_per_second")) continue;
      for (const char* name : {"macs_per_second", "of_peak", "cpufreq", "create_us", "reshape_us", "setup_us"})
        run.counters.try_emplace(name);
    }
    CSVReporter::ReportRuns(filled);
  }
};

// Parses the arguments that Google Benchmark did not recognise, and returns the number of threads.
Result<int> take_threads(std::span<char*> arguments) {
  constexpr std::string_view flag = "--num_threads=";
  int threads = 1;
  for (const std::string_view argument : arguments) {
    if (!argument.starts_with(flag))
      return fail(ErrorId::usage,
                  fmt::format("{:?} is not a flag, or has a value that its flag cannot take", argument));
    threads = parse_number<int>(argument.substr(flag.size())).value_or(0);
    if (threads < 1 || threads > most_threads)
      return fail(ErrorId::usage, fmt::format("{:?} is not a number of threads from 1 to {}", argument, most_threads));
  }
  return threads;
}

// Google Benchmark prints its help and exits with 0 both for --help and for a flag with a bad value. print_help() uses
// this variable to exit with 1 for a bad value.
bool asked_for_help = false;

void print_help() {
  benchmark::PrintDefaultHelp();
  std::puts("          [--num_threads=<threads>]");
  std::puts("          [--on ssh:[USER@]HOST | adb[:SERIAL]]");
  std::puts("          [--cores big | little | LIST]");
  if (asked_for_help) return;
  std::fputs("error: a --benchmark_ flag has a value that it cannot take\n", stderr);
  std::exit(1);
}

// The command takes --cores, and confines this process to them.
std::string own_cores() {
  constexpr std::string_view label = "Cpus_allowed_list:\t";
  const std::string status = read_text("/proc/self/status");
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with(label)) return std::string(line.substr(label.size()));
  }
  return "unknown";
}

Result<> run_suite(int argc, char** argv) {
  const std::vector<std::string_view> given(argv, argv + argc);
  const auto has = [&](std::string_view start) {
    return std::ranges::any_of(given, [&](std::string_view word) { return word.starts_with(start); });
  };
  asked_for_help = has("--help");
  benchmark::SetDefaultTimeUnit(benchmark::kMicrosecond);
  benchmark::Initialize(&argc, argv, print_help);
  if (has("--benchmark_repetitions=-") || std::ranges::count(given, "--benchmark_repetitions=0") > 0)
    return fail(ErrorId::usage, "--benchmark_repetitions must be 1 or more");
  const char* peaks = std::getenv(peaks_variable);
  const Suite suite{TRY(take_threads(std::span(argv, argc).subspan(1))),
                    wire::decode<Peaks>(peaks == nullptr ? "" : read_text(peaks)).value_or(Peaks{})};
  benchmark::AddCustomContext("num_threads", std::to_string(suite.threads));
  benchmark::AddCustomContext("cores", own_cores());
  register_benchmarks(suite);
  CsvReporter shown;
  CsvReporter saved;
  benchmark::RunSpecifiedBenchmarks(has("--benchmark_format=csv") ? &shown : nullptr,
                                    has("--benchmark_out_format=csv") && has("--benchmark_out=") ? &saved : nullptr);
  if (!std::cout.flush()) return fail(ErrorId::file, "the results could not be written");
  return {};
}

}  // namespace
}  // namespace opscope

int main(int argc, char** argv) {
  const auto done = opscope::run_suite(argc, argv);
  if (!done) std::fprintf(stderr, "error: %s\n  see: opscope bench --help\n", done.error().message.c_str());
  return done ? 0 : 1;
}
