// Turns the events of a profile by JAX or TensorFlow into a Trace.
#pragma once

#include "outside/import/xla/events.h"

namespace opscope::xla {

Trace assemble(Events events);

}  // namespace opscope::xla
