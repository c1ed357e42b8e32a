#include "outside/runtimes/observing.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

namespace opscope {

std::string python_list(std::span<const std::string> names) {
  std::vector<std::string> quoted;
  for (const std::string& name : names) {
    // A JSON string is a Python string too.
    std::string text = nlohmann::json(name).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    if (std::ranges::count(quoted, text) == 0) quoted.push_back(std::move(text));
  }
  return fmt::format("[{}]", fmt::join(quoted, ", "));
}

}  // namespace opscope
