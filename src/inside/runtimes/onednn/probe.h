// The probe for oneDNN. oneDNN reports each primitive to an ITT collector library, and libopscope acts as that
// collector. So the probe also sees a copy of oneDNN that is linked into another library.
#pragma once

#include "inside/probe/itt.h"
#include "inside/probe/probe.h"

namespace opscope::onednn {

extern const itt::Subscriber primitives;

Result<> attach(const Library& library);

inline constexpr Probe probe{.runtime = "onednn",
                             .symbols = "dnnl_primitive_execute",
                             .attach = attach,
                             .misses_when_late = "every primitive, if it has run one already",
                             .itt_subscriber = &primitives};

std::span<const Probe> probes();

}  // namespace opscope::onednn
