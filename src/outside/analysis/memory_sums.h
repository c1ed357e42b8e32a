// What --memory found, summed for a row and for a whole trace. analysis/memory/ fills these.
#pragma once

#include <string>
#include <vector>

#include "common/tracefile/memory_records.h"
#include "outside/analysis/member_lists.h"

namespace opscope {

// What a row's calls allocated, on all the threads that worked for them, whether or not it was freed again.
struct AllocationSums {
  int64_t allocations = 0;  // This and the next two leave out nested calls of the same level.
  int64_t bytes = 0;
  int64_t runtime_bytes = 0;  // the part that came from the runtime's own allocator
  int64_t total_bytes = 0;    // with nested calls
  // With nested calls too, but only of the calls that are not nested themselves. So these two add up over rows.
  int64_t outer_allocations = 0;
  int64_t outer_bytes = 0;

  static void for_each_member(auto visit) {
    visit(1, &AllocationSums::allocations, merge_rules::sum);
    visit(2, &AllocationSums::bytes, merge_rules::sum);
    visit(3, &AllocationSums::runtime_bytes, merge_rules::sum);
    visit(4, &AllocationSums::total_bytes, merge_rules::sum);
    visit(5, &AllocationSums::outer_allocations, merge_rules::sum);
    visit(6, &AllocationSums::outer_bytes, merge_rules::sum);
  }
  void fields(auto& field) { visit_fields(*this, field); }
};

enum class HolderKind : uint8_t { function, range, operator_call, arena, unknown };

// An amount of memory, and the operator, range or function that allocated it.
struct Holder {
  HolderKind kind = HolderKind::unknown;
  std::string name;
  std::optional<AllocationOrigin> origin;  // the code that allocated the largest part
  int64_t bytes = 0;
  int64_t mapped_bytes = 0;  // the part from mmap, which is often reserved for later and never touched
};

// What a process did during one run, or until it began another.
struct RunMemory {
  int64_t large_bytes = 0;       // allocated in blocks that the C allocator may give back to the system when freed
  int64_t arena_peak_bytes = 0;  // the most that was taken from arenas at once
  int64_t arena_bytes = 0;       // the part of them that has ever been in use, at its end
};

// Memory that rose steadily from run to run, summed over the processes in which any did.
struct HeapGrowth {
  int64_t processes = 0;
  int64_t runs = 0;
  std::vector<Holder> holders;  // with the bytes that each gained
};

// Each list has the most bytes first.
struct HeapUse {
  std::string device;
  bool has_only_tensors = false;
  int64_t processes = 0;
  // These four describe the process with the highest peak.
  bool peaks_before_runs = false;
  int64_t peak_bytes = 0;
  std::vector<Holder> held_at_peak;
  std::vector<MemoryLevel> levels;

  std::vector<Holder> retained;
  int64_t retained_bytes = 0;
  int64_t allocations = 0;  // This and the next two are those of the counted time.
  int64_t allocated_bytes = 0;
  std::vector<Holder> large_blocks;
  std::vector<RunMemory> runs;  // for each of Trace::runs
  HeapGrowth growth;
};

inline int64_t total_bytes(const std::vector<Holder>& holders) {
  int64_t sum = 0;
  for (const Holder& holder : holders) sum = add(sum, holder.bytes);
  return sum;
}

}  // namespace opscope
