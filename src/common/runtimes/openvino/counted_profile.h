// What the worker saves of OpenVINO's own performance counters, for the command to read.
#pragma once

#include "common/runtimes/openvino/runtime_graph.h"

namespace opscope::openvino {

struct CountedProfile {
  struct NodeTime {
    std::string name;
    double mean_ns = 0;

    void fields(auto& field) { field(1, name), field(2, mean_ns); }
  };

  struct RunTime {
    int64_t start_ns = 0;
    int64_t duration_ns = 0;

    void fields(auto& field) { field(1, start_ns), field(2, duration_ns); }
  };

  std::string graph;            // an encoded RuntimeGraph
  std::vector<NodeTime> nodes;  // in the order in which they run
  std::vector<RunTime> runs;
  double mean_run_ns = 0;  // of the same runs as the nodes' means

  void fields(auto& field) { field(1, graph), field(2, nodes), field(3, runs), field(4, mean_run_ns); }
};

}  // namespace opscope::openvino
