// The probes for LiteRT: one for its C API, and one for the separate copy inside its Python package.
#pragma once

#include "inside/probe/probe.h"

namespace opscope::litert {

Result<> attach(const Library& library);
Result<> attach_python(const Library& library);
void watch_imported_package();

inline constexpr Probe probe{.runtime = "litert",
                             .symbols = "LiteRtCreateCompiledModel",
                             .attach = attach,
                             .misses_when_late = "the models that were compiled before",
                             .misses_when_attached = misses_of_late_runs};

inline constexpr Probe python_probe{.runtime = "litert",
                                    .symbols = "Wrapped_PyInit__pywrap_litert_interpreter_wrapper",
                                    .attach = attach_python,
                                    .misses_when_late = "the models of its Python package",
                                    .misses_when_attached = misses_of_late_runs,
                                    .catch_up = watch_imported_package};

std::span<const Probe> probes();

}  // namespace opscope::litert
