// Reads sysfs, in which each file holds one value. Whatever is missing or unreadable gives an empty result.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/files.h"

namespace opscope::sysfs {

// The file's first line, without trailing spaces. A zero byte ends it too, as in the device tree.
std::string read_line(const Path& file);

std::optional<int64_t> read_integer(const Path& file);

// The entries of `folder` whose names begin with `prefix`, sorted by name.
std::vector<Path> entries(const Path& folder, std::string_view prefix = "");

}  // namespace opscope::sysfs
