// Tracks which model each session has loaded, and which session each thread is running.
#pragma once

#include <cstdint>
#include <string_view>

#include "inside/probe/library.h"
#include "inside/probe/runs.h"
#include "inside/probe/scoped.h"
#include "inside/runtimes/onnxruntime/api.h"

namespace opscope::onnxruntime {

// True while this thread loads a model. The runtime then calls kernels to fold constants, and those calls are not
// recorded.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool loading = false;

// `session` is any address that identifies the session: an OrtSession, or a Python object.
void note_model_file(const void* session, const char* path);
void note_model_bytes(const void* session, std::string_view bytes);
void forget_session(const void* session);

// Whether the session's model should be looked for now, because it was loaded while nothing was recorded.
bool was_loaded_unseen(const void* session);

// The model site of the session that this thread is running, or 0 if that is not known.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local uint32_t this_threads_model = 0;

// Returns the model site of the session that this thread is running. On one of the runtime's own threads, it returns
// that of the session that was started last.
uint32_t running_model();

// Notes that the session has started, and returns its model site. An asynchronous run calls only this: it ends on
// another thread, so it cannot be marked as a run.
uint32_t note_start(const void* session);

// Marks one synchronous run of a session, from construction to destruction.
class SessionRun {
 public:
  explicit SessionRun(const void* session);

  // Call this if the runtime returned an error.
  void fail() const { invocation_.fail(); }

 private:
  Scoped<uint32_t> model_;
  Invocation invocation_;
};

// Programs reach the runtime in two ways: through the C API's table, or through the Python module's methods.
Result<> watch_c_sessions(const Library& library, const Api& api);
Result<> watch_python_sessions(const Library& library);

}  // namespace opscope::onnxruntime
