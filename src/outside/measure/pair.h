// Starts one fresh pair of worker processes, and times them against each other.
#pragma once

#include <functional>
#include <span>

#include "outside/measure/budget.h"
#include "outside/measure/testbed.h"

namespace opscope {

// What observes a worker while it is timed. The benchmarks vary this to measure each profiler's overhead.
enum class Instrumentation : uint8_t {
  no_profiler,
  idle_probe,  // The probe is attached but switched off, as in the unprofiled runs of `run`.
  probe,
  runtime_profiler,
};

// One side of a comparison.
struct Contender {
  WorkerSpec spec;  // Its trace and profile folder are filled in for each pair, and its cores may be narrowed.
  Instrumentation instrumentation = Instrumentation::no_profiler;
  bool may_be_pinned = true;  // False if it uses a device, or more threads than `spec.load.threads`.
  double items = 1;           // How many inputs one run processes. Costs are compared per input.
};

// What is compared: the elapsed time of a run, or its CPU time over all threads.
enum class Cost : uint8_t { time, cpu };

struct PairRule {
  size_t number = 0;  // The pair's place in a series. It decides the core, and which side's process starts first.
  Budget budget;
  Cost cost = Cost::time;
  bool with_values = false;  // Whether to fetch the values of both sides' inputs and outputs at the end.
  // If set, it is given Pair::rounds after each round, and can end the pair before the budget is spent.
  std::function<bool(std::span<const double>)> has_enough;
  size_t earlier_rounds = 0;  // With examples, the pair goes on through the set from where this many rounds got to.
};

struct PairSide {
  Loaded loaded;
  std::vector<RunSample> runs;  // Warm-up included.
  double median_ns = 0;         // Warm-up not included.
  double cpu_ns = 0;            // The mean CPU time of a run, over all threads.
  int64_t peak_bytes = 0;       // The peak resident memory, less what the worker used before it loaded the model.
  Finished finished;            // Empty unless PairRule::with_values is set.
};

struct Pair {
  PairSide a;
  PairSide b;
  std::vector<double> rounds;  // For each round, the logarithm of B's time per input over A's.
  double log_ratio = 0;        // The logarithm of B's cost per input over A's.
  int64_t preparing_ns = 0;    // How long it took to start, load and warm up both sides.
  int64_t measured_ns = 0;     // How long the rounds took after that.
  CoreTime core_time;          // How the cores were used during the rounds. `others_ns` excludes the two workers.
};

// The cores to pin one side of a pair to. If both sides are single-threaded, each gets one of its cores, and the next
// one in the next pair. So sides that have the same cores share one. Any other side keeps the cores of its `spec`.
std::vector<int> cores_for(const Contender& side, const Contender& other, size_t pair,
                           Testbed& testbed = this_machine());

// The cores that either side may run on.
std::vector<int> cores_of_pair(const Contender& a, const Contender& b, Testbed& testbed);

Result<Pair> sample_pair(const Contender& a, const Contender& b, const PairRule& rule, Testbed& testbed);

}  // namespace opscope
