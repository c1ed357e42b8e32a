// The analyses of nested calls and of threads, on timelines that are small enough to check with arithmetic.

#include "outside/analysis/sections/slowest.h"
#include "outside/trace/calls.h"
#include "support/testing.h"

namespace opscope {
namespace {

class Timeline : public testing::Test {
 protected:
  // Adds a span with the most recently added shapes. Operators are PyTorch's, and kernels are those of BLAS.
  void add(Level level, const std::string& name, int64_t start, int64_t end, size_t lane = 0, uint32_t link = 0,
           uint32_t threads = 0) {
    auto site = static_cast<uint32_t>(std::ranges::find(trace.sites, name, &Site::name) - trace.sites.begin());
    if (site == trace.sites.size())
      trace.sites.push_back(
          {.id = site, .level = level, .name = name, .type = name, .dialect = level == Level::op ? "aten" : "blas"});
    trace.lanes.resize(std::max(trace.lanes.size(), lane + 1));
    trace.lanes[lane].process = 1;
    trace.lanes[lane].thread = static_cast<uint32_t>(lane + 1);
    trace.lanes[lane].add(start, end - start, site, static_cast<uint32_t>(trace.shapes.size() - 1));
    if (link != 0) trace.lanes[lane].linked.push_back({start, end - start, site, link, threads});
  }

  Row row(const std::string& name) {
    put_in_order(trace);
    merge_same_calls(trace);
    const Breakdown breakdown = break_down(trace, Counting::steady_runs);
    return *std::ranges::find(breakdown.rows, name, &Row::name);
  }

  Trace trace;
};

TEST_F(Timeline, AnOnlyChildOfTheSameNameIsTheSameCall) {
  add(Level::op, "sum", 0, 100);
  add(Level::op, "sum", 10, 90);
  add(Level::op, "fill", 20, 30);
  add(Level::kernel, "beside it", 92, 95);
  add(Level::op, "sum", 200, 300);
  add(Level::op, "sum", 210, 250);
  add(Level::op, "fill", 260, 270);
  EXPECT_EQ(row("sum").calls, 3);
  EXPECT_EQ(row("sum").self_ns, 200 - 20);
}

TEST_F(Timeline, OnlyTheInnermostOperatorCountsItsMacs) {
  trace.shapes.push_back({.id = 1, .inputs = {{ElementType::fp32, {2, 3}}, {ElementType::fp32, {3, 5}}}});
  trace.runs = {{0, 1000}};
  add(Level::op, "aten::matmul", 0, 100);
  add(Level::op, "aten::mm", 10, 90);
  add(Level::kernel, "sgemm", 20, 80);
  add(Level::op, "aten::matmul", 200, 300);
  EXPECT_EQ(row("aten::mm").macs, 30);
  EXPECT_EQ(row("aten::matmul").macs, 30);
  EXPECT_EQ(row("sgemm").macs, 30);
  EXPECT_EQ(break_down(trace, Counting::steady_runs).macs_per_run, 60);
}

TEST_F(Timeline, AThreadsWarmUpDoesNotCountInAnotherThreadsRun) {
  trace.runs = {{.start_ns = 0, .end_ns = 100, .process = 1, .thread = 1},
                {.start_ns = 10, .end_ns = 50, .warm_up = true, .process = 1, .thread = 2},
                {.start_ns = 60, .end_ns = 90, .process = 1, .thread = 2}};
  add(Level::op, "conv", 0, 80);
  add(Level::op, "conv", 10, 50, 1);
  add(Level::op, "conv", 60, 85, 1);
  EXPECT_EQ(row("conv").calls, 2);
  const Breakdown breakdown = break_down(trace, Counting::steady_runs);
  EXPECT_EQ(breakdown.profiled_ns, 100 + 30);
  EXPECT_EQ(breakdown.unattributed_ns, 20 + 5);
}

TEST_F(Timeline, ALongerSleepIsWaitingEvenWhenEveryRunSleeps) {
  for (int64_t run = 0; run < 5; ++run) {
    const int64_t start = run * 100'000'000;
    trace.runs.push_back(
        {.start_ns = start, .end_ns = start + (run == 3 ? 50'000'000 : 100'000), .usage = RunUsage{.waits = 1}});
  }
  EXPECT_EQ(slowest_runs(trace, break_down(trace, Counting::steady_runs), 1, Counting::steady_runs).at(0).cause,
            Cause::waiting);
}

TEST_F(Timeline, NoShareExceedsOneWhenSpansOutsideTheRunsAreCounted) {
  trace.runs = {{0, 10}};
  add(Level::op, "inside", 0, 8);
  add(Level::op, "outside", 20, 110);
  EXPECT_EQ(break_down(trace, Counting::all_spans).whole_ns[static_cast<size_t>(Level::op)], 100);
}

TEST_F(Timeline, EfficiencyCountsSerialPartsAndIdleThreads) {
  add(Level::op, "conv", 0, 100);
  add(Level::api, "region", 20, 100, 0, 7, 4);
  add(Level::task, "task", 20, 60, 0, 7);
  add(Level::task, "task", 20, 100, 1, 7);
  add(Level::task, "task", 30, 70, 2, 7);
  add(Level::task, "task", 500, 600, 2, 7);  // belongs to another region, which reuses the link after an exec
  const Parallelism parallel = row("conv").parallel;
  EXPECT_EQ(parallel.threads, 4);
  EXPECT_EQ(parallel.efficiency(), (20.0 + 40 + 80 + 40) / (4 * 100));
  EXPECT_EQ(parallel.imbalance(), 1 - 40.0 / 80);
}

}  // namespace
}  // namespace opscope
