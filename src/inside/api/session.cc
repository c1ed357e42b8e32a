// Implements the C API's sessions. Under `opscope record` they read its spool. Otherwise they share a private trace,
// which is an unlinked file that disappears when the process exits.

#include <fcntl.h>
#include <unistd.h>

#include <mutex>
#include <set>

#include "common/base/units.h"
#include "common/tracefile/recorder.h"
#include "common/tracefile/trace_file.h"
#include "inside/agent/agent.h"
#include "inside/api/errors.h"
#include "inside/api/session_reader.h"
#include "inside/api/session_trace.h"
#include "inside/api/totals.h"

struct opscope_session {
  opscope::Path trace;  // where each stop writes a trace; may be empty
  bool stopped = false;
  pid_t process = 0;  // the process that started the session
  uint64_t start = 0;
  uint64_t dropped_before = 0;
  uint32_t overruns_before = 0;
  bool switched_off = false;  // recording was off at its start or at its stop
  std::vector<opscope::api::SiteTotal> totals;
  std::vector<opscope_operator> operators;
  std::string missed;
};

namespace opscope::api {
namespace {

// The private trace is sparse, and its chunks are freed once they are read, so this bounds only a process's whole life.
constexpr uint64_t private_capacity = uint64_t{1} << 40;

constinit std::recursive_mutex session_mutex;
constinit opscope_session* running = nullptr;
constinit SessionReader* reader = nullptr;  // It is null if the trace cannot be opened, as under `record --pid`.
// What the probes missed by attaching after their runtime had started. It is null unless the trace is private.
constinit std::set<std::string>* missed_before_attaching = nullptr;

Result<> open_private_trace() {
  const ScratchFolder folder = TRY(ScratchFolder::create());
  auto file = TRY(tracefile::TraceFile::create(folder.path(), "session", private_capacity));
  file.set_enabled(false);
  file.let_probes_mark_runs();
  Descriptor spool(fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0));
  const Path path = fmt::format("/proc/self/fd/{}", spool.get());
  TRY(recorder::attached() ? recorder::attach_again(path) : recorder::attach(path));
  reader = new SessionReader(std::move(spool), true);
  missed_before_attaching = new std::set<std::string>;
  return {};
}

Result<> open_trace() {
  if (recorder::can_attach_again()) return open_private_trace();
  const char* path = std::getenv(recorder::trace_variable);
  if (reader != nullptr || path == nullptr) return {};
  if (Descriptor spool(open(path, O_RDONLY | O_CLOEXEC)); spool) reader = new SessionReader(std::move(spool), false);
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

// Counts the running sessions of all the processes that share the trace. A private trace records while there are any.
void count_session(int change) {
  tracefile::Header& header = recorder::header();
  if (reader != nullptr)
    std::atomic_ref(missed_before_attaching != nullptr ? header.enabled : header.sessions) += change;
}

// Sums the spans that began during the session and have ended. They are returned only if the session keeps a trace.
SessionEvents read_events(opscope_session& session, uint64_t end) {
  const tracefile::Header& header = recorder::header();
  const auto to_ns = header.clock == tracefile::Clock::counter
                         ? tracefile::TickConverter(header.calibration[0], tracefile::calibrate(header.clock))
                         : tracefile::TickConverter();
  const auto is_outside = [&](uint64_t start) { return start < session.start || start > end; };
  SiteTotals totals;
  SessionEvents events;
  events.usages = reader->read_new([&](const tracefile::ChunkHeader& chunk, std::span<const tracefile::Span> spans) {
    for (tracefile::Span span : spans) {
      if (is_outside(span.start) || span.duration == tracefile::still_open) continue;
      const int64_t start_ns = to_ns(span.start);
      span.duration = to_ns(span.start + span.duration) - start_ns;
      span.start = start_ns;
      totals.add(span);
      if (!session.trace.empty())
        events.lanes.try_emplace(chunk.lane, chunk.thread).first->second.spans.push_back(span);
    }
  });
  events.notices = reader->take_notices();
  std::erase_if(events.usages, [&](const RunUsage& usage) { return is_outside(usage.start); });
  for (RunUsage& usage : events.usages) usage.start = to_ns(usage.start);
  session.totals = totals.merged(reader->definitions());
  return events;
}

Result<> collect(opscope_session& session, uint64_t end) {
  if (reader == nullptr) {
    session.missed = "everything, because the process cannot read the trace that opscope record is writing\n";
    return session.trace.empty() ? Result<>() : fail(ErrorId::unsupported, "the session missed " + session.missed);
  }
  SessionEvents events = read_events(session, end);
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
  if (tracefile::observe(recorder::header().overruns) != session.overruns_before)
    session.missed += "its earlier spans, which opscope record had no room to keep for it\n";
  if (session.switched_off) session.missed += "whatever ran outside the time that opscope record was recording\n";
  if (const auto dropped =
          static_cast<int64_t>(tracefile::observe(recorder::header().dropped) - session.dropped_before);
      dropped > 0)
    session.missed += fmt::format("{} that did not fit in the trace\n", plural(dropped, "event"));
  if (session.trace.empty()) return {};
  return write_session_trace(*reader, std::move(events), session.missed, session.trace);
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
  std::unique_lock lock(session_mutex);
  if (const auto opened = open_trace(); !opened) return set_error(OPSCOPE_FAILED, opened.error().message);
  if (missed_before_attaching != nullptr && running == nullptr) {
    attach_late();
    // This takes Python's lock, which another thread may hold while it waits for ours.
    lock.unlock();
    agent::catch_up();
    lock.lock();
  }
  if (running != nullptr) return set_error(OPSCOPE_OUT_OF_ORDER, "a session is running already");
  *session = {.trace = session->trace,
              .process = getpid(),
              .start = recorder::ticks(),
              .dropped_before = tracefile::observe(recorder::header().dropped),
              .overruns_before = tracefile::observe(recorder::header().overruns)};
  running = session;
  count_session(1);
  session->switched_off = !recorder::enabled();
  return OPSCOPE_OK;
}

opscope_status opscope_session_stop(opscope_session* session) {
  if (session == nullptr) return set_error(OPSCOPE_BAD_ARGUMENT, "the session is null");
  const std::lock_guard lock(session_mutex);
  if (running != session) return set_error(OPSCOPE_OUT_OF_ORDER, "the session is not running");
  running = nullptr;
  session->switched_off |= !recorder::enabled();
  const auto collected = collect(*session, recorder::ticks());
  if (session->process == getpid()) count_session(-1);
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
