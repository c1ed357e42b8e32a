// The detectors that work for any runtime. docs/findings.md gives their rules.
#pragma once

#include "outside/findings/context.h"

namespace opscope::findings {

std::optional<Problem> not_delegated(const FindingContext& context);
std::optional<Problem> unfolded_batchnorm(const FindingContext& context);
std::optional<Problem> float_in_quantized(const FindingContext& context);
std::optional<Problem> layout_churn(const FindingContext& context);
std::optional<Problem> far_from_peak(const FindingContext& context);
std::optional<Problem> scalar_code(const FindingContext& context);
std::optional<Problem> python_bound(const FindingContext& context);

std::optional<Problem> fresh_pages(const FindingContext& context);
std::optional<Problem> leak(const FindingContext& context);
std::optional<Problem> grown_arena(const FindingContext& context);

std::optional<Problem> thread_imbalance(const FindingContext& context);
std::optional<Problem> throttled(const FindingContext& context);
std::optional<Problem> too_many_threads(const FindingContext& context);
std::optional<Problem> spinning(const FindingContext& context);
std::optional<Problem> busy_machine(const FindingContext& context);
std::optional<Problem> slows_when_hot(const FindingContext& context);

std::optional<Problem> slow_first_run(const FindingContext& context);
uint32_t workload_of_first_run(const FindingContext& context);  // valid only if slow_first_run() found a problem

std::optional<Problem> device_sync(const FindingContext& context);
std::optional<Problem> launch_bound(const FindingContext& context);

}  // namespace opscope::findings
