#include "outside/trace/sample_places.h"

#include <algorithm>

namespace opscope {
namespace {

class ProcessPlacer {
 public:
  ProcessPlacer(const Trace& trace, ProcessSpans spans) : trace_(trace), spans_(std::move(spans)) {}

  void place(const std::vector<const SampledThread*>& threads, const std::function<void(const PlacedSample&)>& visit) {
    find_pools(threads);
    std::vector<std::tuple<const CodeSample*, const SampledThread*, bool>> ordered;
    for (const SampledThread* thread : threads) {
      for (const CodeSample& sample : thread->native) ordered.emplace_back(&sample, thread, false);
      for (const CodeSample& sample : thread->python) ordered.emplace_back(&sample, thread, true);
    }
    std::ranges::stable_sort(ordered, {}, [](const auto& one) { return std::get<0>(one)->time_ns; });
    for (const auto& [sample, thread, is_python] : ordered) {
      const OpenSpans own = spans_.own(thread->thread, sample->time_ns);
      PlacedSample placed{*thread, *sample, location_of(*sample), is_python, roles_.at(thread->thread), own,
                          own,     false};
      if (placed.role == ThreadRole::pool) {
        const std::optional<OpenSpans> served = spans_.served(own, sample->time_ns);
        placed.served = served.value_or(OpenSpans());
        placed.is_ambiguous = !served;
      }
      visit(placed);
    }
  }

 private:
  const CodeLocation& location_of(const CodeSample& sample) const { return trace_.code->locations[sample.location]; }

  // Every thread runs the C library and the kernel, so their samples say nothing about whom it works for.
  static bool is_telling(const CodeLocation& location) {
    return location.file != "[kernel]" && location.file != "[vdso]" && !location.file_name().starts_with("libc.so");
  }

  // A pool that has no spans is known by its code: most of it is in functions that operators run too, or
  // in their libraries where those are stripped.
  void find_pools(const std::vector<const SampledThread*>& threads) {
    const auto code_of = [](const CodeLocation& location) { return std::tie(location.file, location.function); };
    std::set<std::tuple<const std::string&, const std::string&>> code_of_operators;
    ProcessSpans spans = spans_;
    for (const SampledThread* thread : threads) {
      for (const CodeSample& sample : thread->native) {
        if (spans.own(thread->thread, sample.time_ns).has_work())
          code_of_operators.insert(code_of(location_of(sample)));
      }
    }
    for (const SampledThread* thread : threads) {
      int64_t votes = 0;
      for (const CodeSample& sample : thread->native) {
        const CodeLocation& location = location_of(sample);
        if (is_telling(location))
          votes += location.activity == Activity::spinning || code_of_operators.contains(code_of(location)) ? 1 : -1;
      }
      const ThreadRole by_code = votes > 0 && thread->python.empty() ? ThreadRole::pool : ThreadRole::other;
      roles_[thread->thread] = spans_.role_of(thread->thread).value_or(by_code);
    }
  }

  const Trace& trace_;
  ProcessSpans spans_;
  std::map<uint32_t, ThreadRole> roles_;  // by thread
};

}  // namespace

void place_samples(const Trace& trace, const std::function<void(const PlacedSample&)>& visit) {
  std::map<uint32_t, std::vector<const SampledThread*>> threads;
  for (const SampledThread& thread : trace.code->threads) threads[thread.process].push_back(&thread);
  std::map<uint32_t, ProcessSpans> spans = ProcessSpans::of_all(trace);
  for (const auto& [process, own] : threads) ProcessPlacer(trace, std::move(spans[process])).place(own, visit);
}

}  // namespace opscope
