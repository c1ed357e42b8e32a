#include "outside/sampling/code_sampler.h"

#include <csignal>
#include <random>

#include "common/base/units.h"
#include "common/tracefile/clock.h"

namespace opscope {
namespace {

using sampling::PerfEvent;

constexpr size_t most_samples = 4'000'000;
constexpr int64_t python_period_ns = 5 * millisecond_ns;
constexpr int64_t reading_period_ns = 20 * millisecond_ns;
// The cores' buffers are read one after another, so the newest events may still have older ones to come.
constexpr int64_t ordering_delay_ns = 2 * millisecond_ns;
constexpr int64_t time_over_cost = 50;  // With many Python threads, sampling slows down to keep to this.
constexpr int searches_for_python = 25;

bool may_be_python(const std::string& path) {
  const std::string name = Path(path).filename();
  return name.starts_with("python") || name.starts_with("libpython");
}

int64_t own_cpu_ns() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * second_ns + time.tv_nsec;
}

}  // namespace

CodeSampler::CodeSampler(std::optional<pid_t> process, int64_t period_ns, int64_t from_ns) {
  samples_.widest = sampling::widest_vectors_of_this_processor();
  if (auto events = sampling::PerfEvents::open(process, period_ns)) {
    events_ = std::move(*events);
    samples_.period_ns = period_ns;
    samples_.sees_kernel = events_->sees_kernel();
  } else {
    warnings_.push_back(Warning{
        "no-samples", fmt::format("native code is not sampled: {}; {}", events.error().message, events.error().hint)});
  }
  for (const MappedRegion& region : process ? mapped_regions(*process) : std::vector<MappedRegion>()) {
    if (region.has_code()) follow({.kind = PerfEvent::Kind::mapping, .process = *process, .region = region});
  }
  look_for_python();
  samples_.began_ns = std::max(now_ns(), from_ns);
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

// A sample of Python stands for the time since the one before. The pauses vary, like the period of native samples.
void CodeSampler::run(const std::stop_token& stop) {
  // The signals are for the thread that waits for the program.
  sigset_t all{};
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  std::minstd_rand random(std::random_device{}());
  int64_t pause_ns = python_period_ns;
  for (int64_t sampled_ns = now_ns(), read_ns = 0; !stop.stop_requested() && count_ < most_samples;) {
    std::this_thread::sleep_for(
        std::chrono::nanoseconds(std::uniform_int_distribution<int64_t>(pause_ns / 2, pause_ns * 3 / 2)(random)));
    const int64_t now = now_ns();
    const int64_t cpu_before_ns = own_cpu_ns();
    sample_python(now - std::exchange(sampled_ns, now));
    // Only a lasting cost changes the pause, or it would depend on what the last sample had found.
    const int64_t wanted_ns = time_over_cost * (own_cpu_ns() - cpu_before_ns);
    pause_ns = std::clamp((15 * pause_ns + wanted_ns) / 16, python_period_ns, 500 * millisecond_ns);
    if (pythons_.empty()) pause_ns = reading_period_ns;
    if (now - read_ns < reading_period_ns) continue;
    read_ns = now;
    take_events(now - ordering_delay_ns);
    look_for_python();
  }
}

SampledThread* CodeSampler::thread_with_room(pid_t process, pid_t thread, int64_t time_ns) {
  if (time_ns < samples_.began_ns || count_ == most_samples) return nullptr;
  if (++count_ == most_samples) samples_.ended_ns = time_ns;
  const auto [sampled, is_new] = threads_.try_emplace({process, thread});
  if (!is_new) return &sampled->second;
  const auto [inner, is_new_process] = inner_processes_.try_emplace(process);
  if (is_new_process) inner->second = sampling::inner_id(process, "NStgid").value_or(process);
  sampled->second.process = inner->second;
  sampled->second.thread = inner->second == process ? thread : sampling::inner_id(thread, "NSpid").value_or(thread);
  return &sampled->second;
}

void CodeSampler::follow(const PerfEvent& event) {
  native_.follow(event);
  if (event.kind == PerfEvent::Kind::exec || event.kind == PerfEvent::Kind::exit) {
    pythons_.erase(event.process);
    searches_left_.erase(event.process);
  } else if (event.kind == PerfEvent::Kind::fork ? pythons_.contains(event.thread) : may_be_python(event.region.path)) {
    if (!pythons_.contains(event.process)) searches_left_[event.process] = searches_for_python;
  }
}

void CodeSampler::take_events(int64_t until_ns) {
  if (!events_) return;
  for (const PerfEvent& event : events_->take(until_ns)) {
    if (event.kind != PerfEvent::Kind::sample) {
      follow(event);
    } else if (SampledThread* thread = thread_with_room(event.process, event.thread, event.time_ns)) {
      thread->native.push_back({event.time_ns, native_.number_of(event), static_cast<uint32_t>(samples_.period_ns)});
    }
  }
}

void CodeSampler::look_for_python() {
  // Without the kernel's events, nothing tells when the program has loaded its libraries.
  if (const pid_t program = program_.exchange(0); program != 0 && !events_)
    searches_left_[program] = searches_for_python;
  for (const auto& [process, left] : std::exchange(searches_left_, {})) {
    auto frames = sampling::PythonFrames::open(process);
    if (!frames) {
      const auto warning =
          Warning{"no-python-frames", "a process's Python functions are not named: " + frames.error().message};
      if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(warning);
    } else if (*frames) {
      pythons_.try_emplace(process, process, std::move(**frames));
    } else if (left > 1) {
      searches_left_[process] = left - 1;
    }
  }
}

void CodeSampler::sample_python(int64_t weight_ns) {
  for (auto& entry : pythons_) {
    entry.second.sample([&](pid_t id, const CodeLocation& frame) {
      const int64_t time_ns = now_ns();
      if (SampledThread* thread = thread_with_room(entry.first, id, time_ns))
        thread->python.push_back({time_ns, location_numbers_.try_emplace(frame, location_numbers_.size()).first->second,
                                  static_cast<uint32_t>(std::min(weight_ns, second_ns))});
    });
  }
}

void CodeSampler::stop() {
  if (!thread_.joinable()) return;
  const int64_t ended_ns = now_ns();
  thread_ = {};
  pythons_.clear();
  take_events(ended_ns);
  if (count_ < most_samples) {
    samples_.ended_ns = std::max(ended_ns, samples_.began_ns);
  } else {
    warnings_.push_back(
        Warning{"samples-lost", fmt::format("sampling stopped after {}, at its limit of {}",
                                            format_duration(static_cast<double>(samples_.ended_ns - samples_.began_ns)),
                                            plural(most_samples, "sample"))});
  }
  if (events_ && events_->lost() > 0)
    warnings_.push_back(Warning{"samples-lost", fmt::format("opscope fell behind, and the kernel dropped {}",
                                                            plural(events_->lost(), "sample"))});
  events_.reset();
}

SampledCode CodeSampler::finish() && {
  stop();
  std::vector<uint32_t> location_of_address;
  for (const CodeLocation& location : native_.describe_all())
    location_of_address.push_back(location_numbers_.try_emplace(location, location_numbers_.size()).first->second);
  samples_.locations.resize(location_numbers_.size());
  for (const auto& [location, number] : location_numbers_) samples_.locations[number] = location;
  for (auto& [ids, thread] : threads_) {
    for (CodeSample& sample : thread.native) sample.location = location_of_address[sample.location];
    std::ranges::stable_sort(thread.native, {}, &CodeSample::time_ns);
    samples_.threads.push_back(std::move(thread));
  }
  return {std::move(samples_), std::move(warnings_)};
}

}  // namespace opscope
