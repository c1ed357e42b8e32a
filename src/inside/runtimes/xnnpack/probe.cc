// XNNPACK's own profile has whole microseconds and no starts. But with profiling on it reads
// clock_gettime before the first operator and after each one, so we turn it on and become its clock.

#include "inside/runtimes/xnnpack/probe.h"

#include <xnnpack.h>

#include <cstring>
#include <map>
#include <mutex>
#include <numeric>

#include "common/tracefile/recorder.h"
#include "inside/probe/counters.h"
#include "inside/probe/patch.h"

namespace opscope::xnnpack {
namespace {

// An operator such as Concatenate has up to this many parts, and the clock is read after each.
constexpr size_t most_readings_an_operator = 5;

// Between two operators. The two times differ by the reading of the counters, if there are any.
struct Reading {
  uint64_t ended = 0;
  uint64_t resumed = 0;
  std::optional<counters::Reading> counts;
};

struct Watched {
  bool host_profiles = false;  // the program asked for the profile too, so it needs the true time
  std::vector<uint32_t> sites;
  std::vector<uint64_t> last_reading;  // of each operator
  std::vector<Reading> readings;
  size_t count = 0;  // of readings in this invocation
  bool recording = false;
};

struct Runtimes {
  std::mutex mutex;
  std::map<xnn_runtime_t, Watched> watched;
};

constinit Runtimes* runtimes = nullptr;  // never freed: the program may use XNNPACK as it exits
constinit decltype(&xnn_create_runtime_v4) real_create = nullptr;
constinit decltype(&xnn_invoke_runtime) real_invoke = nullptr;
constinit decltype(&xnn_delete_runtime) real_delete = nullptr;
constinit decltype(&xnn_get_runtime_profiling_info) profiling_info = nullptr;
[[gnu::tls_model("initial-exec")]] constinit thread_local Watched* invoked = nullptr;

void take(Reading& reading) {
  reading.ended = reading.resumed = recorder::ticks();
  if (!counters::active()) return;
  reading.counts = counters::read();
  reading.resumed = recorder::ticks();
}

int read_clock(clockid_t clock, timespec* time) {
  if (invoked == nullptr) return clock_gettime(clock, time);
  const size_t reading = invoked->count++;
  if (invoked->recording && reading < invoked->readings.size()) take(invoked->readings[reading]);
  if (invoked->host_profiles) return clock_gettime(clock, time);
  // A microsecond a reading: the profile then tells how many readings belong to each operator.
  *time = {static_cast<time_t>(reading / 1'000'000), static_cast<long>(reading % 1'000'000 * 1000)};
  return 0;
}

template <class T>
std::vector<T> query(xnn_runtime_t runtime, xnn_profile_info what) {
  size_t size = 0;
  T nothing{};
  profiling_info(runtime, what, 0, &nothing, &size);  // fails with out_of_memory, and gives the size
  std::vector<T> values(size / sizeof(T));
  if (profiling_info(runtime, what, size, values.data(), &size) != xnn_status_success) return {};
  return values;
}

// After an invocation, because the names say which microkernel was chosen.
void define_sites(xnn_runtime_t runtime, Watched& watched) {
  const auto names = query<char>(runtime, xnn_profile_info_operator_name);
  watched.last_reading = query<uint64_t>(runtime, xnn_profile_info_operator_timing);
  if (watched.host_profiles) std::ranges::fill(watched.last_reading, 1);
  std::partial_sum(watched.last_reading.begin(), watched.last_reading.end(), watched.last_reading.begin());

  std::map<std::string, int> seen;
  for (size_t at = 0; at < names.size(); at += std::strlen(&names[at]) + 1) {
    const std::string type = &names[at];
    watched.sites.push_back(recorder::define(Site{.name = fmt::format("{} #{}", type, ++seen[type]), .type = type}));
  }
}

void write_spans(xnn_runtime_t runtime, Watched& watched) {
  const bool first = watched.sites.empty();
  if (first) define_sites(runtime, watched);
  if (watched.sites.empty()) return;
  if (watched.last_reading.size() != watched.sites.size() || watched.count != watched.last_reading.back() + 1 ||
      watched.count > watched.readings.size()) {
    if (first)
      recorder::write(ProbeStatus{std::string(probe.runtime), "its clock readings do not match its operators"});
    return;
  }
  for (size_t i = 0; i < watched.sites.size(); ++i) {
    const Reading& before = watched.readings[i == 0 ? 0 : watched.last_reading[i - 1]];
    const Reading& after = watched.readings[watched.last_reading[i]];
    recorder::add_span(watched.sites[i], before.resumed, after.ended);
    counters::record(watched.sites[i], after.ended, before.counts, after.counts);
  }
}

xnn_status create(xnn_subgraph_t subgraph, xnn_weights_cache_t cache, xnn_workspace_t workspace, pthreadpool_t pool,
                  uint32_t flags, xnn_runtime_t* runtime) {
  const xnn_status status = real_create(subgraph, cache, workspace, pool, flags | XNN_FLAG_BASIC_PROFILING, runtime);
  if (status != xnn_status_success) return status;
  Watched watched{.host_profiles = (flags & XNN_FLAG_BASIC_PROFILING) != 0};
  watched.readings.resize(
      query<uint64_t>(*runtime, xnn_profile_info_operator_timing).size() * most_readings_an_operator + 1);
  const std::lock_guard lock(runtimes->mutex);
  runtimes->watched[*runtime] = std::move(watched);
  return status;
}

Watched* find(xnn_runtime_t runtime) {
  const std::lock_guard lock(runtimes->mutex);
  const auto found = runtimes->watched.find(runtime);
  return found == runtimes->watched.end() ? nullptr : &found->second;
}

xnn_status invoke(xnn_runtime_t runtime) {
  Watched* watched = find(runtime);
  if (watched == nullptr) return real_invoke(runtime);
  watched->count = 0;
  watched->recording = recorder::enabled();
  invoked = watched;
  const xnn_status status = real_invoke(runtime);
  invoked = nullptr;
  if (watched->recording && status == xnn_status_success) write_spans(runtime, *watched);
  return status;
}

xnn_status destroy(xnn_runtime_t runtime) {
  {
    const std::lock_guard lock(runtimes->mutex);
    runtimes->watched.erase(runtime);
  }
  return real_delete(runtime);
}

}  // namespace

Result<> attach(const Library& library) {
  runtimes = new Runtimes;
  profiling_info = library.function<decltype(xnn_get_runtime_profiling_info)>(probe.symbol);
  TRY(redirect_import(library, "clock_gettime", read_clock));
  TRY(redirect(library, "xnn_delete_runtime", destroy, real_delete));
  TRY(redirect(library, "xnn_invoke_runtime", invoke, real_invoke));
  // Last, since nothing is watched until this is in place. The older versions of it call it.
  return redirect(library, "xnn_create_runtime_v4", create, real_create);
}

}  // namespace opscope::xnnpack
