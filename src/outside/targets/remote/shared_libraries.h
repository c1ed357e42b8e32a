// Finds the shared libraries that a program or a library needs, by reading ELF files of any architecture.
#pragma once

#include <string>
#include <vector>

#include "outside/targets/remote/bundle.h"

namespace opscope {

struct ElfFile {
  std::string architecture;  // as `uname -m` names it, or "another processor"
  std::string name;          // the name that the loader asks for: its soname, or else its file's name
  std::vector<std::string> needed;
  std::vector<Path> run_paths;
};

Result<ElfFile> read_elf(const Path& path);

// The file that the loader would find for `user` under this name. It is empty if there is none.
Path find_shared_library(const std::string& name, const ElfFile& user);

// All that these files need, directly or not, under the names that they ask for. A library that is not on this machine
// is left out.
Bundle libraries_needed_by(const Bundle& files);

}  // namespace opscope
