// Tables that set the phases of a language model side by side.
#pragma once

#include "outside/analysis/grouping.h"
#include "outside/jobs/report/summarise.h"
#include "outside/report/text/base/table.h"

namespace opscope {

// The columns of such a table. Under `run` their times are for one run. Otherwise they are for one call of the
// encoder, the prefill of one request, and one decoding step.
class PhaseColumns {
 public:
  explicit PhaseColumns(const Profile& profile);

  bool empty() const { return phases_.empty(); }  // unless the profile is of a language model

  Table table(Column first) const;
  std::vector<std::string> row(std::string name, const PhaseTimes& times) const;

  // The largest of the times' shares of their phases.
  double largest_share(const PhaseTimes& times) const;

  // The time of each phase in which no operator ran, as far as it is known.
  PhaseTimes unattributed() const;

 private:
  struct PhaseWhole {
    size_t index = 0;  // in `phase_order`
    int64_t operators_ns = 0;
    int64_t ns = 0;
    int64_t count = 0;  // what its times are divided by
  };

  // More phases leave no room for these.
  bool has_bars() const { return phases_.size() <= 2; }
  bool has_times() const { return phases_.size() <= 3; }

  std::vector<PhaseWhole> phases_;
};

// The operators by type or by layer, in at most `limit` rows, followed by the unattributed time.
Table phases_table(const Profile& profile, GroupBy by, size_t limit);

}  // namespace opscope
