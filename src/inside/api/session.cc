// Implements the C API's sessions. Under `opscope record` they read its trace. Otherwise they share a private trace,
// which is an unlinked file that disappears when the process exits.

#include <sys/mman.h>
#include <unistd.h>

#include <mutex>
#include <set>

#include "common/base/units.h"
#include "common/tracefile/recorder.h"
#include "common/tracefile/trace_file.h"
#include "inside/agent/agent.h"
#include "inside/api/errors.h"
#include "inside/api/session_trace.h"
#include "inside/api/totals.h"

struct opscope_session {
  opscope::Path trace;  // where each stop writes a trace; may be empty
  bool stopped = false;
  pid_t process = 0;  // the process that started the session
  uint64_t start = 0;
  uint64_t dropped_before = 0;
  bool switched_off = false;  // recording was off at its start or at its stop
  std::vector<opscope::api::SiteTotal> totals;
  std::vector<opscope_operator> operators;
  std::string missed;
};

namespace opscope::api {
namespace {

// The private trace's capacity costs only address space: the file is sparse, and spans are freed once they are read.
constexpr uint64_t private_capacity = uint64_t{256} << 30;

constinit std::recursive_mutex session_mutex;
constinit opscope_session* running = nullptr;
// What the probes missed by attaching after their runtime had started. It is null unless the trace is private.
constinit std::set<std::string>* missed_before_attaching = nullptr;

Result<> attach_new_trace(uint64_t capacity) {
  const ScratchFolder folder = TRY(ScratchFolder::create());
  auto file = TRY(tracefile::TraceFile::create(folder.path(), "session", capacity));
  file.set_enabled(false);
  file.let_probes_mark_runs();
  return recorder::attach(file.path());
}

Result<> open_private_trace() {
  // Many kernels for boards and phones give a process only 512 GiB of addresses, which may have no gap that large.
  if (!attach_new_trace(private_capacity)) TRY(attach_new_trace(private_capacity / 32));
  missed_before_attaching = new std::set<std::string>;
  return {};
}

// Attaches probes to the runtimes that have been loaded since the last call, and returns their names. Sessions must
// poll like this, because a libopscope that was loaded with dlopen is not notified when other libraries load.
std::set<std::string_view> attach_late() {
  std::set<std::string_view> runtimes;
  for (const auto& [runtime, misses] : agent::attach_late()) {
    if (!misses.empty()) missed_before_attaching->insert(fmt::format("{}: {}\n", runtime, misses));
    runtimes.insert(runtime);
  }
  return runtimes;
}

tracefile::Header& header() {
  return *reinterpret_cast<tracefile::Header*>(const_cast<char*>(recorder::mapped_bytes().data()));
}

// Keeps recording on while any session runs. Forked processes share the trace, so `enabled` counts running sessions.
void count_session(int change) { std::atomic_ref(header().enabled) += change; }

// Frees the whole pages of the spans that were written since `from`. Each chunk's last span is kept, because its time
// tells later sessions to skip the chunk.
void free_read_spans(const tracefile::Contents& contents, uint64_t from) {
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  for (const tracefile::SpanChunk& chunk : contents.span_chunks) {
    if (chunk.process != static_cast<uint32_t>(getpid()) || !chunk.full || chunk.spans.empty() ||
        chunk.spans.back().start < from)
      continue;
    const uintptr_t first = tracefile::round_up(reinterpret_cast<uintptr_t>(chunk.spans.data()), page);
    const uintptr_t last = reinterpret_cast<uintptr_t>(&chunk.spans.back()) / page * page;
    if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_REMOVE);
  }
}

Result<> collect(opscope_session& session, uint64_t end) {
  const tracefile::Contents contents = TRY(tracefile::read(recorder::mapped_bytes()));
  session.totals = total_spans(contents, session.start, end);
  for (const SiteTotal& total : session.totals) {
    session.operators.push_back({total.site.name.c_str(), total.site.type.c_str(),
                                 name_of(total.site.level).begin(),  // a literal, so it ends in a null
                                 total.calls, total.last_ns, total.total_ns / total.calls, total.total_ns});
  }
  if (missed_before_attaching != nullptr) {
    for (const std::string_view runtime : attach_late())
      session.missed += fmt::format("{}: everything, because it was loaded during the session\n", runtime);
    for (const std::string& line : *missed_before_attaching) session.missed += line;
  }
  if (session.switched_off) session.missed += "whatever ran outside the time that opscope record was recording\n";
  if (const auto dropped = static_cast<int64_t>(contents.dropped - session.dropped_before); dropped > 0)
    session.missed += fmt::format("{} that did not fit in the trace\n", plural(dropped, "event"));
  Result<> kept;
  if (!session.trace.empty()) kept = write_session_trace(contents, session.start, end, session.missed, session.trace);
  if (missed_before_attaching != nullptr) free_read_spans(contents, session.start);
  return kept;
}

opscope_status check_readable(const opscope_session* session, const void* result) {
  if (session == nullptr || result == nullptr) return set_error(OPSCOPE_BAD_ARGUMENT, "an argument is null");
  return session->stopped ? OPSCOPE_OK : set_error(OPSCOPE_OUT_OF_ORDER, "a session must be stopped before it is read");
}

}  // namespace
}  // namespace opscope::api

using namespace opscope;
using namespace opscope::api;

opscope_status opscope_session_create(opscope_session** session) {
  if (session == nullptr) return set_error(OPSCOPE_BAD_ARGUMENT, "the pointer to the session is null");
  *session = new opscope_session;
  return OPSCOPE_OK;
}

opscope_status opscope_session_keep_trace(opscope_session* session, const char* path) {
  if (session == nullptr) return set_error(OPSCOPE_BAD_ARGUMENT, "the session is null");
  std::error_code error;
  Path trace = path == nullptr ? Path() : std::filesystem::absolute(path, error);
  if (error || (std::filesystem::exists(trace, error) && !std::filesystem::is_regular_file(trace, error)))
    return set_error(OPSCOPE_BAD_ARGUMENT, "the trace needs the path of a regular file");
  const std::lock_guard lock(session_mutex);
  session->trace = std::move(trace);
  return OPSCOPE_OK;
}

opscope_status opscope_session_start(opscope_session* session) {
  if (session == nullptr) return set_error(OPSCOPE_BAD_ARGUMENT, "the session is null");
  const std::lock_guard lock(session_mutex);
  if (running != nullptr) return set_error(OPSCOPE_OUT_OF_ORDER, "a session is running already");
  if (const auto opened = recorder::attached() ? Result<>() : open_private_trace(); !opened)
    return set_error(OPSCOPE_FAILED, opened.error().message);
  if (missed_before_attaching != nullptr) attach_late();
  *session = {.trace = session->trace,
              .process = getpid(),
              .start = recorder::ticks(),
              .dropped_before = tracefile::observe(header().dropped)};
  running = session;
  if (missed_before_attaching != nullptr) count_session(1);
  session->switched_off = !recorder::enabled();
  return OPSCOPE_OK;
}

opscope_status opscope_session_stop(opscope_session* session) {
  if (session == nullptr) return set_error(OPSCOPE_BAD_ARGUMENT, "the session is null");
  const std::lock_guard lock(session_mutex);
  if (running != session) return set_error(OPSCOPE_OUT_OF_ORDER, "the session is not running");
  running = nullptr;
  session->switched_off |= !recorder::enabled();
  if (missed_before_attaching != nullptr && session->process == getpid()) count_session(-1);
  const auto collected = collect(*session, recorder::ticks());
  session->stopped = collected.has_value();
  return collected ? OPSCOPE_OK : set_error(OPSCOPE_FAILED, collected.error().message);
}

void opscope_session_destroy(opscope_session* session) {
  const std::lock_guard lock(session_mutex);
  if (session != nullptr && running == session) opscope_session_stop(session);
  delete session;
}

opscope_status opscope_session_count(const opscope_session* session, size_t* count) {
  if (const opscope_status status = check_readable(session, count); status != OPSCOPE_OK) return status;
  *count = session->operators.size();
  return OPSCOPE_OK;
}

opscope_status opscope_session_operator(const opscope_session* session, size_t index, const opscope_operator** result) {
  if (const opscope_status status = check_readable(session, result); status != OPSCOPE_OK) return status;
  if (index >= session->operators.size()) return set_error(OPSCOPE_BAD_ARGUMENT, "the index is past the last operator");
  *result = &session->operators[index];
  return OPSCOPE_OK;
}

opscope_status opscope_session_missed(const opscope_session* session, const char** text) {
  if (const opscope_status status = check_readable(session, text); status != OPSCOPE_OK) return status;
  *text = session->missed.c_str();
  return OPSCOPE_OK;
}
