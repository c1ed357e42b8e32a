// The kit is opscope as a target runs it: the command and its workers, with every library that they need, down to the
// C library and its loader.
#pragma once

#include <array>
#include <string>

#include "outside/targets/remote/bundle.h"

namespace opscope {

// The parts of the C library that every kit has, beside the loader.
inline constexpr auto c_libraries = std::to_array<std::string_view>(
    {"libc.so.6", "libm.so.6", "libdl.so.2", "librt.so.1", "libpthread.so.0", "libutil.so.1"});

inline bool is_loader(std::string_view name) { return name.starts_with("ld-linux"); }

struct Kit {
  Bundle files;
  std::string loader;  // its name in `files`
};

bool is_our_architecture(const std::string& architecture);

// The folder into which the wheels for another architecture are unpacked.
Path wheel_folder(const std::string& architecture);

// For our own architecture, the kit is this installation. For another, it comes from opscope's wheel.
Result<Kit> kit_for(const std::string& architecture);

// How to get opscope's wheel for another architecture into its folder.
std::string how_to_get_kit(const std::string& architecture);

// The command that unpacks a wheel from PyPI into `wheel_folder`.
std::string command_to_fetch(std::string_view wheel, const std::string& architecture);

}  // namespace opscope
