// Runs the scripts of the folder python/ in the profiled program. The library holds their text, because a recorded
// process may be unable to open opscope's files.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "inside/probe/python.h"

namespace opscope::pytorch {

// The running interpreter's functions. They are null until the probe has attached to PyTorch's Python library.
inline constinit python::Api interpreter{};

// Makes the script into a module, which finds the addresses in its variable ADDRESSES. It needs the GIL, and returns
// false if the script failed. Each script runs only once, and later calls give the first one's result.
bool run_script(std::string_view name, const std::vector<uintptr_t>& addresses = {});

std::vector<uintptr_t> addresses_of(auto*... functions) { return {reinterpret_cast<uintptr_t>(functions)...}; }

}  // namespace opscope::pytorch
