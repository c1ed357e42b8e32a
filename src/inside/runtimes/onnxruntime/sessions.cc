#include "inside/runtimes/onnxruntime/sessions.h"

#include <unordered_map>

#include "common/models/onnx_skeleton.h"
#include "inside/runtimes/onnxruntime/probe.h"

namespace opscope::onnxruntime {
namespace {

constinit std::atomic<uint32_t> last_started = 0;

// Maps each session to its model site. It is never freed, because sessions are destroyed while the program exits.
std::unordered_map<const void*, uint32_t>& models() {
  static auto* by_session = new std::unordered_map<const void*, uint32_t>;
  return *by_session;
}

// The model's graph is copied into the trace at once, because its file is often temporary.
void note_model(const void* session, std::string_view name, std::string_view bytes) {
  if (!recorder::is_open()) return forget_session(session);
  const uint32_t model = define_model(name, probe.runtime);
  recorder::write(ModelFile{model, onnx_skeleton(bytes)});
  const auto lock = lock_probes();
  models()[session] = model;
}

}  // namespace

void note_model_file(const void* session, const char* path) {
  const auto file = MappedFile::open(path);
  note_model(session, Path(path).filename().native(), file ? file->bytes() : "");
}

void note_model_bytes(const void* session, std::string_view bytes) { note_model(session, "model in memory", bytes); }

void forget_session(const void* session) {
  const auto lock = lock_probes();
  models().erase(session);
}

bool was_loaded_unseen(const void* session) {
  if (!attachment.is_from_outside || !recorder::is_open()) return false;
  const auto lock = lock_probes();
  return !models().contains(session);
}

uint32_t running_model() { return this_threads_model != 0 ? this_threads_model : last_started.load(); }

uint32_t note_start(const void* session) {
  const auto lock = lock_probes();
  if (!recorder::is_open() && !models().contains(session)) return 0;
  uint32_t& model = models()[session];
  if (model == 0) model = define_model("session", probe.runtime);
  return last_started = model;
}

SessionRun::SessionRun(const void* session)
    : model_(this_threads_model, note_start(session)), invocation_(this_threads_model) {}

}  // namespace opscope::onnxruntime
