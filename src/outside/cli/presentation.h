// How `run`, `record`, `report` and `fleet` show a profile, and the options that choose that.
#pragma once

#include <span>
#include <vector>

#include "outside/analysis/grouping.h"
#include "outside/cli/options.h"
#include "outside/report/text/profile.h"
#include "outside/report/text/ranking.h"
#include "outside/report/text/sweep.h"

namespace opscope {

struct Presentation {
  Format format = Format::text;
  View view;
  Counting counting = Counting::steady_runs;
  size_t slowest = 0;  // how many of the slowest runs to explain
  PageFile page;
  JsonFile json;

  void add_options(std::vector<Option>& options);

  // This first changes the trace's sites. It folds ranges that have too many names, and splits sites by their shapes
  // for --by shape and by their ranges for --by block.
  Profile summarise(Trace& trace) const;

  // A profile of each workload that the page can switch to. The trace's selection is the same afterwards.
  std::vector<Profile> each_workload_alone(const Profile& profile, Trace& trace) const;

  // These print the result and its warnings, write the page, and return the exit status.
  int print(const Profile& profile, Trace& trace, Detail detail, int fd = standard_output) const;
  int print(std::span<const SweptProfile> sweep) const;
  int print(const Ranking& ranking) const;
};

}  // namespace opscope
