// The records that describe a program's memory. The rules of records.h apply.
#pragma once

#include "common/tracefile/code_records.h"

namespace opscope {

// Stands in for the file of an origin. Python maps a pool whenever any line needs an object and no pool has room, so
// that line says little about who keeps the memory.
inline constexpr std::string_view pools_of_python = "(Python's small objects)";

// The code that asked for memory: a line of Python, or a place in a library. A later record with its id replaces it.
struct AllocationOrigin {
  static constexpr uint32_t record_type = 21;
  uint32_t id = 0;
  // In Python, the innermost frame of the program's own code, or the innermost of all if it has none. A native
  // function's name is filled in after the program has ended.
  CodeLocation location;
  bool is_python = false;
  std::string library_function;  // In Python, the innermost function, if that is in a library.
  uint64_t address = 0;          // In native code, the address in the file's own headers, and the file's inode.
  uint64_t inode = 0;

  void fields(auto& field) {
    field(1, id), field(2, location), field(3, is_python), field(4, library_function), field(5, address);
    field(6, inode);
  }
};

struct MemoryLevel {
  int64_t time_ns = 0;
  int64_t bytes = 0;

  void fields(auto& field) { field(1, time_ns), field(2, bytes); }
};

// The resident memory of one recorded process.
struct ResidentMemory {
  uint32_t process = 0;
  int64_t peak_bytes = 0;  // It may lie between two of the levels.
  std::vector<MemoryLevel> levels;

  void fields(auto& field) { field(1, process), field(2, peak_bytes), field(3, levels); }
};

}  // namespace opscope
