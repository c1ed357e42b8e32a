// Finds the spans that were open at each sample of --sample, and the operator that a pool's thread was working for.
#pragma once

#include <functional>

#include "outside/trace/open_spans.h"

namespace opscope {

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
