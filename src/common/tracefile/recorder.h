// Writes spans and records from inside a process. Each thread appends to its own chunk of a shared
// mapping, so a span takes no lock, allocation or system call, and survives SIGKILL.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/base/files.h"
#include "common/base/wire.h"
#include "common/tracefile/clock.h"
#include "common/tracefile/layout.h"
#include "common/tracefile/records.h"

namespace opscope::recorder {

// Names the trace that the agent and the worker write to.
inline constexpr const char* trace_variable = "OPSCOPE_TRACE";

// Maps a trace that TraceFile has created. Call it before any thread records; until then, and
// after it fails, enabled() is false and nothing else here may be called.
Result<> attach(const Path& trace);

namespace detail {

struct Cursor {
  tracefile::Span* next;
  tracefile::Span* end;
};

// Initial-exec, so that finding it is one load rather than a call to __tls_get_addr.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Cursor cursor{};
inline constinit tracefile::Header* header = nullptr;
inline constinit tracefile::Clock clock = tracefile::Clock::nanoseconds;

tracefile::Span* claim_spans();  // moves `cursor` to a new chunk, or counts a drop
void write_record(uint32_t type, std::string_view payload);

inline tracefile::Span* next_span() {
  if (cursor.next == cursor.end) [[unlikely]]
    return claim_spans();
  return cursor.next++;
}

}  // namespace detail

// The switch is in the file, so one process can turn another's probes off.
inline bool enabled() { return detail::header != nullptr && tracefile::observe(detail::header->enabled) != 0; }
inline void set_enabled(bool on) { tracefile::publish(detail::header->enabled, on ? 1U : 0U); }

inline uint64_t ticks() { return tracefile::ticks(detail::clock); }

template <class Record>
void write(const Record& record) {
  detail::write_record(Record::record_type, wire::encode(record));
}

// Each call gives a new id, unique in the file. The caller keeps it for later spans.
uint32_t define(Site site);
uint32_t define(Shapes shapes);

// A span from construction to destruction. It is in the file, marked open, from the start.
class Scope {
 public:
  explicit Scope(uint32_t site, uint32_t shapes = 0) : span_(detail::next_span()) {
    span_->duration = tracefile::still_open;
    span_->shapes = shapes;
    span_->start = start_ = ticks();
    tracefile::publish(span_->site, site);
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { tracefile::publish(span_->duration, ticks() - start_); }

 private:
  tracefile::Span* span_;
  uint64_t start_;
};

// A span whose times were taken earlier, with ticks().
inline void add_span(uint32_t site, uint64_t start, uint64_t end) {
  tracefile::Span* span = detail::next_span();
  span->start = start;
  span->duration = end - start;
  tracefile::publish(span->site, site);
}

}  // namespace opscope::recorder
