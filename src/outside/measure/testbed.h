// The machine as the samplers and the tuner see it: its workers, clock, cores and randomness. They touch it in no other
// way, so the tests can run them on a simulated machine.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "outside/machine/load.h"
#include "outside/measure/worker.h"

namespace opscope {

class Testbed {
 public:
  Testbed() = default;
  Testbed(const Testbed&) = delete;
  Testbed& operator=(const Testbed&) = delete;
  virtual ~Testbed() = default;

  // Returns once the model is loaded.
  virtual Result<std::unique_ptr<TimedWorker>> start_worker(const WorkerSpec& spec) = 0;

  // The same clock that the workers time their runs with.
  virtual int64_t now_ns() = 0;

  // Returns a seed for a random number generator.
  virtual uint32_t new_seed() = 0;

  // The cores that workers may run on.
  virtual std::vector<int> cores() = 0;

  // The CPU time that workers may use together, in cores. Empty if it has no limit.
  virtual std::optional<double> cpu_quota() = 0;

  // The total time of these cores so far, and the part of it that other processes used.
  virtual CoreTime core_time(const std::vector<int>& cores) = 0;

  // Whether the user has asked to stop, as with Ctrl-C.
  virtual bool is_interrupted() = 0;
};

Testbed& this_machine();

}  // namespace opscope
