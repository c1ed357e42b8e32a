// oneDNN, a kernel library that `record` sees alone or inside another runtime.

#include "outside/runtimes/onednn/parts.h"

namespace opscope::onednn {

Runtime descriptor() {
  return {.name = "onednn",
          .title = "oneDNN",
          .probe = ProbeSupport{.uses_itt = true},
          .dialects = own_dialects(),
          .advice = advice()};
}

}  // namespace opscope::onednn
