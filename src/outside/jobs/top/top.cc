#include "outside/jobs/top/top.h"

#include <thread>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/tracefile/clock.h"
#include "outside/import/base/recent_spans.h"
#include "outside/jobs/record/record.h"
#include "outside/jobs/top/activity.h"
#include "outside/layers/find_layers.h"
#include "outside/measure/interrupt.h"

namespace opscope {
namespace {

// A run that is longer than this is not counted, which bounds what must be read for each frame.
constexpr int64_t longest_run_ns = 60 * second_ns;
constexpr uint64_t scratch_trace_bytes = 64 << 20;

class Watcher {
 public:
  Watcher(const TopOptions& options, Path trace, const std::function<bool(const TopFrame&)>& show)
      : options_(options), trace_(std::move(trace)), show_(show) {}

  // Shows a frame if one is due. Returns false when watching is over.
  Result<bool> advance() {
    const int64_t now = now_ns();
    if (began_ns_ == 0) {
      began_ns_ = shown_until_ns_ = now;
      if (!TRY(read(now - longest_run_ns)).recording)
        return fail(ErrorId::bad_profile, fmt::format("{}: nothing is recording it", trace_.native()),
                    fmt::format("to see what it holds: opscope report {}", shell_word(trace_.native())));
    }
    const bool is_last = options_.duration_ns && now >= began_ns_ + *options_.duration_ns;
    if (now < began_ns_ + (frames_ + 1) * options_.interval_ns && !is_last) return true;

    Trace trace = TRY(
        read(std::max(std::min(shown_until_ns_, oldest_open_run_ns_), now - longest_run_ns - options_.interval_ns)));
    if (!trace.recording) return false;
    trace.model = find_recorded_layers(trace).model;
    // A flight recorder's window may be shorter than the interval.
    const int64_t from_ns =
        std::max(shown_until_ns_, trace.lifetime ? std::min(trace.lifetime->window_began_ns, now - 1) : 0);
    // Until a first run has ended, its operators would be taken for work outside runs.
    const bool is_in_first_run = trace.runs.empty() && oldest_open_run_ns_ != INT64_MAX;
    update(is_in_first_run ? std::vector<ModelActivity>() : activity_in(trace, from_ns, now));
    frame_.command = trace.recording->command;
    frame_.elapsed_ns = now - began_ns_;
    frame_.warnings = trace.notices;
    append(frame_.warnings, trace.recording->warnings.all());
    if (trace.source.dropped > 0)
      frame_.warnings.push_back(
          Warning{"trace-full", "some events did not fit in the trace, so a rate may be too low"});
    shown_until_ns_ = now;
    frames_ = (now - began_ns_) / options_.interval_ns;
    return show_(frame_) && !is_last;
  }

 private:
  // The trace has no Recording if it is not live.
  Result<Trace> read(int64_t from_ns) {
    RecentSpans recent = TRY(read_recent_spans(trace_, from_ns));
    oldest_open_run_ns_ = recent.oldest_open_run_ns.value_or(INT64_MAX);
    return std::move(recent.trace);
  }

  void update(std::vector<ModelActivity> active) {
    std::erase_if(frame_.models, [](const ModelActivity& model) { return !model.latency && !model.hottest.empty(); });
    for (ModelActivity& model : frame_.models) model = {model.name};
    for (ModelActivity& model : active) {
      const auto known = std::ranges::find(frame_.models, model.name, &ModelActivity::name);
      (known != frame_.models.end() ? *known : frame_.models.emplace_back()) = std::move(model);
    }
  }

  const TopOptions& options_;
  Path trace_;
  const std::function<bool(const TopFrame&)>& show_;
  TopFrame frame_;
  int64_t began_ns_ = 0;
  int64_t frames_ = 0;
  int64_t shown_until_ns_ = 0;
  int64_t oldest_open_run_ns_ = INT64_MAX;
};

Result<> watch_process(const TopOptions& options, const std::function<bool(const TopFrame&)>& show,
                       const std::function<bool()>& goes_on) {
  const ScratchFolder scratch = TRY(ScratchFolder::create());
  const RecordOptions recording{.process = options.process,
                                .output = scratch.path() / "top.trace",
                                .max_bytes = scratch_trace_bytes,
                                .last_ns = options.interval_ns + 10 * second_ns,
                                .modules = true};
  Watcher watcher(options, recording.output, show);
  Result<bool> is_watching = true;
  TRY(record_process(recording, [&] { return goes_on() && (is_watching = watcher.advance()).value_or(false); }));
  return is_watching.map([](bool) {});
}

}  // namespace

Result<> watch(const TopOptions& options, const std::function<bool(const TopFrame&)>& show,
               const std::function<bool()>& goes_on) {
  catch_interrupts();
  if (options.process) return watch_process(options, show, goes_on);
  Watcher watcher(options, options.trace, show);
  while (interrupt_count() == 0 && goes_on() && TRY(watcher.advance()))
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return {};
}

}  // namespace opscope
