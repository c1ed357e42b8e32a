#include "inside/runtimes/openvino/runner/counters.h"

#include <fcntl.h>

#include "common/base/wire.h"

namespace opscope::openvino {

Result<NodeCounters> NodeCounters::start(const Api& api, const CompiledModel* model, const InferRequest* request) {
  NodeCounters counters(api, model, request);
  counters.declared_ = TRY(api.graph_of(model));
  return counters;
}

Result<std::vector<CountedProfile::NodeTime>> NodeCounters::read_means() const {
  ProfilingList list{};
  TRY(api_->check(api_->infer_request_get_profiling_info(request_, &list)));
  std::vector<CountedProfile::NodeTime> means;
  for (const ProfilingInfo& node : std::span(list.nodes, list.size))
    means.push_back({node.node_name, 1000 * static_cast<double>(node.real_time_us)});
  api_->profiling_info_list_free(&list);
  return means;
}

// The counters cannot be reset. The first run also prepares kernels and weights, so its times are noted, and taken out.
Result<> NodeCounters::add_run(int64_t start_ns, int64_t end_ns) {
  runs_.push_back({start_ns, end_ns - start_ns});
  if (runs_.size() > 1) return {};
  for (const auto& [name, mean_ns] : TRY(read_means())) first_run_ns_[name] = mean_ns;
  return {};
}

Result<> NodeCounters::save(const Path& file) const {
  const RuntimeGraph graph =
      has_one_shape_ ? with_repeatable_shapes(TRY(api_->graph_of(model_)), &declared_) : declared_;
  CountedProfile profile{wire::encode(graph), TRY(read_means()), runs_};
  const auto runs = static_cast<double>(runs_.size());
  for (const auto& run : std::span(runs_).subspan(runs > 1 ? 1 : 0))
    profile.mean_run_ns += static_cast<double>(run.duration_ns) / std::max(runs - 1, 1.0);
  for (auto& [name, mean_ns] : profile.nodes) {
    if (const auto first = first_run_ns_.find(name); runs > 1 && first != first_run_ns_.end())
      mean_ns = std::max((runs * mean_ns - first->second) / (runs - 1), 0.0);
  }
  const Descriptor out(::open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!out) return fail_errno(ErrorId::file, file.native());
  return write_all(out.get(), wire::encode(profile));
}

}  // namespace opscope::openvino
