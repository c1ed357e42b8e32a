// The functions and the machine code of one library or program, which may be stripped.
#pragma once

#include <gelf.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/files.h"
#include "outside/sampling/instructions.h"

namespace opscope::sampling {

// Its addresses are those in the file's own headers, and not those at which a process has loaded it.
class CodeFile {
 public:
  struct Function {
    uint64_t start = 0;
    uint64_t end = 0;
    std::string_view name;  // as the linker knows it; empty in a stripped library

    std::string readable_name() const;
  };

  // A file that is no ELF file has no functions and no code.
  explicit CodeFile(const Descriptor& file);

  std::optional<uint64_t> address_of_offset(uint64_t offset) const;
  std::optional<Function> function_at(uint64_t address) const;
  std::optional<Function> function_named(std::string_view name) const;
  // The result is shorter where the segment that holds `inside` ends.
  MachineCode code_between(uint64_t start, uint64_t end, uint64_t inside) const;

 private:
  void read_symbols(Elf_Scn* section, const GElf_Shdr& header);
  void read_unwinding_table(const GElf_Phdr& segment);

  int file_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
  std::vector<GElf_Phdr> segments_;  // those with code
  std::vector<Function> symbols_;    // sorted by address
  std::vector<uint64_t> starts_;     // of all functions, named or not; sorted
};

}  // namespace opscope::sampling
