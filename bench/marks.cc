// Marks runs with the API, for `opscope record` to record. Each run holds one range.
// Usage: bench-marks runs|names|helpers|sessions RUNS
// With `names`, each range has a name of its own. With `helpers`, each run starts a thread that makes an operator's
// call. With `sessions`, each run is in a session of its own, and the program needs no `opscope record`.

#include <opscope/opscope.h>

#include <opscope/events.hpp>
#include <string>
#include <string_view>
#include <thread>

#include "common/base/units.h"

namespace {

void call_operator() {
  const int64_t start_ns = opscope::v1::detail::steady_ns();
  const opscope_event event{.name = "help", .type = "Relu", .start_ns = start_ns, .end_ns = start_ns + 100};
  opscope_add_events("bench", OPSCOPE_OPERATOR, &event, 1);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string_view growing = argv[1];
  const int64_t runs = opscope::parse_number<int64_t>(argv[2]).value_or(0);
  opscope_session* session = nullptr;
  if (growing == "sessions") opscope_session_create(&session);
  for (int64_t run = 0; run < runs; ++run) {
    if (session != nullptr && opscope_session_start(session) != OPSCOPE_OK) return 1;
    opscope_run_begin();
    opscope_range_begin(growing == "names" ? ("request " + std::to_string(run)).c_str() : "request");
    if (growing == "helpers") std::thread(call_operator).join();
    opscope_range_end();
    opscope_run_end();
    if (session != nullptr && opscope_session_stop(session) != OPSCOPE_OK) return 1;
  }
  opscope_session_destroy(session);
}
