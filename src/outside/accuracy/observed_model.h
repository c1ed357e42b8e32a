// Finds the timed layers in an observed run. That is another process, whose sites have other ids.
#pragma once

#include "common/base/messages.h"
#include "outside/diff/timed_model.h"
#include "outside/runtimes/observing.h"

namespace opscope {

struct ObservedModel {
  TimedModel model;  // If the runtime has no graph, it has the edges that the run showed.
  std::vector<ObservedTensor> tensors;
  std::vector<int> layers;  // for each tensor, the layer that computes it, or `none`
  std::vector<Site> sites;  // of the observed process
};

// `listing` is the observed worker's list of its tensors and calls, and `sites` are those of its trace.
ObservedModel observed_model(const Trace& timed, TimedModel model, const Observing& observing, Reply listing,
                             std::vector<Site> sites);

}  // namespace opscope
