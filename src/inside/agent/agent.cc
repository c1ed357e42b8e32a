// The library that sits in a profiled process: it notices runtimes as they load and attaches their probes.

#include <array>
#include <cstdlib>

#include "common/tracefile/recorder.h"
#include "inside/probe/counters.h"
#include "inside/runtimes/onnxruntime/probe.h"
#include "inside/runtimes/xnnpack/probe.h"

namespace opscope {
namespace {

constexpr std::array probes = {xnnpack::probe, onnxruntime::probe};

// The loader's lock is held whenever we are called, so none of this needs one of its own.
constinit std::array<bool, probes.size()> tried{};

bool has_trace() {
  static const bool attached = [] {
    const char* path = std::getenv(recorder::trace_variable);
    if (path == nullptr || !recorder::attach(path)) return false;
    if (const char* names = std::getenv(counters_variable)) counters::open(names);
    return true;
  }();
  return attached;
}

// A few libraries never call __gmon_start__, so every call looks at all of them.
void attach_probes() {
  if (!has_trace()) return;
  for (const Library& library : loaded_libraries()) {
    for (size_t i = 0; i < probes.size(); ++i) {
      if (tried[i] || library.symbol(probes[i].symbol) == nullptr) continue;
      tried[i] = true;
      const auto attached = probes[i].attach(library);
      recorder::write(ProbeStatus{std::string(probes[i].runtime), attached ? "" : attached.error().message});
    }
  }
}

}  // namespace
}  // namespace opscope

// The C start-up code of each library calls this, if anything defines it, after the library is
// relocated and before its constructors run. It is the agent's only export.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] void __gmon_start__() noexcept { opscope::attach_probes(); }
