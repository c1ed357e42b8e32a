// Each peak is the best of many short trials. The kernels take turns, so a period in which the machine is slow cannot
// spoil all the trials of any one kernel.

#include "outside/machine/peaks.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <functional>
#include <future>
#include <thread>

#include "common/base/files.h"
#include "common/base/resident.h"
#include "common/base/units.h"
#include "common/tracefile/clock.h"
#include "outside/machine/caches.h"
#include "outside/machine/core_choice.h"
#include "outside/machine/kernels.h"
#include "outside/machine/load.h"
#include "outside/machine/machine.h"
#include "outside/machine/topology.h"

namespace opscope {
namespace {

constexpr int64_t one_thread_ns = 600 * millisecond_ns;
constexpr int64_t all_threads_ns = 500 * millisecond_ns;
constexpr int64_t trial_ns = 250'000;
constexpr int trials_per_turn = 6;  // The first trials of a turn fill the cache and power up the wide vector units.
constexpr size_t mebibyte = size_t{1} << 20;

// One kernel with its arguments.
struct PeakLoop {
  // Does a piece of work that is much shorter than a trial, and returns the number of MACs or bytes.
  std::function<int64_t(int thread)> step;
  std::function<void(int thread)> prepare;  // If set, it is called before each turn, and is not timed.
  double best = 0;                          // The best trial's MACs or bytes per second, over all threads.
};

// This barrier spins, because waking a sleeping core takes as long as a trial.
class SpinBarrier {
 public:
  explicit SpinBarrier(int threads) : threads_(threads) {}

  void wait() {
    const int64_t round = arrivals_++ / threads_;
    while (arrivals_ < (round + 1) * threads_) std::this_thread::yield();
  }

 private:
  int threads_;
  std::atomic<int64_t> arrivals_ = 0;
};

// Runs the trials of all the loops until the time is up. Every thread calls run_on(), and they stay in step.
class TrialRunner {
 public:
  TrialRunner(std::vector<PeakLoop>& loops, int threads, int64_t time_ns)
      : loops_(loops), barrier_(threads), thread_trials_(threads), deadline_ns_(now_ns() + time_ns) {}

  void run_on(int thread) {
    do {
      for (PeakLoop& loop : loops_) {
        if (loop.prepare) loop.prepare(thread);
        for (int i = 0; i < trials_per_turn; ++i) trial(loop, thread);
      }
      barrier_.wait();
      if (thread == 0) over_ = now_ns() > deadline_ns_;
      barrier_.wait();
    } while (!over_);
  }

 private:
  struct alignas(64) ThreadTrial {
    int64_t start_ns, end_ns, amount;
  };

  // A trial lasts from the first thread's start to the last thread's end. Adding up each thread's own rate would be too
  // high if the threads had run one after another.
  void trial(PeakLoop& loop, int thread) {
    barrier_.wait();
    ThreadTrial& mine = thread_trials_[thread] = {now_ns(), 0, 0};
    do mine.amount += loop.step(thread);
    while ((mine.end_ns = now_ns()) - mine.start_ns < trial_ns);
    barrier_.wait();
    if (thread != 0) return;
    ThreadTrial all = {INT64_MAX, 0, 0};
    for (const ThreadTrial& part : thread_trials_)
      all = {std::min(all.start_ns, part.start_ns), std::max(all.end_ns, part.end_ns), all.amount + part.amount};
    loop.best = std::max(loop.best,
                         static_cast<double>(all.amount) * second_ns / static_cast<double>(all.end_ns - all.start_ns));
  }

  std::vector<PeakLoop>& loops_;
  SpinBarrier barrier_;
  std::vector<ThreadTrial> thread_trials_;
  int64_t deadline_ns_;
  bool over_ = false;
};

// One large buffer, divided equally among the threads.
struct Arena {
  char* start;
  size_t bytes_per_thread;
  struct alignas(64) Cursor {
    size_t offset = 0;
  };
  std::vector<Cursor> cursors;  // For each thread, how far its pass through main memory has come.

  float* at(int thread, size_t offset) const {
    return reinterpret_cast<float*>(start + thread * bytes_per_thread + offset);
  }
};

// Measures a cache's bandwidth by going over the same `bytes` repeatedly, so that they stay in that cache.
PeakLoop cache_loop(MemoryKernel kernel, const Arena& arena, size_t bytes) {
  const auto step = [=, &arena](int thread) {
    int64_t moved = 0;
    while (moved < static_cast<int64_t>(4 * mebibyte)) moved += kernel(arena.at(thread, 0), bytes / sizeof(float));
    return moved;
  };
  return {step, step};
}

// Measures main memory's bandwidth. Each step continues where the last one ended, so it never finds its data in a
// cache. The first `skipped` bytes are left out, because the cache loops keep them cached.
PeakLoop memory_loop(MemoryKernel kernel, Arena& arena, size_t skipped) {
  return {[=, &arena](int thread) {
    size_t& offset = arena.cursors[thread].offset;
    offset = offset < skipped || offset + 2 * mebibyte > arena.bytes_per_thread ? skipped : offset + mebibyte;
    return kernel(arena.at(thread, offset), mebibyte / sizeof(float));
  }};
}

// How many bytes each thread uses to measure a level of cache: half of its share of that cache. Beyond L1, this is kept
// between 1.5 and 4 times its share of the previous level, which is enough to overflow that level.
size_t working_set(const std::vector<MemoryPeak>& caches, size_t level, int threads) {
  const auto share = [&](size_t i) {
    return static_cast<size_t>(caches[i].size_bytes) * std::min(caches[i].copies, threads) / threads;
  };
  const size_t bytes =
      level == 0 ? share(0) / 2 : std::clamp(share(level) / 2, share(level - 1) * 3 / 2, share(level - 1) * 4);
  return std::max<size_t>(bytes / 1024, 1) * 1024;
}

// The arena is four times the size of the last-level caches, within limits that suit the machine's memory.
size_t arena_bytes(const std::vector<MemoryPeak>& caches, size_t threads) {
  const size_t cached = caches.empty() ? 0 : caches.back().size_bytes * caches.back().copies;
  const size_t room = physical_memory_bytes() / 8;
  return std::max(std::min(std::clamp(4 * cached, 128 * mebibyte, 768 * mebibyte), room), threads * 8 * mebibyte);
}

// Calls `work` on `count` threads. No thread begins until all have been created: if one could not be created, the
// others would wait for it at the barrier forever. The threads are pinned if there is one for each core. If there are
// fewer, as under a CPU quota, the system knows better which of the cores are free.
Result<> run_on_threads(int count, const std::vector<int>& cores, const std::function<void(int)>& work) {
  std::promise<bool> all_started;
  const std::shared_future<bool> go = all_started.get_future();
  std::vector<Result<>> confined(count);
  std::vector<std::jthread> threads;
  try {
    for (int thread = 0; thread < count; ++thread) {
      threads.emplace_back([&, go, thread] {
        confine_to(count == std::ssize(cores) ? std::vector{cores[thread]} : cores);
        if (go.get()) work(thread);
        confined[thread] = check_still_confined(0, cores);
      });
    }
  } catch (const std::system_error& error) {
    all_started.set_value(false);
    return fail(ErrorId::system,
                fmt::format("cannot start a thread for each core to measure the peaks: {}", error.what()),
                "raise ulimit -u or -v, or use fewer cores with --cores");
  }
  all_started.set_value(true);
  threads.clear();  // Waits for them.
  for (const Result<>& result : confined) TRY(Result<>(result));
  return {};
}

// Fills in one member of every Rate in `peaks`: `one_thread` or `all_threads`. `peaks.compute[i]` is for `kernels[i]`.
Result<> measure_rates(Peaks& peaks, double Rate::* member, const std::vector<ComputeKernel>& kernels, int threads,
                       const std::vector<int>& cores, const Mapping& buffer) {
  Arena arena{buffer.get(), buffer.get_deleter().size / threads / mebibyte * mebibyte,
              std::vector<Arena::Cursor>(threads)};
  std::vector<PeakLoop> loops;
  std::vector<Rate*> rates;
  for (size_t i = 0; i < kernels.size(); ++i) {
    loops.push_back({[run = kernels[i].run](int) { return run(2000); }});
    rates.push_back(&peaks.compute[i].macs);
  }
  size_t bytes = 0;
  for (size_t level = 0; level < peaks.memory.size(); ++level) {
    MemoryPeak& peak = peaks.memory[level];
    if (peak.size_bytes != 0) bytes = std::min(working_set(peaks.memory, level, threads), arena.bytes_per_thread / 2);
    for (const MemoryKernel kernel : {read_memory, update_memory, add_memory}) {
      loops.push_back(peak.size_bytes != 0 ? cache_loop(kernel, arena, bytes) : memory_loop(kernel, arena, bytes));
      rates.push_back(kernel == read_memory ? &peak.read_bytes : &peak.mixed_bytes);
    }
  }

  TrialRunner runner(loops, threads, member == &Rate::one_thread ? one_thread_ns : all_threads_ns);
  TRY(run_on_threads(threads, cores, [&](int thread) { runner.run_on(thread); }));
  for (size_t i = 0; i < loops.size(); ++i) rates[i]->*member = std::max(rates[i]->*member, loops[i].best);
  return {};
}

// Keeps the fastest kernel of each element type. FP32's also stands in for FP16, because runtimes convert FP16 to FP32
// on a processor that has no FP16 arithmetic.
std::vector<ComputePeak> best_of_each_type(std::vector<ComputePeak> measured) {
  const auto speed = [](const ComputePeak& peak) { return peak.macs.one_thread; };
  std::ranges::stable_sort(measured, std::greater(), speed);
  const ComputePeak fp32 = *std::ranges::find(measured, ElementType::fp32, &ComputePeak::type);
  measured.push_back({ElementType::fp16, fp32.instructions + ", as fp32", fp32.macs});
  std::ranges::stable_sort(measured, std::greater(), speed);
  std::vector<ComputePeak> best;
  for (const ElementType type : {ElementType::fp32, ElementType::fp16, ElementType::int8}) {
    if (const auto peak = std::ranges::find(measured, type, &ComputePeak::type); peak != measured.end())
      best.push_back(*peak);
  }
  return best;
}

}  // namespace

Result<FreshPeaks> measure_peaks(const Machine& machine) {
  const std::vector<int>& cores = machine.used_cores;
  const std::vector<Cluster> parts = clusters_among(machine.clusters, cores);
  const int threads = usable_core_count(machine);
  const LoadMeter meter(cores);
  Peaks peaks{threads, {}, find_caches(cores)};
  const size_t size = arena_bytes(peaks.memory, threads);
  peaks.memory.push_back({"memory"});
  std::vector<ComputeKernel> kernels = assembly_kernels();
  kernels.insert(kernels.begin(), fp32_kernel());
  for (const ComputeKernel& kernel : kernels) peaks.compute.push_back({kernel.type, kernel.instructions});

  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED)
    return fail_errno(ErrorId::out_of_memory, "cannot measure the memory's bandwidth", "raise ulimit -v");
  const Mapping buffer(static_cast<char*>(address), Unmap{size});
  madvise(address, size, MADV_HUGEPAGE);
  // Each thread is the first to touch its own part, so on a NUMA machine that part is allocated near its core.
  const size_t part = size / threads / mebibyte * mebibyte;
  TRY(run_on_threads(threads, cores, [&](int thread) {
    std::memset(buffer.get() + thread * part, 1, thread + 1 < threads ? part : size - thread * part);
  }));

  TRY(measure_rates(peaks, &Rate::one_thread, kernels, 1, parts.empty() ? cores : parts[0].cores, buffer));
  TRY(measure_rates(peaks, &Rate::all_threads, kernels, threads, cores, buffer));
  if (threads == 1) {
    // With one core, both measurements were of the same thing, so both get the better result.
    const auto merge = [](Rate& rate) {
      rate.one_thread = rate.all_threads = std::max(rate.one_thread, rate.all_threads);
    };
    for (ComputePeak& peak : peaks.compute) merge(peak.macs);
    for (MemoryPeak& level : peaks.memory) merge(level.read_bytes), merge(level.mixed_bytes);
  }
  peaks.compute = best_of_each_type(std::move(peaks.compute));
  // A virtual machine may not be told of its host's load. All its cores together are then slower than one.
  const Rate& fp32 = peaks.compute[0].macs;
  const bool is_busy = meter.other_load(0).value_or(0) >= busy_load || fp32.all_threads < fp32.one_thread / 2;
  return FreshPeaks{std::move(peaks), is_busy};
}

}  // namespace opscope
