// The entry points through which a worker reads the probes' breadcrumbs, and observes their tensors.

#include "inside/probe/breadcrumb.h"
#include "inside/probe/observing.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] void __opscope_add_operators(opscope::Position* position) noexcept {
  opscope::BreadcrumbTrail::describe_this_thread(*position);
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] void __opscope_set_observer(opscope::TensorObserver* observer) noexcept {
  opscope::tensor_observer = observer;
}
