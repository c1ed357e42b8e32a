// Tells the user how long a job will take, if that is much longer than the time that they gave it.
#pragma once

#include <optional>
#include <string>

#include "outside/measure/progress.h"
#include "outside/measure/testbed.h"

namespace opscope {

// The shortest time that some work may take, and the longest.
struct TimeRange {
  double least_ns = 0;
  double most_ns = 0;

  TimeRange operator+(TimeRange other) const { return {least_ns + other.least_ns, most_ns + other.most_ns}; }
  TimeRange operator+(double ns) const { return *this + TimeRange{ns, ns}; }
};

class Forecast {
 public:
  // `job` is the subject of the sentence, such as "comparing". `asked_ns` is 0 if the user gave no time.
  Forecast(std::string job, int64_t asked_ns, const Progress& progress, Testbed& testbed = this_machine())
      : job_(std::move(job)), asked_ns_(static_cast<double>(asked_ns)), progress_(progress), testbed_(testbed) {}

  // Announces the time that is left if it may be twice what was asked for, and 5 s more. After that, it announces only
  // an estimate that shows the last one to be far off. `reason` ends the sentence.
  void expect(TimeRange left, std::string_view reason);

 private:
  std::string job_;
  double asked_ns_;
  const Progress& progress_;
  Testbed& testbed_;
  std::optional<double> announced_end_ns_;  // The earliest time at which the job was last said to end.
};

}  // namespace opscope
