#include "outside/jobs/tune/tune.h"

#include "outside/jobs/tune/search.h"
#include "outside/machine/core_choice.h"
#include "outside/measure/interrupt.h"

namespace opscope {

int64_t Tuning::settings() const {
  int64_t count = 1;
  for (const Knob& knob : knobs) count *= std::ssize(knob);
  return count;
}

Result<Tuning> tune(const ModelOptions& model, const TuneOptions& options, const Progress& progress) {
  const PreparedModel prepared = TRY(prepare_model(model));
  catch_interrupts();  // Until here an interrupt may just end the process, as there is nothing to report or clean up.
  const auto prepare = [&](const ModelOptions& other) { return prepare_model_after(other, model, prepared); };
  SearchTask task{model, prepared, options, prepare};
  const std::vector<int> cores = TRY(cores_within(model.cores));
  for (const Cluster& cluster : clusters_among(this_topology().clusters, cores)) task.clusters.push_back(cluster.cores);
  return search_settings(task, this_machine(), progress);
}

}  // namespace opscope
