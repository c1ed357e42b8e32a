// Gives the same bytes to every reader of files, and takes what they accept through to a report.
#pragma once

#include <cstddef>
#include <string_view>

namespace opscope {

// Returns how many readers accepted them.
size_t read_every_way(std::string_view bytes);

}  // namespace opscope
