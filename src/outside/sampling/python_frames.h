// Reads the innermost Python frame of each thread of a CPython process, from its memory and without stopping it.
#pragma once

#include <map>
#include <optional>

#include "common/base/cpython.h"
#include "common/tracefile/code_records.h"
#include "outside/attach/process_memory.h"

namespace opscope::sampling {

class PythonFrames {
 public:
  struct Thread {
    pid_t id;  // in the process's own namespace
    uint64_t state;
  };

  // The result is empty if the process has no interpreter, or none yet.
  static Result<std::optional<PythonFrames>> open(pid_t process);

  std::vector<Thread> threads() const;
  // It is empty if the thread runs no Python, or if its frame changed while it was read.
  std::optional<CodeLocation> innermost_frame(const Thread& thread);

  bool is_part_of_the_interpreter_lock(uint64_t address) const { return address - runtime_.address < runtime_.size; }

 private:
  struct Code {
    std::array<uint64_t, 3> identity;  // The addresses of its name, its file and its table of lines.
    CodeLocation first_line;
    std::string line_table;
  };

  explicit PythonFrames(ProcessMemory memory) : memory_(std::move(memory)) {}
  uint64_t pointer_at(uint64_t address) const { return memory_.read<uint64_t>(address); }
  std::optional<std::string> text_at(uint64_t address) const;
  const Code* code_at(uint64_t address);

  ProcessMemory memory_;
  const cpython::Layout* layout_ = nullptr;
  LoadedSymbol runtime_;  // _PyRuntime
  uint64_t code_type_ = 0;
  uint64_t text_type_ = 0;
  uint64_t first_interpreter_ = 0;  // an offset in the runtime
  uint64_t first_thread_ = 0;       // an offset in an interpreter
  uint64_t id_in_pthread_ = 0;      // an offset in the C library's description of a thread
  std::map<uint64_t, Code> codes_;  // by address
};

}  // namespace opscope::sampling
