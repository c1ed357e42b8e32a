// Finds the spans that were open at each sample of --sample, and the operator that a pool's thread was working for.
#pragma once

#include <functional>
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

struct PlacedSample {
  const SampledThread& thread;
  const CodeSample& sample;
  const CodeLocation& location;
  bool is_python;
  ThreadRole role;
  OpenSpans own;
  OpenSpans served;   // The same as `own`, but for a pool's thread those of the caller that it was working for.
  bool is_ambiguous;  // A pool's thread could have been working for several callers, so `served` is empty.
};

// Visits the samples of each process in order of time. The trace must have samples.
void place_samples(const Trace& trace, const std::function<void(const PlacedSample&)>& visit);

}  // namespace opscope
