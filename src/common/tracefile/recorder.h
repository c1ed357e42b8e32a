// Writes spans and records from inside the profiled process. Each thread appends to its own chunk of a shared file, so
// a span needs no lock, allocation or system call, and survives SIGKILL. Only the chunks in use are mapped.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/base/files.h"
#include "common/base/wire.h"
#include "common/tracefile/allocation_events.h"
#include "common/tracefile/clock.h"
#include "common/tracefile/layout.h"
#include "common/tracefile/records.h"

namespace opscope::recorder {

// The environment variable that holds the path of the trace to which the agent and the worker write.
inline constexpr const char* trace_variable = "OPSCOPE_TRACE";

// Maps a trace that TraceFile has created. Until this has succeeded, enabled() is false and nothing may be recorded.
// A second call does nothing.
Result<> attach(const Path& trace);

// The same for a process that may be recorded again. The probes cache ids, so the recorder then keeps a copy of every
// definition, and writes them all to each new trace. The previous trace must have been stopped.
Result<> attach_again(const Path& trace);
bool can_attach_again();

namespace detail {

struct Cursor {
  tracefile::Span* next;
  tracefile::Span* end;
  uint32_t epoch;
};

// A fork zeroes these numbers, so a child never writes to its parent's chunks.
struct ProcessState {
  uint32_t identity;         // Differs from that of every ancestor.
  uint32_t epoch;            // Also changes with each new trace. A cursor from another epoch must not be used.
  uint32_t allocator_calls;  // those that are using the header at this moment
};

// The initial-exec model makes an access one load instead of a call to __tls_get_addr.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Cursor cursor{};
inline constinit tracefile::Header* header = nullptr;
inline constinit tracefile::Clock clock = tracefile::Clock::nanoseconds;
inline constinit ProcessState* process = nullptr;

// Moves `cursor` to a new chunk and returns its first slot. If the trace is full, counts a drop and returns null.
tracefile::Span* claim_spans();
void write_record(uint32_t type, std::string_view payload);

inline tracefile::Span* next_span() {
  if (cursor.next == cursor.end || cursor.epoch != tracefile::observe(process->epoch)) [[unlikely]]
    return claim_spans();
  return cursor.next++;
}

}  // namespace detail

inline bool attached() { return tracefile::observe(detail::header) != nullptr; }

// The flag is stored in the trace file, so one process can switch off the probes of another.
inline bool enabled() { return attached() && tracefile::observe(detail::header->enabled) != 0; }
// False once the command has stopped recording for good, as opposed to pausing it.
inline bool is_open() { return enabled() || (attached() && tracefile::observe(detail::header->full) == 0); }
inline void set_enabled(bool on) { tracefile::publish(detail::header->enabled, on ? 1U : 0U); }

// Changes when the process gets a new trace, which has the definitions of the earlier ones but no other record.
inline uint32_t epoch() { return tracefile::observe(detail::process->epoch); }

inline bool marks_runs() { return detail::header->marks_runs != 0; }

// A worker logs allocations while its probes are off too, because it must see the model load and every block freed.
inline bool logs_allocations() {
  return attached() && detail::header->logs_allocations != 0 && (enabled() || !marks_runs()) &&
         tracefile::observe(detail::header->stopped) == 0;
}

inline uint64_t ticks() { return tracefile::ticks(detail::clock); }

double ticks_per_nanosecond();

// The header of the trace. Its address stays the same when attach_again() changes the trace.
inline tracefile::Header& header() { return *detail::header; }

template <class Record>
void write(const Record& record) {
  detail::write_record(Record::record_type, wire::encode(record));
}

// Writes the record and returns a new id for it, unique within the file. The caller keeps the id for later spans.
uint32_t define(Site site);
uint32_t define(Shapes shapes);
uint32_t define(AllocationOrigin origin);
uint32_t define_model(Site site);  // Like define(), but also sets the site's `model` to its own id.

// It may be called from inside the program's malloc(), at any point in the life of a thread.
void add_heap_event(const tracefile::HeapEvent& event);

// Returns a new value for Span::link, which ties a call to the work that it hands out. It is never 0.
inline uint32_t next_link() {
  static constinit std::atomic<uint64_t> count = 0;
  return static_cast<uint32_t>(count.fetch_add(1, std::memory_order_relaxed) % UINT32_MAX) + 1;
}

// A span that has begun. It is written to the file at once, marked as open. Any thread may end it.
//
// An open span keeps its chunk mapped. Once it has ended, only the thread that began it may still change it, and only
// before that thread begins another span.
class OpenSpan {
 public:
  constexpr OpenSpan() = default;  // Represents no span. Its methods do nothing.
  explicit OpenSpan(uint32_t site, uint32_t shapes = 0, uint32_t link = 0)
      : span_(detail::next_span()), process_(tracefile::observe(detail::process->identity)) {
    if (span_ == nullptr) [[unlikely]]
      return;
    span_->duration = tracefile::still_open;
    span_->shapes = shapes;
    span_->link = link;
    span_->start = start_ = ticks();
    tracefile::publish(span_->site, site);
  }

  uint64_t start() const { return start_; }

  void end() const {
    if (is_ours()) tracefile::publish(span_->duration, ticks() - start_);
  }
  void reopen() const {
    if (is_ours()) tracefile::publish(span_->duration, tracefile::still_open);
  }
  void set_site(uint32_t site) const {
    if (is_ours()) tracefile::publish(span_->site, site);
  }
  void set_shapes(uint32_t shapes) const {
    if (is_ours()) span_->shapes = shapes;
  }
  void set_threads(uint32_t threads) const {
    if (is_ours()) span_->threads = threads;
  }

 private:
  bool is_ours() const { return span_ != nullptr && process_ == tracefile::observe(detail::process->identity); }

  tracefile::Span* span_ = nullptr;
  uint64_t start_ = 0;
  uint32_t process_ = 0;
};

// A span that lasts from construction to destruction.
class Scope : public OpenSpan {
 public:
  using OpenSpan::OpenSpan;
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { end(); }
};

// Adds a finished span, whose start and end were read earlier with ticks().
inline void add_span(uint32_t site, uint64_t start, uint64_t end, uint32_t shapes = 0) {
  tracefile::Span* span = detail::next_span();
  if (span == nullptr) return;
  span->start = start;
  span->duration = end - start;
  span->shapes = shapes;
  tracefile::publish(span->site, site);
}

}  // namespace opscope::recorder
