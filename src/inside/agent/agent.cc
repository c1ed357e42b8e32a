#include "inside/agent/agent.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "common/base/text.h"
#include "common/tracefile/device_records.h"
#include "common/tracefile/recorder.h"
#include "inside/agent/pinned_libraries.h"
#include "inside/allocations/allocators.h"
#include "inside/devices/opencl/direct.h"
#include "inside/probe/counters.h"
#include "inside/probe/itt.h"
#include "inside/probe/patch.h"
#include "inside/probe/probe.h"
#include "runtime_list.h"

// Each runtime defines this function in inside/runtimes/NAME.
#define OPSCOPE_DECLARE_PROBES(runtime) \
  namespace opscope::runtime {          \
  std::span<const Probe> probes();      \
  }
OPSCOPE_PROBED_RUNTIMES(OPSCOPE_DECLARE_PROBES)  // NOLINT(readability-redundant-declaration)
#undef OPSCOPE_DECLARE_PROBES

namespace opscope::agent {
namespace {

// Returns every runtime's probes, in the order in which src/CMakeLists.txt lists the runtimes.
std::vector<Probe> all_probes() {
  std::vector<Probe> all;
#define OPSCOPE_ADD_PROBES(runtime) std::ranges::copy(runtime::probes(), std::back_inserter(all));
  OPSCOPE_PROBED_RUNTIMES(OPSCOPE_ADD_PROBES)
#undef OPSCOPE_ADD_PROBES
  return all;
}

const std::vector<Probe>& probes() {
  static const auto* all = new std::vector(all_probes());  // Never freed, because libraries may load during exit.
  return *all;
}

itt::Subscribers itt_subscribers() {
  static const auto* all = [] {
    auto* subscribers = new std::vector<const itt::Subscriber*>;
    for (const Probe& probe : probes()) {
      if (probe.itt_subscriber != nullptr) subscribers->push_back(probe.itt_subscriber);
    }
    return subscribers;
  }();
  return *all;
}

// How many libraries the process has ever loaded and unloaded.
std::pair<uint64_t, uint64_t> loads_and_unloads() {
  std::pair<uint64_t, uint64_t> counts;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* result) {
        *static_cast<decltype(counts)*>(result) = {info->dlpi_adds, info->dlpi_subs};
        return 1;
      },
      &counts);
  return counts;
}

// Returns the libraries that no earlier call has seen. The caller passes every loaded library, because a few never call
// __gmon_start__. After any unload every library counts as new, because the unloaded one's address may be reused.
std::vector<Library> new_libraries(std::vector<Library> libraries) {
  static constinit uint64_t known_unloads = 0;
  static auto* seen = new std::set<uintptr_t>;
  if (const uint64_t unloads = loads_and_unloads().second; std::exchange(known_unloads, unloads) != unloads)
    seen->clear();
  std::erase_if(libraries, [](const Library& library) { return !seen->insert(library.base).second; });
  return libraries;
}

// Returns true if `library` is the runtime of `probe`, and has not been claimed for that probe since it was loaded.
bool claim(const Probe& probe, const Library& library) {
  for (const std::string_view name : split(probe.symbols, ' ')) {
    if (library.exports(name))
      return (probe.recognises == nullptr || probe.recognises(library)) && mark_once(library, name);
  }
  return false;
}

// Whether the process had a trace from its start. Otherwise it may have OpenCL queues already, which cannot be timed.
constinit bool is_traced_from_start = false;

// The catch_up functions of the probes that attached late. The probes' lock guards it.
std::set<void (*)()>& behind() {
  static auto* functions = new std::set<void (*)()>;
  return *functions;
}

// OpenCL has no Probe, because a trace names it only once a device is used. Many programs load it and never use it.
void attach_opencl(const Library& library) {
  if (const auto attached = opencl::attach(library); !attached) report_probe("opencl", attached.error().message);
}

Result<> watch_allocators(std::vector<Library> libraries, std::span<const Library> unseen) {
  Result<> watched = allocations::watch_allocators(libraries);
  for (const Library& library : unseen) {
    for (const Probe& probe : probes()) {
      if (probe.watch_allocator == nullptr) continue;
      if (auto own = probe.watch_allocator(library); !own) watched = std::move(own);
    }
  }
  const auto own_code = reinterpret_cast<uintptr_t>(&attach_probes);
  std::erase_if(libraries, [&](const Library& library) { return library.is_code(own_code); });
  TRY(rebind_callers(libraries));
  return watched;
}

void watch_memory(const std::vector<Library>& libraries, std::span<const Library> unseen) {
  if (recorder::header().logs_allocations == 0) return;
  if (const auto watched = watch_allocators(libraries, unseen); !watched) {
    const auto warning = Warning{"allocations-missed", "--memory misses an allocator: " + watched.error().message};
    recorder::write(DeviceNotice{warning.message, 0, warning.id});
  }
}

// Calls `on_found(probe, refusal)` for each runtime among the libraries. `refusal` is empty if the probe attached.
void attach_to(const std::vector<Library>& libraries, auto on_found) {
  const auto lock = lock_probes();
  const std::vector<Library> unseen = new_libraries(libraries);
  watch_memory(libraries, unseen);
  for (const Library& library : unseen) {
    if (is_traced_from_start) attach_opencl(library);
    for (const Probe& probe : probes()) {
      if (!claim(probe, library)) continue;
      const auto attached = probe.attach(library);
      if (attached && probe.catch_up != nullptr && !is_traced_from_start) behind().insert(probe.catch_up);
      const std::string refusal = attached ? "" : attached.error().message;
      report_probe(probe.runtime, refusal);
      on_found(probe, refusal);
    }
  }
  if (const auto rebound = rebind_callers(libraries); !rebound) report_probe("agent", rebound.error().message);
}

void open_trace() {
  const char* path = std::getenv(recorder::trace_variable);
  if (path == nullptr || !recorder::attach(path)) return;
  is_traced_from_start = true;
  if (const char* names = std::getenv(counters_variable)) counters::open(names);
}

}  // namespace

void attach_probes() {
  const int host_errno = errno;
  // These statics need no lock, because the dynamic loader holds its own lock whenever it calls this function.
  if (static constinit bool opened = false; !std::exchange(opened, true)) open_trace();
  static constinit std::pair<uint64_t, uint64_t> known;
  // Under `record --pid`, only the agent's own thread attaches probes.
  if (const auto counts = loads_and_unloads();
      recorder::attached() && !attachment.is_from_outside && std::exchange(known, counts) != counts)
    attach_to(loaded_libraries(), [](const Probe&, const std::string&) {});
  errno = host_errno;
}

std::vector<LateRuntime> attach_late() {
  // This sets variables, which is not safe behind the back of a running program.
  if (!attachment.is_from_outside) itt::become_collector();
  static constinit std::pair<uint64_t, uint64_t> known;
  auto lock = lock_probes();
  if (const auto counts = loads_and_unloads(); std::exchange(known, counts) == counts) return {};
  lock.unlock();
  const PinnedLibraries pinned;
  const std::vector<Library>& libraries = pinned.libraries();
  for (const Library& library : libraries) itt::connect_late(library, itt_subscribers());
  std::vector<LateRuntime> found;
  attach_to(libraries, [&](const Probe& probe, const std::string& refusal) {
    std::string misses = refusal.empty() ? std::string(probe.misses_when_late) : "everything, because " + refusal;
    // Under `record --pid`, a refusal is in the trace already.
    if (attachment.is_from_outside)
      misses = refusal.empty() ? probe.misses_when_attached.value_or(probe.misses_when_late) : "";
    found.push_back({probe.runtime, misses});
  });
  return found;
}

void begin_attachment(bool names_modules) {
  attachment = {.is_from_outside = true, .names_modules = names_modules, .number = attachment.number + 1};
  if (recorder::header().logs_allocations == 0) return;
  // An earlier attachment may have seen the libraries without --memory.
  const PinnedLibraries pinned;
  const auto lock = lock_probes();
  watch_memory(pinned.libraries(), pinned.libraries());
}

void catch_up() {
  auto lock = lock_probes();
  const auto functions = behind();
  lock.unlock();
  for (const auto function : functions) function();
}

bool sees(std::string_view runtime) {
  return std::ranges::any_of(probes(), [&](const Probe& probe) {
    return probe.runtime == runtime && probe.sees_calls != nullptr && probe.sees_calls();
  });
}

}  // namespace opscope::agent

// NOLINTBEGIN(readability-identifier-naming)

// Each library's C start-up code calls this profiling hook if any library defines it. The call comes after the library
// is relocated and before its constructors run, which is the right moment to attach a probe.
extern "C" [[gnu::visibility("default")]] void __gmon_start__() noexcept { opscope::agent::attach_probes(); }

// The entry point that a user of Intel's ITT API, such as oneDNN, looks up in its collector library.
extern "C" [[gnu::visibility("default")]] void __itt_api_init(void* client, int /*groups*/) noexcept {
  opscope::itt::connect(client, opscope::agent::itt_subscribers());
}

// NOLINTEND(readability-identifier-naming)
