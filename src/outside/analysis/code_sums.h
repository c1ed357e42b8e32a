// What --sample found, summed for a row and for the time outside operators. analysis/code/ fills these.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/tracefile/code_records.h"

namespace opscope {

struct FunctionName {
  std::string function;  // empty where the library is stripped
  std::string library;

  const std::string& label() const { return function.empty() ? library : function; }
  auto operator<=>(const FunctionName&) const = default;
};

// The samples of one row, on all the threads that worked for it.
struct RowCode {
  int64_t samples = 0;
  std::array<int64_t, activity_names.size()> activities{};
  // Samples in the kernel, in spinning or in opscope have no instruction set.
  std::array<int64_t, instruction_set_names.size()> instructions{};
  std::map<FunctionName, int64_t> functions;
  std::map<FunctionName, int64_t> working_functions;  // the same without spinning

  int64_t with_instructions() const {
    int64_t sum = 0;
    for (const int64_t count : instructions) sum += count;
    return sum;
  }
  double share_of(int64_t count) const { return static_cast<double>(count) / static_cast<double>(samples); }
  double share_of(Activity activity) const { return share_of(activities[static_cast<size_t>(activity)]); }
  double share_of(InstructionSet set) const {
    return static_cast<double>(instructions[static_cast<size_t>(set)]) /
           static_cast<double>(std::max<int64_t>(with_instructions(), 1));
  }
  InstructionSet main_instructions() const {
    return static_cast<InstructionSet>(std::ranges::max_element(instructions) - instructions.begin());
  }
  std::vector<std::pair<FunctionName, int64_t>> ranked_functions() const {
    std::vector<std::pair<FunctionName, int64_t>> ranked(functions.begin(), functions.end());
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& one) { return one.second; });
    return ranked;
  }

  const std::string& main_function() const {
    const auto& counts = working_functions.empty() ? functions : working_functions;
    return std::ranges::max_element(counts, {}, [](const auto& one) { return one.second; })->first.label();
  }

  void add(const RowCode& more) {
    samples += more.samples;
    std::ranges::transform(activities, more.activities, activities.begin(), std::plus());
    std::ranges::transform(instructions, more.instructions, instructions.begin(), std::plus());
    for (const auto& [name, count] : more.functions) functions[name] += count;
    for (const auto& [name, count] : more.working_functions) working_functions[name] += count;
  }
};

// The threads that were sampled in a row's calls, and the time in which they worked rather than spun.
struct SampledThreads {
  size_t threads = 0;
  double caller_ns = 0;
  double helpers_ns = 0;
};

// Sampled time in no operator, in one line of Python or one native function.
struct OutsideCode {
  CodeLocation location;  // without its instructions and its activity
  bool is_python = false;
  int64_t time_ns = 0;  // The next three are parts of it.
  int64_t inside_runs_ns = 0;
  int64_t waiting_ns = 0;  // asleep inside a run, for something other than the interpreter's lock
  int64_t lock_wait_ns = 0;
};

struct SamplingSums {
  int64_t samples = 0;  // of native code, in the counted time
  int64_t period_ns = 0;
  bool sees_kernel = false;
  InstructionSet widest = InstructionSet::unknown;
  int64_t ambiguous_samples = 0;     // of pools' threads, while several operators ran at once
  std::vector<OutsideCode> outside;  // the most time first
  int64_t profiler_ns = 0;           // The time of opscope's own code between operators, which is not in `outside`.
  // The time that Python threads which make runs slept between them, by line. It is not in `outside` either.
  std::vector<OutsideCode> asleep;
  // Of the native samples between the operators of runs, the share in Python's interpreter and bindings.
  std::optional<double> interpreter_share;
};

}  // namespace opscope
