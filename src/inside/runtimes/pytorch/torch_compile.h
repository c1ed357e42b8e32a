// Records the calls of the graphs that torch.compile builds, and its compiling. python/opscope_compile.py finds them.
#pragma once

#include <cstdint>
#include <string_view>

namespace opscope::pytorch {

// Starts the script once PyTorch's compiler has been imported. The script also finds the graphs that were compiled
// before. Call this once, with the GIL.
void watch_torch_compile();

// Whether this event is the code that torch.compile made of a function, and all of that code's calls are recorded.
bool is_recorded_region(std::string_view name);

}  // namespace opscope::pytorch
