// The callback through which a long job reports its progress.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

namespace opscope {

// `done` goes from 0 to 1 during a stage. It is empty for a stage whose length is not known. An empty
// stage clears the progress that is shown.
using Progress = std::function<void(std::string_view stage, std::optional<double> done)>;

}  // namespace opscope
