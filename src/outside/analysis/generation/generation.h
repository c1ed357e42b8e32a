// A language model's speed in each of its phases.
#pragma once

#include "outside/analysis/breakdown.h"

namespace opscope {

// In a trace of `opscope run`, the figures are for one run. In any other, they sum all counted steps.
struct Phase {
  int64_t tokens = 0;  // a decoding step generates one for each sequence
  double ns = 0;
  // What its operators read and wrote if the runtime marks its steps, and otherwise the weights and the cache that they
  // read.
  std::optional<double> bytes;

  double tokens_per_second() const { return static_cast<double>(tokens) * 1e9 / ns; }
  std::optional<double> bytes_per_second() const { return bytes ? std::optional(*bytes * 1e9 / ns) : std::nullopt; }
};

// A token's time runs from the end of the step before it to the end of its own.
struct TokenTimes {
  int64_t median_ns = 0;
  std::optional<int64_t> p90_ns;  // needs at least 10 tokens
  std::optional<int64_t> p99_ns;  // needs at least 100 tokens
  int64_t max_ns = 0;
  int64_t between_steps_ns = 0;     // the median of the part that is in neither step
  std::optional<double> growth_ns;  // for each further token of context; absent unless the times show it
};

struct EncoderCalls {
  int64_t calls = 0;
  std::optional<double> calls_per_request;
  int64_t ns = 0;
};

struct Generation {
  std::optional<int64_t> requests;  // absent if the steps do not show where a request begins
  int64_t prefilled_requests = 0;   // those whose prefill is in the trace; one may have begun before it
  std::optional<Phase> prefill;
  std::optional<Phase> decode;
  std::optional<EncoderCalls> encoder;
  std::optional<int64_t> first_token_ns;  // the median over the requests
  std::optional<TokenTimes> token;
  std::optional<std::pair<int64_t, int64_t>> contexts;  // the shortest and the longest of any decoding step
  std::optional<int64_t> cache_bytes;                   // at its largest; 0 if decoding has no cache
  std::optional<double> of_bandwidth;                   // the share of the peak memory bandwidth that decoding uses
};

// Empty if no counted run has a step of a language model. The times of the phases come from unprofiled runs if the
// trace has any.
std::optional<Generation> generation_of(const Trace& trace, const Breakdown& breakdown, Counting counting = {});

}  // namespace opscope
