// Says what the code at a sampled address is: its function, its instruction set and what it is busy with.
#pragma once

#include <map>
#include <set>

#include "outside/sampling/code_file.h"

namespace opscope::sampling {

// How much code before and after a sampled address is looked at.
inline constexpr uint64_t bytes_around_sample = 512;

// For code that has no file. `is_in_kernel` means that the thread had entered the kernel from that address.
CodeLocation describe_code(const MachineCode& code, uint64_t address, const std::string& path, bool is_in_kernel);

class LibraryDescriber {
 public:
  LibraryDescriber(const Descriptor& file, std::string path);

  CodeLocation describe(uint64_t offset, bool is_in_kernel);

 private:
  std::vector<Instruction> instructions_of(const CodeFile::Function& function) const;
  bool is_short_and_pauses(uint64_t function_start);
  bool spins(const CodeFile::Function& function, uint64_t address);
  void add_allocator_function(const CodeFile::Function& function, int depth);

  CodeFile file_;
  std::string path_;
  bool is_c_library_;
  std::set<uint64_t> allocator_functions_;            // their starts
  std::map<uint64_t, std::vector<uint64_t>> pauses_;  // by the start of a function, the places where it pauses
  std::map<uint64_t, bool> pausing_callees_;
};

}  // namespace opscope::sampling
