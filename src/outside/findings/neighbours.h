// Finds which operators feed an operator. It uses the graph's edges if the trace has them, and otherwise the order in
// which the operators ran.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "outside/analysis/breakdown.h"
#include "outside/analysis/counted_time.h"

namespace opscope::findings {

using RowTest = std::function<bool(const Row&)>;

class Neighbours {
 public:
  Neighbours(const Trace& trace, const Breakdown& breakdown, Level level, Counting counting);

  // The share of the row's calls that directly follow an operator that passes the test.
  double share_after(const Row& row, const RowTest& test) const;
  // Whether all of the row's calls had the same shapes.
  bool has_one_shape(const Row& row) const { return !has_many_shapes_[row.site]; }

 private:
  void add_order(const Lane& lane, size_t begin, size_t end);
  void add_order_in_runs(const Lane& lane, const RunIntervals& runs, size_t max_spans);

  const Trace& trace_;
  // These three are indexed by site.
  std::vector<const Row*> row_of_;
  std::vector<uint32_t> last_shapes_;
  std::vector<bool> has_many_shapes_;
  // How often a site ran directly after another. The key is the site and the one before it, which is 0 at the start.
  std::map<std::pair<uint32_t, uint32_t>, int> calls_after_;
  // The operator that writes each tensor, by model and tensor name. It is built on first use, because few traces need
  // it and a model may have a million nodes.
  mutable std::optional<std::map<std::pair<uint32_t, std::string_view>, const Row*>> producers_;
};

}  // namespace opscope::findings
