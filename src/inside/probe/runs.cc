#include "inside/probe/runs.h"

#include <sched.h>
#include <unistd.h>

namespace opscope {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local int depth = 0;

}  // namespace

OpenRun::OpenRun(uint32_t site) : begun_(true) {
  if (depth++ == 0) before_ = thread_usage();
  span_ = recorder::OpenSpan(site);
}

void OpenRun::fail() const {
  if (begun_ && recorder::is_open()) recorder::write(RunFailure{span_.start(), static_cast<uint32_t>(gettid())});
}

void OpenRun::end() const {
  if (!begun_) return;
  span_.end();
  if (--depth != 0 || !recorder::enabled()) return;
  const ResourceUsage used = thread_usage() - before_;
  const int core = sched_getcpu();
  recorder::write(RunUsage{span_.start(), used.cpu_ns, used.preemptions, used.waits, used.page_faults, used.system_ns,
                           core < 0 ? std::nullopt : std::optional(core)});
}

uint32_t define_model(std::string_view name, std::string_view runtime) {
  return recorder::define_model({.level = Level::scope,
                                 .role = Role::run,
                                 .name = std::string(name),
                                 .type = std::string(runtime),
                                 .dialect = std::string(dialects::plain)});
}

}  // namespace opscope
