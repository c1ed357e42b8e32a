// Lists of cores, as the kernel and taskset write them: "0,2,4-5". In memory, a list is in ascending order.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opscope {

// Empty if `text` is not a list of at least one core.
std::optional<std::vector<int>> parse_core_list(std::string_view text);

std::string format_core_list(const std::vector<int>& cores);  // "0,2,4-5"
std::string describe_cores(const std::vector<int>& cores);    // "core 3" or "cores 0-3"

std::vector<int> cores_in_both(const std::vector<int>& a, const std::vector<int>& b);
std::vector<int> cores_in_either(const std::vector<int>& a, const std::vector<int>& b);

// The cores that the calling thread may run on.
std::vector<int> allowed_cores();

// Lets the calling thread, and whatever it starts from now on, run only on these cores.
void confine_to(const std::vector<int>& cores);

}  // namespace opscope
