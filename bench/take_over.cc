// Preloaded into a benchmark program, ours or XNNPACK's. When the program has set its model up and
// first invokes it, this keeps the thread and hands that very runtime to the paired sampler.

#include <dlfcn.h>

#include "plain_loop.h"

extern "C" [[gnu::visibility("default")]] int xnn_invoke_runtime(void* runtime) {
  const auto invoke = reinterpret_cast<int (*)(void*)>(dlsym(RTLD_NEXT, "xnn_invoke_runtime"));
  opscope::serve_plainly([&](const opscope::LoadRequest&) -> opscope::Work {
    return [&] {
      if (invoke(runtime) != 0) std::abort();
    };
  });
}
