#include "outside/trace/merge_sites.h"

namespace opscope {
namespace {

// Calls `visit` with every member of the trace that holds the id of a site.
void for_each_site_id(Trace& trace, auto visit) {
  for (Site& site : trace.sites) visit(site.id), visit(site.parent), visit(site.model);
  for (Lane& lane : trace.lanes) {
    for (uint32_t& site : lane.site) visit(site);
    for (LinkedSpan& span : lane.linked) visit(span.site);
    for (Launch& launch : lane.launches) visit(launch.operator_site);
  }
  for (Run& run : trace.runs) visit(run.site);
  for (Workload& workload : trace.workloads) visit(workload.model);
  for (Compilation& compilation : trace.compilations) visit(compilation.site);
  for (Summary& summary : trace.summaries) visit(summary.site);
  for (CallCounts& call : trace.counts) visit(call.site);
  for (ModelFile& file : trace.model_files) visit(file.model);
  if (trace.lifetime) {
    for (LifetimeRuns& runs : trace.lifetime->models) visit(runs.site);
  }
  if (!trace.model) return;
  for (ResolvedOperator& op : trace.model->operators) visit(op.site);
}

}  // namespace

void merge_sites(Trace& trace, const std::vector<uint32_t>& kept_as) {
  std::vector<uint32_t> new_id(kept_as.size());
  uint32_t kept = 0;
  for (uint32_t id = 0; id < kept_as.size(); ++id) {
    if (kept_as[id] != id) continue;
    new_id[id] = kept;
    std::swap(trace.sites[kept++], trace.sites[id]);
  }
  trace.sites.resize(kept);
  trace.sites.shrink_to_fit();
  // A damaged file's ModelFile may name a site that does not exist.
  for_each_site_id(trace, [&](uint32_t& id) { id = id < kept_as.size() ? new_id[kept_as[id]] : 0; });
}

}  // namespace opscope
