// A worker for the paired sampler whose "model" is a peer to compare with, timed by a plain loop.

#include <chrono>
#include <cstdlib>
#include <functional>

#include "common/tracefile/recorder.h"
#include "inside/runtimes/xnnpack/runner.h"

#ifdef TRACY_ENABLE
#include <tracy/Tracy.hpp>
#endif

namespace opscope {
namespace {

using Work = std::function<void()>;

// A run of the small peers is this many operations, so its time in microseconds is one's in nanoseconds.
constexpr int operations = 1000;

Work repeated(auto operation) {
  return [operation] {
    for (int i = 0; i < operations; ++i) operation();
  };
}

Result<Work> builtin(const LoadRequest& request) {
  const std::shared_ptr<Runner> runner = xnnpack::make_runner();
  TRY(runner->prepare(request));
  const auto specs = TRY(runner->load(request));
  const auto inputs = std::make_shared<std::vector<Input>>(TRY(make_inputs(specs, {}, {})));
  TRY(runner->bind(*inputs));
  return [runner, inputs] {
    if (!runner->invoke()) std::abort();
  };
}

Result<Work> make_work(const LoadRequest& request) {
  if (request.model == "two-counter-readings") {
    return repeated([] {
      const uint64_t start = tracefile::ticks(tracefile::Clock::counter);
      asm volatile("" : : "r"(tracefile::ticks(tracefile::Clock::counter) - start));
    });
  }
  if (request.model == "span") {
    TRY(recorder::attach(std::getenv(recorder::trace_variable)));
    return repeated([site = recorder::define(Site{.name = "span"})] {
      if (recorder::enabled()) const recorder::Scope span(site, 1);
    });
  }
#ifdef TRACY_ENABLE
  if (request.model == "tracy-zone") return repeated([] { ZoneScopedN("zone"); });
#endif
  return builtin(request);
}

// One sample a slice for the small peers: their mean, so that the rare slow operation that claims
// memory is paid for.
std::vector<RunSample> run(const Work& work, const Slice& slice, bool as_mean) {
  using Clock = std::chrono::steady_clock;
  std::vector<RunSample> runs(slice.runs, {slice.mode});
  int64_t total_ns = 0;
  for (RunSample& sample : runs) {
    const auto start = Clock::now();
    work();
    total_ns += sample.duration_ns = std::chrono::nanoseconds(Clock::now() - start).count();
  }
  for (RunSample& sample : runs) sample.duration_ns = as_mean ? total_ns / slice.runs : sample.duration_ns;
  return runs;
}

Result<> serve_plainly() {
  Work work;
  bool as_mean = false;
  while (true) {
    const auto request = TRY(receive_message(worker_channel_fd).and_then(wire::decode<Request>));
    Reply reply;
    if (request.load) {
      work = TRY(make_work(*request.load));
      as_mean = !request.load->model.starts_with("builtin:");
    }
    if (!request.slices.empty()) reply.runs = run(work, request.slices[0], as_mean);
    TRY(send_message(worker_channel_fd, wire::encode(reply)));
  }
}

}  // namespace
}  // namespace opscope

int main() {
  std::fputs(opscope::serve_plainly().error().message.c_str(), stderr);
  std::_Exit(1);
}
