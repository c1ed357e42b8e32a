// Tracks the sessions of the C and C++ API, by replacing entries in the API's table.

#include <fcntl.h>

#include "common/base/text.h"
#include "inside/probe/patch.h"
#include "inside/probe/probe.h"
#include "inside/runtimes/onnxruntime/sessions.h"

namespace opscope::onnxruntime {
namespace {

// The last argument of each CreateSession function points to the new session.
template <class... Rest>
OrtSession* created_session(Rest... rest) {
  return *static_cast<OrtSession**>(std::get<sizeof...(Rest) - 1>(std::tuple(rest...)));
}

template <class... Rest>
OrtStatus* create_from_file(OrtStatus* (*real)(void*, const char*, Rest...), void* environment, const char* path,
                            Rest... rest) {
  const Scoped quiet(loading, true);
  OrtStatus* status = real(environment, path, rest...);
  if (status == nullptr) note_model_file(created_session(rest...), path);
  return status;
}

template <class... Rest>
OrtStatus* create_from_bytes(OrtStatus* (*real)(void*, const char*, size_t, Rest...), void* environment,
                             const char* bytes, size_t size, Rest... rest) {
  const Scoped quiet(loading, true);
  OrtStatus* status = real(environment, bytes, size, rest...);
  if (status == nullptr) note_model_bytes(created_session(rest...), {bytes, size});
  return status;
}

// The API cannot tell which file a session was loaded from, but one of the session's first members is that path. Its
// memory is read as a file, so a word that is no pointer does no harm.
void note_unseen_c_session(const OrtSession* session) {
  if (!attachment.is_from_outside) return;
  const auto lock = lock_probes();  // Several threads may begin to run the session at once.
  if (!was_loaded_unseen(session)) return;
  const Descriptor memory(open("/proc/self/mem", O_RDONLY | O_CLOEXEC));
  std::array<uint64_t, 128> members{};
  read_at(memory.get(), reinterpret_cast<uintptr_t>(session), members);
  for (const uint64_t member : members) {
    std::array<char, 4096> text{};
    read_at(memory.get(), member, std::span<char>(text).first(text.size() - 1));
    if (lowercase(text.data()).ends_with(".onnx")) return note_model_file(session, text.data());
  }
}

template <class... Rest>
OrtStatus* run(OrtStatus* (*real)(OrtSession*, Rest...), OrtSession* session, Rest... rest) {
  note_unseen_c_session(session);
  const SessionRun running(session);
  OrtStatus* status = real(session, rest...);
  if (status != nullptr) running.fail();
  return status;
}

template <class... Rest>
OrtStatus* start(OrtStatus* (*real)(OrtSession*, Rest...), OrtSession* session, Rest... rest) {
  note_unseen_c_session(session);
  note_start(session);
  return real(session, rest...);
}

void release(void (*real)(OrtSession*), OrtSession* session) {
  forget_session(session);
  real(session);
}

}  // namespace

Result<> watch_c_sessions(const Library& library, const Api& api) {
  using P = void*;  // Stands for any argument that is a pointer or a size.
  TRY(replace<create_from_file<P, P>>(library, api.slot(Entry::CreateSession)));
  TRY(replace<create_from_file<P, P, P>>(library, api.slot(Entry::CreateSessionWithPrepackedWeightsContainer)));
  TRY(replace<create_from_bytes<P, P>>(library, api.slot(Entry::CreateSessionFromArray)));
  TRY(replace<create_from_bytes<P, P, P>>(library,
                                          api.slot(Entry::CreateSessionFromArrayWithPrepackedWeightsContainer)));
  TRY(replace<release>(library, api.slot(Entry::ReleaseSession)));
  TRY(replace<run<P, P, P, P, P, P, P>>(library, api.slot(Entry::Run)));
  TRY(replace<run<P, P>>(library, api.slot(Entry::RunWithBinding)));
  return replace<start<P, P, P, P, P, P, P, P, P>>(library, api.slot(Entry::RunAsync));
}

}  // namespace opscope::onnxruntime
