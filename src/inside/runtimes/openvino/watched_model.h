// What the probe knows of one compiled model: the sites of its nodes, and their shapes for each shape of its inputs.
//
// OpenVINO's events carry only names. Everything else comes from its runtime model, which shows the shapes of the last
// run, so that is read again after the first run on each new shape.
#pragma once

#include <atomic>
#include <map>
#include <unordered_map>

#include "common/base/warning.h"
#include "inside/probe/itt.h"
#include "inside/runtimes/openvino/plugin.h"

namespace opscope::openvino {

using ShapeIds = std::shared_ptr<const std::vector<uint32_t>>;  // for each node; null if they are unknown

class WatchedModel {
 public:
  // Returns the request's model, and describes it in the trace on the first call.
  static std::shared_ptr<WatchedModel> of(const Plugin& plugin, const Request* request);

  uint32_t site() const { return site_; }              // that of its runs; 0 in a worker
  size_t node_count() const { return sites_.size(); }  // 0 if its nodes cannot be seen
  std::optional<size_t> node_named(const itt::String* name) const;
  uint32_t site_of_node(size_t node) const { return sites_[node]; }

  // Writes what the user should know about the model, once in each trace that has its runs.
  void write_warning();
  static void warn_again_in_new_session();  // Each session writes a trace of its own.

  // The shapes that all its runs have, as far as they are known.
  const ShapeIds& common_shapes() const { return common_shapes_; }
  bool has_fixed_shapes() const { return has_fixed_shapes_; }
  // The shapes of the run that this thread has just made, whose inputs had the shapes `inputs`.
  ShapeIds shapes_of_run(const Plugin& plugin, const Request* request, const std::vector<Dims>& inputs);

 private:
  void define(RuntimeGraph graph);

  uint32_t site_ = 0;
  std::vector<uint32_t> sites_;
  std::unordered_map<const itt::String*, size_t> nodes_;
  std::optional<RuntimeGraph> declared_;  // Kept if the model had not run yet, and has free dimensions.
  std::optional<Warning> warning_;
  std::atomic<int64_t> warned_trace_ = -1;
  ShapeIds common_shapes_;
  bool has_fixed_shapes_ = false;
  std::map<std::vector<Dims>, ShapeIds> shapes_by_inputs_;  // The probes' lock guards it.
};

}  // namespace opscope::openvino
