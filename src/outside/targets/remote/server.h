// The target's side of a connection. It takes the files of one job, does the job, and sends back the results. It ends
// as soon as the host has gone.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "common/base/wire.h"
#include "outside/measure/progress.h"
#include "outside/targets/remote/message.h"
#include "outside/targets/remote/store.h"

namespace opscope {

// How a job on a target talks to the user.
struct JobOutput {
  Progress progress;
  std::function<void(MessageKind stream, std::string_view text)> print;
};

// A job that a target can do. Its plan and its result are encoded.
struct ServedJob {
  std::string_view name;
  Result<std::string> (*run)(std::string_view plan, const JobOutput& output);
};

// A ServedJob::run that calls a function of a decoded plan.
template <class Plan, auto Function>
Result<std::string> run_decoded(std::string_view plan, const JobOutput& output) {
  const Plan decoded = TRY(wire::decode<Plan>(plan));
  return wire::encode(TRY(Function(decoded, output)));
}

// Talks to the host on the standard input and output.
Result<> serve_host(Store& store, std::span<const ServedJob> jobs);

}  // namespace opscope
