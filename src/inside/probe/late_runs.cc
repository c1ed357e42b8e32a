#include "inside/probe/late_runs.h"

#include <map>

#include "inside/probe/delegation.h"
#include "inside/probe/probe.h"

namespace opscope {
namespace {

struct LateModel {
  uint32_t model = 0;
  uint32_t operators = 0;
};

// Set during such a run, because the runtime may call another that was loaded early too.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_in_late_run = false;

LateModel sites_of(const void* address, std::string_view runtime) {
  static auto* models = new std::map<const void*, LateModel>;
  const auto lock = lock_probes();
  LateModel& sites = (*models)[address];
  if (sites.model != 0) return sites;
  sites.model = define_model(fmt::format("{} model", runtime), runtime);
  sites.operators = recorder::define(Site{.name = "operators that cannot be seen",
                                          .type = "unseen",
                                          .model = sites.model,
                                          .dialect = std::string(dialects::plain)});
  return sites;
}

}  // namespace

bool is_detached() { return attachment.is_from_outside && !recorder::is_open(); }

LateRun::LateRun(const void* model, std::string_view runtime) {
  if (!attachment.is_from_outside || !recorder::enabled() || is_in_late_run || delegation::running.site != 0) return;
  const LateModel sites = sites_of(model, runtime);
  is_in_late_run = true;
  invocation_.emplace(sites.model);
  span_ = recorder::OpenSpan(sites.operators);
}

LateRun::~LateRun() {
  span_.end();
  if (invocation_) is_in_late_run = false;
}

void LateRun::fail_if(bool has_failed) const {
  if (has_failed && invocation_) invocation_->fail();
}

}  // namespace opscope
