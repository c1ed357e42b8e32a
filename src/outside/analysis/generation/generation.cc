#include "outside/analysis/generation/generation.h"

#include <array>
#include <cmath>
#include <map>

#include "common/base/quantile.h"
#include "common/graph/phases.h"
#include "outside/analysis/generation/growth.h"
#include "outside/analysis/latency.h"

namespace opscope {
namespace {

class StepSums {
 public:
  StepSums(const Trace& trace, Counting counting) {
    for (const Step& step : trace.steps) {
      const bool counts = step.run == Step::no_run || trace.runs[step.run].counts(counting);
      if (counts) add_to_phase(step);
      if (step.request != Step::no_request) add_to_request(step, counts);
    }
  }

  std::optional<Generation> result() {
    for (std::optional<Phase>* phase : {&sums_.prefill, &sums_.decode}) {
      if (*phase && ((*phase)->tokens <= 0 || (*phase)->ns <= 0)) phase->reset();
    }
    if (!sums_.prefill && !sums_.decode && !sums_.encoder) return std::nullopt;
    add_requests();
    if (!token_ns_.empty()) sums_.token = token_times();
    return sums_;
  }

 private:
  struct Request {
    int64_t start_ns = 0;
    const Step* last = nullptr;  // its latest step that is not an encoder's
    std::optional<int64_t> prefill_end_ns;
    bool is_counted = false;
    bool is_prompt_counted = true;  // every step before its decoding counts
    bool has_counted_prefill = false;
    bool shows_its_start = false;
  };

  void add_to_phase(const Step& step) {
    const int64_t ns = step.end_ns - step.start_ns;
    if (step.phase == phases::encoder) {
      EncoderCalls& encoder = sums_.encoder ? *sums_.encoder : sums_.encoder.emplace();
      ++encoder.calls;
      encoder.ns = add(encoder.ns, ns);
      return;
    }
    const bool decodes = step.phase == phases::decode;
    std::optional<Phase>& phase = decodes ? sums_.decode : sums_.prefill;
    if (!phase) phase = {.bytes = 0};
    phase->tokens = add(phase->tokens, product(std::array{step.sequences, decodes ? 1 : step.tokens}).value_or(0));
    phase->ns += static_cast<double>(ns);
    phase->bytes = phase->bytes && step.read_bytes
                       ? std::optional(*phase->bytes + static_cast<double>(*step.read_bytes))
                       : std::nullopt;
    if (!decodes) return;
    sums_.cache_bytes = std::max(sums_.cache_bytes, step.cache_bytes);
    if (!step.context) return;
    const auto [least, most] = sums_.contexts.value_or(std::pair(*step.context, *step.context));
    sums_.contexts = {std::min(least, *step.context), std::max(most, *step.context)};
  }

  void add_to_request(const Step& step, bool counts) {
    Request& request = requests_.try_emplace(step.request, Request{step.start_ns}).first->second;
    request.is_counted |= counts;
    if (step.phase == phases::decode) {
      // A context that never changes is a fixed cache, which does not show how full it is.
      request.shows_its_start |=
          step.context == 1 || (request.last != nullptr && request.last->context != step.context);
      if (counts && request.last != nullptr) add_token(*request.last, step);
    } else if (request.last == nullptr || request.last->phase != phases::decode) {
      request.shows_its_start = true;
      request.is_prompt_counted &= counts;
      if (step.phase == phases::prefill) request.prefill_end_ns = step.end_ns;
      request.has_counted_prefill |= step.phase == phases::prefill && counts;
    }
    if (step.phase != phases::encoder) request.last = &step;
  }

  void add_token(const Step& before, const Step& step) {
    token_ns_.push_back(static_cast<double>(std::max<int64_t>(step.end_ns - before.end_ns, 0)));
    between_ns_.push_back(static_cast<double>(std::max<int64_t>(step.start_ns - before.end_ns, 0)));
    if (step.context) by_batch_size_[step.sequences].push_back({*step.context, token_ns_.back()});
  }

  void add_requests() {
    std::vector<double> first_token_ns;
    sums_.requests = 0;
    for (const auto& [number, request] : requests_) {
      if (!request.is_counted) continue;
      // Where prefills show the starts of requests, one without a prefill began before the trace.
      const bool is_one = request.shows_its_start || sums_.prefill.has_value();
      sums_.requests = add(sums_.requests, is_one ? std::optional<int64_t>(1) : std::nullopt);
      sums_.prefilled_requests += request.has_counted_prefill ? 1 : 0;
      if (request.prefill_end_ns && request.is_prompt_counted)
        first_token_ns.push_back(static_cast<double>(*request.prefill_end_ns - request.start_ns));
    }
    if (!first_token_ns.empty()) sums_.first_token_ns = std::llround(median(std::move(first_token_ns)));
    if (sums_.encoder && sums_.requests > 0)
      sums_.encoder->calls_per_request =
          static_cast<double>(sums_.encoder->calls) / static_cast<double>(sums_.requests.value_or(1));
  }

  TokenTimes token_times() const {
    const auto at = [&](double fraction) -> int64_t { return std::llround(quantile(token_ns_, fraction)); };
    TokenTimes times{.median_ns = at(0.5), .max_ns = at(1), .between_steps_ns = std::llround(median(between_ns_))};
    if (token_ns_.size() >= 10) times.p90_ns = at(0.9);
    if (token_ns_.size() >= 100) times.p99_ns = at(0.99);
    // A larger batch takes longer too, so only the most common size is compared.
    const auto most_common =
        std::ranges::max_element(by_batch_size_, {}, [](const auto& entry) { return entry.second.size(); });
    if (most_common != by_batch_size_.end()) times.growth_ns = growth_with_context(most_common->second);
    return times;
  }

  Generation sums_;
  std::map<int64_t, Request> requests_;
  std::vector<double> token_ns_;
  std::vector<double> between_ns_;
  std::map<int64_t, std::vector<TimedToken>> by_batch_size_;
};

// A runtime that marks its steps also shows all the tensors of its operators.
void use_bytes_of_rows(std::optional<Phase>& phase, std::string_view name, const Breakdown& breakdown) {
  const auto marks_phase = [&](const Row& row) { return row.phase == name && is_language_model_step(row); };
  if (!phase || std::ranges::none_of(breakdown.rows, marks_phase)) return;
  double bytes = 0;
  for (const Row& row : breakdown.rows) {
    if (row.phase == name && row.level == Level::op) bytes += static_cast<double>(row.bytes.value_or(0));
  }
  phase->bytes = bytes;
}

void use_unprofiled_times(std::optional<Phase>& phase, int64_t runs, std::vector<double> times) {
  if (!phase) return;
  phase->tokens /= runs;
  phase->ns = std::max(median(std::move(times)), 1.0);
  if (phase->bytes) *phase->bytes /= static_cast<double>(runs);
}

// Each run of `opscope run` is one request.
void use_unprofiled_runs(Generation& generation, std::span<const RunSample> samples, int64_t runs) {
  std::vector<double> prefills;
  std::vector<double> decodes;
  for (const RunSample& sample : samples) {
    if (sample.mode != RunMode::unprofiled) continue;
    prefills.push_back(static_cast<double>(sample.prefill_ns));
    decodes.push_back(static_cast<double>(sample.duration_ns) - prefills.back());
  }
  if (prefills.empty() || runs == 0) return;
  use_unprofiled_times(generation.prefill, runs, std::move(prefills));
  use_unprofiled_times(generation.decode, runs, std::move(decodes));
  generation.requests = 1;
  if (generation.prefill) generation.first_token_ns = std::llround(generation.prefill->ns);
}

// A recording does not say how many threads its runtime may use, so it is compared with all of the machine's.
std::optional<double> share_of_bandwidth(const Trace& trace, const Phase& decode) {
  const auto rate = decode.bytes_per_second();
  if (!rate || !trace.machine || !trace.machine->peaks || trace.machine->peaks->memory.empty() ||
      trace.uses_accelerator())
    return std::nullopt;
  const Peaks& peaks = *trace.machine->peaks;
  const double peak = peaks.memory.back().read_bytes.on(trace.measurement ? trace.measurement->threads : peaks.threads);
  return peak > 0 ? std::optional(*rate / peak) : std::nullopt;
}

}  // namespace

std::optional<Generation> generation_of(const Trace& trace, const Breakdown& breakdown, Counting counting) {
  auto generation = StepSums(trace, counting).result();
  if (!generation) return std::nullopt;
  use_bytes_of_rows(generation->prefill, phases::prefill, breakdown);
  use_bytes_of_rows(generation->decode, phases::decode, breakdown);
  use_unprofiled_runs(*generation, selected_samples(trace, counting), breakdown.runs);
  if (generation->decode) generation->of_bandwidth = share_of_bandwidth(trace, *generation->decode);
  return generation;
}

}  // namespace opscope
