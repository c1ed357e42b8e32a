// The untimed runs of `compare --accuracy`, from starting the observed workers to the advice.
#pragma once

#include "outside/accuracy/accuracy.h"
#include "outside/diff/timed_model.h"
#include "outside/observe/all_outputs.h"
#include "outside/runtimes/runtime.h"

namespace opscope {

struct TimedSide {
  const Runtime& runtime;
  const WorkerSpec& worker;
  const Trace& trace;
  const TimedModel& model;
};

// `outputs` are those of the runs that nothing observed.
Result<Accuracy> measure_accuracy(const std::array<TimedSide, 2>& timed, const AllOutputs& outputs, Warnings& warnings,
                                  const Progress& progress);

}  // namespace opscope
