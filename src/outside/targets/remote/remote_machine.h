// `opscope machine` and `opscope bench` on a target.
#pragma once

#include <string>
#include <vector>

#include "outside/targets/peaks.h"
#include "outside/targets/remote/server.h"

namespace opscope {

// Measures the peaks anew. Without a target, those are this machine's.
Result<MeasuredMachine> measure_machine_on_target(const std::string& target, const std::string& cores,
                                                  const Progress& progress);

// Runs `opscope bench` with these arguments on the target, and prints what that prints, as it comes. The file of
// --benchmark_out is written on this machine. Returns the exit status.
Result<int> bench_on_target(const std::string& target, std::vector<std::string> arguments, const Progress& progress);

// Their halves on the target.
extern const ServedJob served_machine;
extern const ServedJob served_bench;

}  // namespace opscope
