#include "inside/probe/runs.h"

#include <sys/resource.h>

namespace opscope {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local int depth = 0;

RunUsage thread_usage() {
  rusage used{};
  getrusage(RUSAGE_THREAD, &used);
  timespec cpu{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);  // getrusage's times move only with the scheduler's tick
  return {.cpu_ns = cpu.tv_sec * 1'000'000'000 + cpu.tv_nsec,
          .preemptions = used.ru_nivcsw,
          .waits = used.ru_nvcsw,
          .page_faults = used.ru_minflt + used.ru_majflt,
          .system_ns = used.ru_stime.tv_sec * 1'000'000'000 + used.ru_stime.tv_usec * 1000};
}

}  // namespace

OpenRun::OpenRun(uint32_t site) : begun_(true) {
  if (depth++ == 0) before_ = thread_usage();
  span_ = recorder::OpenSpan(site);
}

void OpenRun::end() const {
  if (!begun_) return;
  span_.end();
  if (--depth != 0 || !recorder::enabled()) return;
  const RunUsage after = thread_usage();
  recorder::write(RunUsage{span_.start(), after.cpu_ns - before_.cpu_ns, after.preemptions - before_.preemptions,
                           after.waits - before_.waits, after.page_faults - before_.page_faults,
                           after.system_ns - before_.system_ns});
}

uint32_t define_model(std::string_view name, std::string_view runtime) {
  return recorder::define_model(
      {.level = Level::scope, .role = Role::run, .name = std::string(name), .type = std::string(runtime)});
}

}  // namespace opscope
