// The record that --sample adds to a trace. The rules of records.h apply.
#pragma once

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace opscope {

// The widest kind of instruction in a stretch of code. Within one architecture, later ones are wider.
enum class InstructionSet : uint8_t { unknown, scalar, sse, avx2, avx512, amx, neon, sve, sme };

inline constexpr auto instruction_set_names =
    std::to_array<std::string_view>({"unknown", "scalar", "sse", "avx2", "avx512", "amx", "neon", "sve", "sme"});
constexpr auto stored_names(InstructionSet) { return instruction_set_names; }
constexpr std::string_view name_of(InstructionSet set) { return instruction_set_names[static_cast<size_t>(set)]; }

// What a thread was doing. Only a sample of Python can be one of the last two.
enum class Activity : uint8_t {
  computing,
  copying,
  allocating,
  page_faults,  // in the kernel, without having called it
  system_calls,
  spinning,
  profiler,  // in opscope's own code
  waiting,
  waiting_for_lock,  // Python's interpreter lock
};

inline constexpr auto activity_names =
    std::to_array<std::string_view>({"computing", "copying", "allocating", "page_faults", "system_calls", "spinning",
                                     "profiler", "waiting", "waiting_for_lock"});
constexpr auto stored_names(Activity) { return activity_names; }

struct CodeLocation {
  std::string function;  // empty if its library has no name for it
  std::string file;      // A library, a Python source, or a name in brackets such as "[jit]" and "[kernel]".
  int line = 0;          // only in Python, and 0 if it is unknown
  InstructionSet instructions = InstructionSet::unknown;
  Activity activity = Activity::computing;

  std::string_view file_name() const { return std::string_view(file).substr(file.rfind('/') + 1); }
  std::string_view label() const { return function.empty() ? file_name() : function; }
  // Such as "dedupe (server.py:12)", or a native function with its library.
  std::string description() const {
    if (function.empty()) return std::string(file_name());
    return fmt::format("{} ({}{})", function, file_name(), line > 0 ? fmt::format(":{}", line) : "");
  }

  auto operator<=>(const CodeLocation&) const = default;
  void fields(auto& field) {
    field(1, function), field(2, file), field(3, line), field(4, instructions), field(5, activity);
  }
};

struct CodeSample {
  int64_t time_ns = 0;
  uint32_t location = 0;   // an index into CodeSamples::locations
  uint32_t weight_ns = 0;  // the time that it stands for

  void fields(auto& field) { field(1, time_ns), field(2, location), field(3, weight_ns); }
};

struct SampledThread {
  uint32_t process = 0;  // Both ids are those that the thread's spans have.
  uint32_t thread = 0;
  std::vector<CodeSample> native;  // taken at equal steps of the thread's CPU time
  std::vector<CodeSample> python;  // its innermost Python frame, whether it was running or not

  void fields(auto& field) { field(1, process), field(2, thread), field(3, native), field(4, python); }
};

struct CodeSamples {
  static constexpr uint32_t record_type = 20;
  int64_t began_ns = 0;
  int64_t ended_ns = 0;
  int64_t period_ns = 0;                            // of the native samples, or 0 if there can be none
  bool sees_kernel = false;                         // If not, the time in page faults and system calls has no samples.
  InstructionSet widest = InstructionSet::unknown;  // the widest vectors that the processor has
  std::vector<CodeLocation> locations;
  std::vector<SampledThread> threads;

  void fields(auto& field) {
    field(1, began_ns), field(2, ended_ns), field(3, period_ns), field(4, sees_kernel), field(5, widest);
    field(6, locations), field(7, threads);
  }
};

}  // namespace opscope
