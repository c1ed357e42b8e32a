// XNNPACK's own profile has only durations, in whole microseconds. But with profiling on, XNNPACK calls clock_gettime
// before the first operator and after each one. So the probe turns profiling on and intercepts those calls, which gives
// each operator's exact start and end.

#include "inside/runtimes/xnnpack/probe.h"

#include <cstring>
#include <map>
#include <numeric>

#include "common/graph/xnnpack_operators.h"
#include "inside/probe/boundary.h"
#include "inside/probe/copies.h"
#include "inside/probe/delegation.h"
#include "inside/probe/late_runs.h"
#include "inside/probe/patch.h"
#include "inside/probe/runs.h"
#include "inside/probe/scoped.h"

namespace opscope::xnnpack {
namespace {

// The few declarations that the probe needs from xnnpack.h. These have not changed since XNNPACK gained profiling.
using Runtime = void*;
enum class Status : int { success };           // NOLINT(performance-enum-size): a C enumeration
enum class Info : int { names = 1, timings };  // NOLINT(performance-enum-size)
using GetInfo = Status(Runtime, Info, size_t, void*, size_t*);
using Create = Status(void* subgraph, void* cache, void* workspace, void* pool, uint32_t flags, Runtime*);
constexpr uint32_t profiling_flag = 0x8;

// An operator such as Concatenate has up to this many parts, and the clock is read after each.
constexpr size_t most_readings_per_operator = 5;

// The probe's state for one xnn_runtime.
struct RuntimeState {
  GetInfo* profiling_info = nullptr;
  uint32_t model = 0;
  bool program_profiles = false;  // The program turned profiling on too, so XNNPACK must get the real time.
  bool delegated = false;         // True if another runtime uses this one as a delegate, and marks the runs.
  std::vector<uint32_t> sites;
  std::vector<size_t> multiplying;     // The positions in `sites` of the convolutions and matrix products.
  std::vector<uint64_t> last_reading;  // For each operator, the index of the clock reading that ends it.
  std::vector<Boundary> readings;
  size_t count = 0;  // The number of clock readings so far in this invocation.
  bool recording = false;
};

constinit Copies<GetInfo*> copies;
// Never freed, because the program may use XNNPACK while it exits.
constinit std::map<Runtime, RuntimeState>* runtimes = nullptr;
constinit std::atomic<bool> watching = false;
[[gnu::tls_model("initial-exec")]] constinit thread_local RuntimeState* invoked = nullptr;

int read_clock(clockid_t clock, timespec* time) {
  if (invoked == nullptr) return clock_gettime(clock, time);
  const size_t reading = invoked->count++;
  if (invoked->recording && reading < invoked->readings.size()) invoked->readings[reading].take();
  if (invoked->program_profiles) return clock_gettime(clock, time);
  // Return a fake time that advances one microsecond with each reading. An operator's duration in XNNPACK's profile is
  // then the number of readings that belong to it.
  *time = {static_cast<time_t>(reading / 1'000'000), static_cast<long>(reading % 1'000'000 * 1000)};
  return 0;
}

template <class T>
std::vector<T> query(GetInfo* profiling_info, Runtime runtime, Info what) {
  size_t size = 0;
  T nothing{};
  profiling_info(runtime, what, 0, &nothing, &size);  // This call fails with out_of_memory, but sets `size`.
  std::vector<T> values(size / sizeof(T));
  if (profiling_info(runtime, what, size, values.data(), &size) != Status::success) return {};
  return values;
}

// Call this after an invocation, because only then do the operators' names include the chosen microkernel.
void define_sites(Runtime runtime, RuntimeState& watched) {
  const auto names = query<char>(watched.profiling_info, runtime, Info::names);
  watched.last_reading = query<uint64_t>(watched.profiling_info, runtime, Info::timings);
  if (watched.program_profiles) std::ranges::fill(watched.last_reading, 1);
  std::partial_sum(watched.last_reading.begin(), watched.last_reading.end(), watched.last_reading.begin());

  const delegation::Call caller = delegation::running;
  std::map<std::string, int> seen;
  for (size_t at = 0; at < names.size(); at += std::strlen(&names[at]) + 1) {
    const std::string type = &names[at];
    if (has_macs(kind_of(type))) watched.multiplying.push_back(watched.sites.size());
    watched.sites.push_back(recorder::define(Site{.name = fmt::format("{} #{}", type, ++seen[type]),
                                                  .type = type,
                                                  .parent = caller.site,
                                                  .model = watched.delegated ? caller.model : watched.model,
                                                  .dialect = std::string(dialects::xnnpack)}));
  }
}

// Matches the delegating runtime's shapes to the convolutions and matrix products by position. XNNPACK adds and removes
// other operators, but keeps these in order.
uint32_t shapes_of(const RuntimeState& watched, size_t op) {
  const std::span<const uint32_t> shapes = delegation::running.shapes;
  if (shapes.size() != watched.multiplying.size()) return 0;
  const auto found = std::ranges::lower_bound(watched.multiplying, op);
  return found != watched.multiplying.end() && *found == op ? shapes[found - watched.multiplying.begin()] : 0;
}

// The fallback for when XNNPACK gets the real time and some operator has several parts. The readings then cannot be
// assigned to operators, so the spans are built from the whole microseconds in XNNPACK's profile.
void write_rounded_spans(Runtime runtime, const RuntimeState& watched) {
  const auto microseconds = query<uint64_t>(watched.profiling_info, runtime, Info::timings);
  const double ticks_per_microsecond = 1000 * recorder::ticks_per_nanosecond();
  const uint64_t last = watched.readings[watched.count - 1].ended;
  uint64_t start = watched.readings[0].resumed;
  for (size_t i = 0; i < std::min(microseconds.size(), watched.sites.size()); ++i) {
    const uint64_t end =
        std::min(start + static_cast<uint64_t>(static_cast<double>(microseconds[i]) * ticks_per_microsecond), last);
    recorder::add_span(watched.sites[i], std::exchange(start, end), end, shapes_of(watched, i));
  }
  delegation::running.operators_were_seen = true;
}

void write_spans(Runtime runtime, RuntimeState& watched) {
  const bool first = watched.sites.empty();
  if (first) define_sites(runtime, watched);
  if (watched.sites.empty()) return;
  if (watched.program_profiles && watched.count > watched.sites.size() + 1 && watched.count <= watched.readings.size())
    return write_rounded_spans(runtime, watched);
  if (watched.last_reading.size() != watched.sites.size() || watched.count != watched.last_reading.back() + 1 ||
      watched.count > watched.readings.size()) {
    if (first) report_probe(probe.runtime, "its clock readings do not match its operators");
    return;
  }
  for (size_t i = 0; i < watched.sites.size(); ++i) {
    const Boundary& before = watched.readings[i == 0 ? 0 : watched.last_reading[i - 1]];
    const Boundary& after = watched.readings[watched.last_reading[i]];
    add_span_between(before, after, watched.sites[i], shapes_of(watched, i));
  }
  delegation::running.operators_were_seen = true;
}

Status create(Create* real, void* subgraph, void* cache, void* workspace, void* pool, uint32_t flags,
              Runtime* runtime) {
  if (is_detached()) return real(subgraph, cache, workspace, pool, flags, runtime);
  const Status status = real(subgraph, cache, workspace, pool, flags | profiling_flag, runtime);
  if (status != Status::success) return status;
  RuntimeState watched{
      .profiling_info = copies.at(real),
      .model = recorder::marks_runs() && !delegation::building ? define_model("XNNPACK runtime", probe.runtime) : 0,
      // A worker never reads XNNPACK's profile.
      .program_profiles = (flags & profiling_flag) != 0 && recorder::marks_runs(),
      .delegated = delegation::building};
  const size_t operators = query<uint64_t>(watched.profiling_info, *runtime, Info::timings).size();
  watched.readings.resize(operators * most_readings_per_operator + 1);
  const auto lock = lock_probes();
  (*runtimes)[*runtime] = std::move(watched);
  watching = true;
  return status;
}

RuntimeState* find(Runtime runtime) {
  const auto lock = lock_probes();
  const auto found = runtimes->find(runtime);
  return found == runtimes->end() ? nullptr : &found->second;
}

Status invoke_watched(Status (*real)(Runtime), Runtime runtime, RuntimeState& watched) {
  std::optional<Invocation> invocation;
  if (!watched.delegated) invocation.emplace(watched.model);
  watched.count = 0;
  watched.recording = recorder::enabled();
  const Scoped running(invoked, &watched);
  const Status status = real(runtime);
  if (invocation && status != Status::success) invocation->fail();
  return status;
}

Status invoke(Status (*real)(Runtime), Runtime runtime) {
  RuntimeState* watched = find(runtime);
  if (watched == nullptr) {
    const LateRun run(runtime, probe.runtime);
    const Status status = real(runtime);
    run.fail_if(status != Status::success);
    return status;
  }
  const Status status = invoke_watched(real, runtime, *watched);
  if (watched->recording && status == Status::success) write_spans(runtime, *watched);
  return status;
}

Status destroy(Status (*real)(Runtime), Runtime runtime) {
  {
    const auto lock = lock_probes();
    runtimes->erase(runtime);
  }
  return real(runtime);
}

}  // namespace

bool sees_calls() { return watching; }

Result<> attach(const Library& library) {
  if (runtimes == nullptr) runtimes = new std::map<Runtime, RuntimeState>;
  copies.add(library, library.find<GetInfo>(probe.symbols));
  TRY(redirect_import(library, "clock_gettime", reinterpret_cast<uintptr_t>(read_clock)));
  TRY(redirect<destroy>(library, "xnn_delete_runtime"));
  TRY(redirect<invoke>(library, "xnn_invoke_runtime"));
  // Creation is hooked last, so that no runtime is tracked unless all the other hooks are in place. The older
  // xnn_create_runtime functions all call xnn_create_runtime_v4.
  return redirect<create>(library, "xnn_create_runtime_v4");
}

std::span<const Probe> probes() { return {&probe, 1}; }

}  // namespace opscope::xnnpack
