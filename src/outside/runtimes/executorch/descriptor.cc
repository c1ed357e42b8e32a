// The descriptor of ExecuTorch, which runs .pte programs in a Python worker.

#include "outside/runtimes/executorch/parts.h"

namespace opscope::executorch {
namespace {

constexpr ModelFormat program_format = {
    .plural = ".pte files", .spelling = ".pte", .claims = [](const std::string&, std::string_view bytes) {
      return bytes.size() >= 8 && bytes.substr(4, 4) == "ET12";
    }};

}  // namespace

Runtime descriptor() {
  return {.name = "executorch",
          .title = "ExecuTorch",
          .running = Running{.formats = {&program_format},
                             .worker = WorkerKind::python,
                             .library = {.file = "libexecutorch.so",
                                         .python_package = "executorch",
                                         .install = "pip install executorch"},
                             .free_text_settings = {"data", "method"},
                             .file_settings = {"data"}},
          .probe = ProbeSupport{.sees = "instructions, XNNPACK inside, MACs; record: its wheel"},
          .dialects = own_dialects(),
          .tuning = tuning(),
          .advice = advice()};
}

}  // namespace opscope::executorch
