// Which session a thread is running, and which model each session loaded.
#pragma once

#include <cstdint>
#include <string_view>

#include "inside/probe/library.h"
#include "inside/probe/runs.h"
#include "inside/probe/scoped.h"
#include "inside/runtimes/onnxruntime/api.h"

namespace opscope::onnxruntime {

// The runtime calls kernels while it loads a model, to fold constants.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool loading = false;

// `session` is any address that stands for it.
void note_model_file(const void* session, const char* path);
void note_model_bytes(const void* session, std::string_view bytes);
void forget_session(const void* session);

// The site of the session that this thread is running. On a thread of the runtime's own, it is the
// one that was started last.
uint32_t running_model();

// For a run that will end on another thread, which therefore is not marked.
uint32_t note_start(const void* session);

class SessionRun {
 public:
  explicit SessionRun(const void* session);

 private:
  Scoped<uint32_t> model_;
  Invocation invocation_;
};

// The two ways in: entries of the C API's table, and methods of the Python module's class.
Result<> watch_c_sessions(const Library& library, const Api& api);
Result<> watch_python_sessions(const Library& library);

}  // namespace opscope::onnxruntime
