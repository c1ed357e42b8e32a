// Times nodes with OpenVINO's own performance counters, for releases whose events the probe cannot use.
#pragma once

#include <map>

#include "common/base/files.h"
#include "common/runtimes/openvino/counted_profile.h"
#include "inside/runtimes/openvino/runner/api.h"

namespace opscope::openvino {

class NodeCounters {
 public:
  // The model must have been compiled with PERF_COUNT, and must not have run yet.
  static Result<NodeCounters> start(const Api& api, const CompiledModel* model, const InferRequest* request);

  Result<> add_run(int64_t start_ns, int64_t end_ns);
  void note_other_shapes() { has_one_shape_ = false; }
  Result<> save(const Path& file) const;

 private:
  NodeCounters(const Api& api, const CompiledModel* model, const InferRequest* request)
      : api_(&api), model_(model), request_(request) {}

  Result<std::vector<CountedProfile::NodeTime>> read_means() const;

  const Api* api_;
  const CompiledModel* model_;
  const InferRequest* request_;
  RuntimeGraph declared_;
  bool has_one_shape_ = true;
  std::vector<CountedProfile::RunTime> runs_;
  std::map<std::string, double> first_run_ns_;  // by node
};

}  // namespace opscope::openvino
