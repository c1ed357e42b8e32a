#include "common/base/sysfs.h"

#include <algorithm>

#include "common/base/units.h"

namespace opscope::sysfs {

std::string read_line(const Path& file) {
  std::string text = read_text(file);
  text.resize(std::min(text.find_first_of(std::string_view("\n\0", 2)), text.size()));
  text.resize(text.find_last_not_of(' ') + 1);
  return text;
}

std::optional<int64_t> read_integer(const Path& file) { return parse_number<int64_t>(read_line(file)); }

std::vector<Path> entries(const Path& folder, std::string_view prefix) {
  std::vector<Path> found;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (entry->path().filename().native().starts_with(prefix)) found.push_back(entry->path());
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace opscope::sysfs
