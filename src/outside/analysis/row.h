// One row of a report's table: what it describes, and what was measured for it.
//
// To add a member, declare it in RowIdentity or RowSums and add one line to that struct's `for_each_member`. Grouping
// (`--by`) and fleets then merge and encode it with no further change.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "outside/analysis/code_sums.h"
#include "outside/analysis/member_lists.h"
#include "outside/analysis/memory_sums.h"
#include "outside/analysis/roofline.h"

namespace opscope {

// Statistics of the durations of single calls.
struct CallTimes {
  int64_t min_ns = INT64_MAX;
  int64_t max_ns = 0;
  double sum_of_squares = 0;

  bool is_known() const { return min_ns <= max_ns; }  // false if the profile has only totals

  static void for_each_member(auto visit) {
    visit(1, &CallTimes::min_ns, merge_rules::minimum);
    visit(2, &CallTimes::max_ns, merge_rules::maximum);
    visit(3, &CallTimes::sum_of_squares, merge_rules::sum);
  }
  void fields(auto& field) { visit_fields(*this, field); }
};

// Sums over the parallel regions of an operator or a kernel.
struct Parallelism {
  uint32_t threads = 0;        // the most threads in any one region; 0 if there was no region
  double worked_ns = 0;        // the time that all threads spent working, in regions and between them
  double available_ns = 0;     // the operator's time multiplied by its threads
  double mean_task_ns = 0;     // the sum of each region's mean time per thread
  double longest_task_ns = 0;  // the sum of each region's longest task

  std::optional<double> efficiency() const {
    return available_ns > 0 ? std::optional(worked_ns / available_ns) : std::nullopt;
  }
  // The share of the regions' time that splitting their work evenly would save.
  std::optional<double> imbalance() const {
    return longest_task_ns > 0 ? std::optional(1 - mean_task_ns / longest_task_ns) : std::nullopt;
  }

  static void for_each_member(auto visit) {
    visit(1, &Parallelism::threads, merge_rules::maximum);
    visit(2, &Parallelism::worked_ns, merge_rules::sum);
    visit(3, &Parallelism::available_ns, merge_rules::sum);
    visit(4, &Parallelism::mean_task_ns, merge_rules::sum);
    visit(5, &Parallelism::longest_task_ns, merge_rules::sum);
  }
  void fields(auto& field) { visit_fields(*this, field); }
};

// Sums over the calls of an operator that launched work on a device, leaving out any call that lost a kernel.
struct DeviceSums {
  int64_t ns = 0;               // the time of their work, without copies to or from another memory
  std::optional<int64_t> macs;  // without those that their kernels skip
  std::optional<int64_t> bytes;
  uint32_t peak_types = 0;  // a bit for each Arithmetic whose peak is part of the row's bound

  static void for_each_member(auto visit) {
    visit(1, &DeviceSums::ns, merge_rules::sum);
    visit(2, &DeviceSums::macs, merge_rules::sum);
    visit(3, &DeviceSums::bytes, merge_rules::sum);
    visit(4, &DeviceSums::peak_types, [](uint32_t& into, uint32_t more) { into |= more; });
  }
  void fields(auto& field) { visit_fields(*this, field); }
};

// The least and the greatest size of each axis of one tensor, over the calls in which its shape was known.
struct ShapeRange {
  bool is_known = false;
  Dims least;
  Dims most;
  bool rank_varies = false;  // `least` and `most` are then empty

  bool varies() const { return rank_varies || least != most; }
  void widen(const ShapeRange& more);

  void fields(auto& field) { field(1, is_known), field(2, least), field(3, most), field(4, rank_varies); }
};

inline constexpr size_t most_launchers = 16;  // the most names that RowIdentity::launched_by holds

// What a row describes. A merged row keeps only what its parts have in common.
struct RowIdentity {
  uint32_t site = 0;
  std::string name;  // the name of its main source layer if it has one, and otherwise `runtime_name`
  std::string type;
  std::string dialect;       // the vocabulary that `type` belongs to
  std::string runtime_name;  // the name that the runtime gave the operator
  // The name of the module that calls the operator. An operator outside any module has the name of its enclosing If or
  // Loop here, but only if that is needed to tell it from another row of the same name.
  std::string inside;
  std::string scope;              // the path of the module that holds it, such as "layers.3.mlp"; empty if unknown
  std::string block;              // the same path with repeats folded, such as "layers.*.mlp"
  std::string model;              // which of a recorded program's models it belongs to
  std::string phase;              // for a language model, one of common/graph/phases.h
  std::optional<bool> delegated;  // absent if the runtime has no delegates
  Kind kind = Kind::other;
  Level level = Level::op;
  std::vector<NamedTensor> inputs;  // the inputs and outputs are those of the first counted call
  std::vector<NamedTensor> outputs;
  std::vector<ShapeRange> input_ranges;  // by position, as `inputs`
  std::vector<ShapeRange> output_ranges;
  ElementType precision = ElementType::unknown;  // the type in which it multiplies
  ElementType stored_as = ElementType::unknown;  // the type of its weights
  std::vector<std::string> launched_by;  // for work on a device, the operators that launched it, the most time first

  static void for_each_member(auto visit) {
    using namespace merge_rules;
    constexpr auto keep_if_same_shapes = [](std::vector<NamedTensor>& into, const std::vector<NamedTensor>& more) {
      if (!std::ranges::equal(into, more, {}, &NamedTensor::tensor, &NamedTensor::tensor)) into.clear();
    };
    constexpr auto widen = [](std::vector<ShapeRange>& into, const std::vector<ShapeRange>& more) {
      into.resize(std::max(into.size(), more.size()));
      for (size_t i = 0; i < more.size(); ++i) into[i].widen(more[i]);
    };
    visit(1, &RowIdentity::site, keep_first);
    visit(2, &RowIdentity::name, keep_first);
    visit(3, &RowIdentity::type, keep_if_equal);
    visit(4, &RowIdentity::dialect, keep_if_equal);
    visit(5, &RowIdentity::runtime_name, keep_if_equal);
    visit(6, &RowIdentity::inside, keep_first);
    visit(7, &RowIdentity::model, keep_if_equal);
    visit(8, &RowIdentity::phase, keep_if_equal);
    visit(9, &RowIdentity::delegated, keep_if_equal);
    visit(10, &RowIdentity::kind, keep_if_equal);
    visit(11, &RowIdentity::level, keep_first);
    visit(12, &RowIdentity::inputs, keep_if_same_shapes);
    visit(13, &RowIdentity::outputs, keep_if_same_shapes);
    visit(14, &RowIdentity::precision, keep_if_equal);
    visit(15, &RowIdentity::stored_as, keep_first);
    visit(16, &RowIdentity::launched_by, keep_first);
    visit(17, &RowIdentity::input_ranges, widen);
    visit(18, &RowIdentity::output_ranges, widen);
    visit(19, &RowIdentity::scope, keep_if_equal);
    visit(20, &RowIdentity::block, keep_if_equal);
  }
  void fields(auto& field) { visit_fields(*this, field); }
};

// What was measured for a row. Times, calls, MACs and bytes are sums over the counted runs.
struct RowSums {
  int64_t operators = 1;  // more than 1 in a row that groups several operators
  int64_t inserted = 0;   // how many of those the runtime added to the model
  int64_t calls = 0;
  int64_t tokens = 0;    // set only in the row of a language model's steps
  int64_t self_ns = 0;   // excludes nested calls of the same level
  int64_t total_ns = 0;  // includes nested calls
  CallTimes times;
  // For work on a device, its time there. For an operator, the time of the work that it launched directly.
  std::optional<int64_t> device_ns;
  std::optional<int64_t> macs;
  std::optional<int64_t> bytes;
  Parallelism parallel;
  std::optional<DeviceSums> on_device;      // If it is set, the rates come from it, and not from the time on the host.
  std::optional<AllocationSums> allocated;  // only with --memory

  // These three cover only the operators whose roofline bound is known.
  Bound bound;
  double bound_ns = 0;     // the sum of each call's Bound::ns()
  int64_t bounded_ns = 0;  // their self time, or their time on a device if they ran on one

  std::optional<double> of_peak() const;  // the bound divided by the measured time
  bool is_above_peak() const;             // by more than the peaks' own noise
  std::optional<double> macs_per_second() const;
  std::optional<double> bytes_per_second() const;
  std::optional<double> intensity() const;  // MACs per byte
  std::string_view bound_by() const;        // "compute", "memory", or empty if the bound is unknown
  double mean_ns() const { return static_cast<double>(total_ns) / static_cast<double>(calls); }
  double stddev_ns() const;

  static void for_each_member(auto visit) {
    using namespace merge_rules;
    visit(1, &RowSums::operators, sum);
    visit(2, &RowSums::inserted, sum);
    visit(3, &RowSums::calls, sum);
    visit(4, &RowSums::tokens, sum);
    visit(5, &RowSums::self_ns, sum);
    visit(6, &RowSums::total_ns, sum);
    visit(7, &RowSums::times, by_member);
    visit(8, &RowSums::device_ns, sum_of_known);
    visit(9, &RowSums::macs, sum);
    visit(10, &RowSums::bytes, sum);
    visit(11, &RowSums::parallel, by_member);
    visit(12, &RowSums::bound, by_member);
    visit(13, &RowSums::bound_ns, sum);
    visit(14, &RowSums::bounded_ns, sum);
    visit(15, &RowSums::on_device, known_by_member);
    visit(16, &RowSums::allocated, known_by_member);
  }
  void fields(auto& field) { visit_fields(*this, field); }
};

// `layers` and `counts` are not in any `for_each_member`, so they are not merged or encoded automatically. A fleet
// stores them in SummedRow, because the wire format cannot hold their types and each file may have different counters.
struct Row : RowIdentity, RowSums {
  std::optional<std::vector<std::string>> layers;  // the source layers that it computes; absent without a source model
  std::vector<std::optional<int64_t>> counts;      // in the order of Breakdown::counters
  std::optional<RowCode> code;                     // absent unless it has samples
  SampledThreads sampled_threads;
  // The row holds work that no count covers, whatever its kind: a source layer without a formula, or kernels that no
  // operator launched.
  bool has_uncounted_work = false;

  // Whether the row's only layer is the module that calls the operator. That is so in an eager framework,
  // where modules take the place of a graph's nodes.
  bool is_in_module() const { return layers && layers->size() == 1 && layers->front() == inside; }
  std::string label() const;  // the name that reports show

  void fields(auto& field) { field(1, static_cast<RowIdentity&>(*this)), field(2, static_cast<RowSums&>(*this)); }
};

}  // namespace opscope
