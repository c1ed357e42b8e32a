#include "outside/report/text/parts/generation.h"

#include "common/base/text.h"
#include "common/base/units.h"
#include "outside/report/text/base/figures.h"

namespace opscope {
namespace {

Line speed_line(std::string label, const Phase& phase) {
  return {std::move(label), {plural(phase.tokens, "token"), fmt::format("{:.1f} tokens/s", phase.tokens_per_second())}};
}

Line encoder_line(const EncoderCalls& encoder) {
  Line line{"Encoder", {plural(encoder.calls, "call")}};
  if (encoder.calls_per_request)
    line.parts.push_back(fmt::format("{:.3g} for each request", *encoder.calls_per_request));
  line.parts.push_back(duration(static_cast<double>(encoder.ns) / static_cast<double>(encoder.calls)) + " a call");
  return line;
}

Line decode_line(const Phase& decode, std::optional<double> of_bandwidth, const Profile& profile) {
  Line line = speed_line("Decode", decode);
  const auto rate = decode.bytes_per_second();
  if (!rate) return line;
  line.parts.push_back(format_rate(*rate, "B"));
  if (of_bandwidth) {
    line.parts.back() += fmt::format(", {} of memory's bandwidth", format_share(*of_bandwidth));
  } else if (profile.recording && profile.devices.empty() && profile.machine && !profile.machine->peaks &&
             profile.cluster_runs.size() < 2) {
    line.parts.emplace_back("for its share of the peak, run opscope machine before recording");
  }
  return line;
}

Line token_line(const TokenTimes& times, bool has_unprofiled_runs) {
  Line line{"Token", {"median " + duration(times.median_ns)}};
  if (times.p90_ns) line.parts.push_back("p90 " + duration(times.p90_ns));
  line.parts.push_back(times.p99_ns ? "p99 " + duration(times.p99_ns) : "max " + duration(times.max_ns));
  line.parts.push_back(has_unprofiled_runs ? "in profiled runs" : duration(times.between_steps_ns) + " between steps");
  return line;
}

Line context_line(const Generation& generation, std::pair<int64_t, int64_t> contexts) {
  const auto [least, most] = contexts;
  Line line{"Context", {(least == most ? "" : with_commas(least) + " to ") + plural(most, "token")}};
  if (const auto& bytes = generation.cache_bytes)
    line.parts.push_back(*bytes == 0 ? "no cache" : "cache " + format_bytes(static_cast<double>(*bytes)));
  if (generation.token && generation.token->growth_ns) {
    line.parts.push_back(fmt::format("each adds {} to a token", duration(generation.token->growth_ns)));
  } else if (generation.token && least != most) {
    line.parts.emplace_back("no clear growth in time");
  }
  return line;
}

}  // namespace

void add_generation(std::vector<Line>& all, const Profile& profile) {
  if (!profile.generation) return;
  const Generation& generation = *profile.generation;
  // The count stands on the first line, which is the prefill's if there is one.
  const std::optional<int64_t> count = generation.prefill ? generation.prefilled_requests : generation.requests;
  const std::string requests = profile.measurement || !count ? "" : plural(*count, "request");
  const size_t first = all.size();
  if (generation.prefill) {
    all.push_back(speed_line("Prefill", *generation.prefill));
    if (generation.first_token_ns)
      all.back().parts.push_back("first token after " + duration(generation.first_token_ns));
  }
  if (generation.encoder) all.push_back(encoder_line(*generation.encoder));
  if (generation.decode) all.push_back(decode_line(*generation.decode, generation.of_bandwidth, profile));
  if (!requests.empty()) all[first].parts[0].insert(0, requests + ", ");
  if (generation.token) all.push_back(token_line(*generation.token, profile.latency && !profile.latency->profiled));
  if (generation.contexts) all.push_back(context_line(generation, *generation.contexts));
}

}  // namespace opscope
