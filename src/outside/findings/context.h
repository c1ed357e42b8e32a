// What a detector takes and returns. The detectors are in this folder and in each runtime's folder.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "outside/analysis/devices.h"
#include "outside/analysis/latency.h"
#include "outside/findings/neighbours.h"
#include "outside/runtimes/runtime.h"

namespace opscope::findings {

using Rows = std::vector<const Row*>;

inline constexpr size_t max_evidence_lines = 3;  // the most lines in one list, such as the slowest operators

// What a detector found. findings_of() turns it into a Finding if the saving is large enough.
struct Problem {
  std::string message;
  std::vector<std::string> evidence;
  std::string fix;
  double saving_ns = 0;
  Rows rows;  // The operators whose time it explains. Later detectors do not see them.
  bool measured = false;
  bool is_paid_once = false;            // True if the saving is for the first run only.
  std::optional<int64_t> saving_bytes;  // If it is set, the fix saves memory instead of time.
};

// A profile prepared for the detectors. It gives times for one typical run, and it keeps track of the operators that
// earlier findings have explained, so that no two findings claim the same saving.
class FindingContext {
 public:
  FindingContext(const Trace& profiled, const Breakdown& table, const std::optional<Latency>& run_times,
                 std::span<const DeviceUse> device_uses, const LaunchCounts& launches, Counting counted);

  const Trace& trace;
  const Breakdown& breakdown;
  const std::optional<Latency>& latency;
  std::span<const DeviceUse> devices;
  Counting counting;
  double runs;             // The number of counted runs. A trace without runs counts as one run.
  double run_ns;           // The median time of a run.
  Level level;             // The level that detectors look at: operators, or kernels if the trace has no operators.
  const Runtime& runtime;  // The runtime that ran the model. If that is unknown, every member has its default.
  Neighbours neighbours;

  // The rows that pass the test and that no finding has explained yet, slowest first.
  Rows where(const RowTest& test) const { return where(level, test); }
  Rows where(Level wanted, const RowTest& test) const;
  // Whether any row at `level` passes the test, explained or not.
  bool has(const RowTest& test) const;
  bool has_dialect(std::string_view dialect) const {
    return has([&](const Row& row) { return row.dialect == dialect; });
  }
  void mark_explained(const Rows& rows);
  bool is_explained(const Site& site) const { return explained_[site.id]; }

  const OperatorTraits& traits(const Row& row) const { return traits_[row.site]; }
  OperatorTraits traits(const Site& site) const;
  // The runtimes whose dialects the rows are in, in the order of known_runtimes().
  const std::vector<const Runtime*>& runtimes_of_rows() const { return runtimes_of_rows_; }

  // Self time per run, leaving out delays that are not the operator's own, such as preemptions.
  double ns(const Row& row) const { return scale_ * steady_ns(row); }
  double ns(const Rows& rows) const;
  // The same, but always the time on the host. ns() gives the time on the device if that is mostly busy.
  double host_ns(const Row& row) const;
  // The self time of the row's fastest call. It is known only if every run makes one call, with the same shapes.
  std::optional<double> fastest_ns(const Row& row) const;
  int64_t calls(const Rows& rows) const;  // per run

  // The time that a saving is compared with, to decide whether it is worth reporting. It is normally a run's time. A
  // trace without runs may be mostly loading and first calls, so its operators' time is used instead.
  double work_ns() const { return breakdown.runs > 0 || operators_ns_ <= 0 ? run_ns : std::min(operators_ns_, run_ns); }

  bool runs_on_cpu() const;
  // Whether some kernels may be missing from the trace. Each of them looks like a gap in its device's work.
  bool lacks_kernels() const { return launches_.lost > 0 || trace.source.dropped_with_notice > 0; }
  // The processor's architecture, such as "x86_64". It is empty if the trace does not say.
  std::string_view architecture() const;
  // The value that `run` was given with --set, in lower case. It is empty if there was none.
  std::string setting(std::string_view key) const;

  // The text of a fix, where `rows` are the operators that it is about.
  std::string write(const Wording& wording, const Rows& rows = {}) const;
  // " (try OPTIONS)" if `run` made the trace, and otherwise nothing.
  std::string to_try(std::string_view options) const;
  // A time with its share, as in "1.20 ms, 14% of a run".
  std::string time_of(double ns) const;
  // Lines of evidence: one for each of the slowest operator types, and one for each of the slowest operators.
  std::vector<std::string> slowest_types(const Rows& rows) const;
  std::vector<std::string> slowest_operators(const Rows& rows) const;
  std::vector<std::string> slowest_types_and_operators(const Rows& rows) const;

 private:
  double steady_ns(const Row& row) const;

  LaunchCounts launches_;
  bool is_device_bound_ = false;  // A device is busy most of the time, so device times count and not host times.
  double operators_ns_ = 0;
  double scale_ = 1;                    // The factor that keeps the operators' summed time within a run.
  std::vector<bool> explained_;         // indexed by site
  std::vector<OperatorTraits> traits_;  // indexed by site
  std::vector<const Runtime*> runtimes_of_rows_;
};

template <class T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The rows that pass the test.
Rows only(Rows rows, const RowTest& test);

// The types that take the most time among the rows, separated by commas.
std::string types_of(const Rows& rows);

// The element type and the dimensions of the row's first input. They are unknown and empty if it has none.
ElementType input_type(const Row& row);
Dims input_dims(const Row& row);

constexpr bool is_8_bit(ElementType type) { return type == ElementType::int8 || type == ElementType::uint8; }

}  // namespace opscope::findings
