#include "outside/sampling/describe_code.h"

#include "common/base/attaching.h"
#include "common/base/text.h"

namespace opscope::sampling {
namespace {

constexpr uint64_t longest_function_bytes = 64 << 10;
constexpr uint64_t longest_pausing_callee_bytes = 512;
constexpr auto allocator_entries =
    std::to_array<std::string_view>({"malloc", "calloc", "realloc", "free", "posix_memalign", "aligned_alloc"});

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

Activity activity_by_name(const CodeLocation& location) {
  if (location.file_name().starts_with("libopscope") || contains(location.file, OPSCOPE_AGENT_FILE_PREFIX))
    return Activity::profiler;
  if (starts_with_any(location.file_name(), {"libjemalloc", "libtcmalloc", "libmimalloc", "libtbbmalloc"}) ||
      starts_with_any(location.function, {"operator new", "operator delete", "_int_malloc", "_int_free"}))
    return Activity::allocating;
  if (starts_with_any(location.function, {"memcpy", "memmove", "memset", "__memcpy", "__memmove", "__memset"}))
    return Activity::copying;
  return Activity::computing;
}

bool has_pause(const std::vector<Instruction>& instructions) {
  return std::ranges::count(instructions, Instruction::Role::pause, &Instruction::role) != 0;
}

}  // namespace

CodeLocation describe_code(const MachineCode& code, uint64_t address, const std::string& path, bool is_in_kernel) {
  CodeLocation location{.file = path};
  location.activity = activity_by_name(location);
  if (is_in_kernel && location.activity != Activity::profiler) {
    if (code.bytes.empty()) return {.file = "[kernel]"};
    const bool has_called = code.follows_system_call(address);
    return {.file = "[kernel]", .activity = has_called ? Activity::system_calls : Activity::page_faults};
  }
  if (!is_in_kernel) location.instructions = widest_of(code.running_from(address));
  return location;
}

LibraryDescriber::LibraryDescriber(const Descriptor& file, std::string path)
    : file_(file),
      path_(std::move(path)),
      is_c_library_(starts_with_any(Path(path_).filename().native(), {"libc.so", "libc-2."})) {
  if (!is_c_library_) return;
  for (const std::string_view name : allocator_entries) {
    if (const auto entry = file_.function_named(name)) add_allocator_function(*entry, 2);
  }
}

std::vector<Instruction> LibraryDescriber::instructions_of(const CodeFile::Function& function) const {
  const uint64_t end = std::min(function.end, function.start + longest_function_bytes);
  return file_.code_between(function.start, end, function.start).all();
}

// Most of the allocator's time is in functions that have no name in a stripped C library, and that its entries call.
void LibraryDescriber::add_allocator_function(const CodeFile::Function& function, int depth) {
  if (!allocator_functions_.insert(function.start).second || depth == 0) return;
  for (const Instruction& instruction : instructions_of(function)) {
    const auto callee = instruction.target != 0 ? file_.function_at(instruction.target) : std::nullopt;
    if (callee && callee->start == instruction.target && callee->name.empty())
      add_allocator_function(*callee, depth - 1);
  }
}

bool LibraryDescriber::is_short_and_pauses(uint64_t function_start) {
  const auto [known, is_new] = pausing_callees_.try_emplace(function_start);
  if (const auto callee = is_new ? file_.function_at(function_start) : std::nullopt)
    known->second = callee->end - callee->start <= longest_pausing_callee_bytes && has_pause(instructions_of(*callee));
  return known->second;
}

// A spinning loop tells the processor so with an instruction, which may be in a small function of its own.
bool LibraryDescriber::spins(const CodeFile::Function& function, uint64_t address) {
  const auto [pauses, is_new] = pauses_.try_emplace(function.start);
  for (const Instruction& one : is_new ? instructions_of(function) : std::vector<Instruction>()) {
    if (one.role == Instruction::Role::pause ||
        (one.flow == Instruction::Flow::call && is_short_and_pauses(one.target)))
      pauses->second.push_back(one.address);
  }
  return std::ranges::any_of(pauses->second, [&](uint64_t pause) {
    return std::max(pause, address) - std::min(pause, address) <= bytes_around_sample;
  });
}

CodeLocation LibraryDescriber::describe(uint64_t offset, bool is_in_kernel) {
  const std::optional<uint64_t> address = file_.address_of_offset(offset);
  if (!address) return describe_code({}, 0, path_, is_in_kernel);
  const MachineCode code =
      file_.code_between(*address - std::min(*address, bytes_around_sample), *address + bytes_around_sample, *address);
  CodeLocation location = describe_code(code, *address, path_, is_in_kernel);
  const auto function = file_.function_at(*address);
  if (is_in_kernel || !function) return location;

  location.function = function->readable_name();
  location.activity = activity_by_name(location);
  if (location.activity != Activity::computing) return location;
  if (allocator_functions_.contains(function->start)) {
    location.activity = Activity::allocating;
  } else if (is_c_library_ && function->name.empty() && only_moves(code.running_from(*address))) {
    location.activity = Activity::copying;
  } else if (location.instructions == InstructionSet::scalar && spins(*function, *address)) {
    location.activity = Activity::spinning;
  }
  return location;
}

}  // namespace opscope::sampling
