// Finds opscope's own libraries, workers and scripts, and says how its programs are started.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/files.h"

namespace opscope {

Path command_path();
Path installation_root();  // The folder that holds bin/ and lib/.

// The path of a file in the lib/ folder next to the command's bin/ folder. It fails if the file is missing.
Result<Path> installed_file(std::string_view name);

// The path of the program worker-NAME. `name` is a runtime's name, "bench" or "devices".
Result<Path> worker_program(std::string_view name);

// On a target of --on, the installation is a kit, which has a C library of its own in this folder. The command is then
// started by naming that library's loader, with `kit_library_path` as its --library-path.
inline constexpr std::string_view kit_system_folder = "lib/system";
std::string kit_library_path(const Path& root);

// A file that has no name, so it leaves nothing behind, and that other processes can open through /proc. It is closed
// by exec. It is in memory, except in a kit, where it is in TMPDIR: Android's shell may not open a file in memory.
Descriptor unnamed_file();

// The words that start one of our programs. In a kit they name its loader. `library` is the runtime that the program
// will open, if any.
std::vector<std::string> words_to_start(const Path& program, const Path& library = {});

// The same for a program that opens libraries of this system, such as drivers. Those may need the system's C library,
// so a kit's is used only if it is the newer one.
std::vector<std::string> words_to_start_on_system(const Path& program);

}  // namespace opscope
