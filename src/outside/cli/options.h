// The options that several commands share.
#pragma once

#include <optional>
#include <vector>

#include "outside/cli/command.h"
#include "outside/cli/console.h"
#include "outside/cli/json_file.h"
#include "outside/cli/option_values.h"
#include "outside/cli/page_file.h"
#include "outside/measure/devices.h"
#include "outside/measure/model_options.h"
#include "outside/report/html/page.h"

namespace opscope {

Option format_option(Format& format);
Option runtime_library_option(std::string& library);
Option target_option(std::string& target);
Option cores_option(std::string& cores);
void add_gpu_options(std::vector<Option>& options, GpuOptions& gpu);

Result<> take_process(const std::string& value, std::optional<int>& process);

Option model_argument(ModelOptions& model);

// The options that say how to run a model. A command may bring its own `threads` option, and one more choice for
// --runtime.
std::vector<Option> model_options(ModelOptions& model, const std::optional<Option>& threads = std::nullopt,
                                  std::string_view extra_runtime = {});

// -o writes a trace, but a user who names an .html file probably wants a page.
void warn_if_named_as_page(const Path& trace);

inline const Error time_and_runs = {ErrorId::usage, "--time and --runs exclude each other", "give one of them"};

}  // namespace opscope
