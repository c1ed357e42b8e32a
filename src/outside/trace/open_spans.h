// Finds the spans that are open at a moment, and the operator that a pool's thread is working for.
#pragma once

#include <span>

#include "outside/trace/trace.h"

namespace opscope {

// The spans of one thread that are open at some moment.
struct OpenSpans {
  const Lane* lane = nullptr;   // null if the thread has no spans at all
  std::span<const size_t> all;  // the outermost first
  uint32_t operator_site = 0;   // of the innermost, or 0
  uint32_t kernel_site = 0;

  bool has_work() const { return operator_site != 0 || kernel_site != 0; }
};

enum class ThreadRole : uint8_t {
  caller,  // It makes runs, or calls operators.
  pool,    // It works for callers.
  other,
};

// Goes forward through a lane.
class SpanCursor {
 public:
  SpanCursor(const Trace& trace, const Lane& lane) : trace_(&trace), lane_(&lane) {}

  const Lane& lane() const { return *lane_; }
  OpenSpans at(int64_t time);
  bool is_past_the_end() const { return next_ == lane_->size() && open_.empty(); }

 private:
  const Trace* trace_;
  const Lane* lane_;
  size_t next_ = 0;
  std::vector<size_t> open_;
};

// Goes forward through the threads of one process. A result is valid until the next call for the same thread.
class ProcessSpans {
 public:
  // Those of the processes that have spans or runs.
  static std::map<uint32_t, ProcessSpans> of_all(const Trace& trace);

  // It is absent for a thread whose spans do not tell.
  std::optional<ThreadRole> role_of(uint32_t thread) const;
  OpenSpans own(uint32_t thread, int64_t time);
  // The spans of the caller that a pool's thread is working for. The result is absent if that could be any of several.
  std::optional<OpenSpans> served(const OpenSpans& own, int64_t time);

 private:
  void add_lanes(const Trace& trace, const std::vector<const Lane*>& lanes);

  std::multimap<uint32_t, SpanCursor> cursors_;  // by thread, which has a new lane after each exec
  std::map<uint32_t, ThreadRole> roles_;         // by thread
  std::vector<SpanCursor> waiting_callers_;      // Those whose first span is still to come, the latest first.
  std::vector<SpanCursor> callers_;
};

}  // namespace opscope
