#include "outside/measure/testbed.h"

#include <random>

#include "common/tracefile/clock.h"
#include "outside/machine/core_list.h"
#include "outside/machine/cpu_quota.h"
#include "outside/measure/interrupt.h"

namespace opscope {
namespace {

class ThisMachine final : public Testbed {
 public:
  Result<std::unique_ptr<TimedWorker>> start_worker(const WorkerSpec& spec) override {
    return std::make_unique<Worker>(TRY(Worker::start(spec)));
  }
  int64_t now_ns() override { return opscope::now_ns(); }
  uint32_t new_seed() override { return std::random_device()(); }
  std::vector<int> cores() override { return allowed_cores(); }
  std::optional<double> cpu_quota() override { return opscope::cpu_quota(); }
  CoreTime core_time(const std::vector<int>& cores) override { return read_core_time(cores); }
  bool is_interrupted() override { return interrupt_count() > 0; }
};

}  // namespace

Testbed& this_machine() {
  static ThisMachine machine;
  return machine;
}

}  // namespace opscope
