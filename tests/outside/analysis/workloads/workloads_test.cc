// Workloads of traces with made-up shapes and times.

#include <rapidcheck.h>

#include "outside/analysis/workloads/sort_runs.h"
#include "outside/jobs/report/summarise.h"
#include "support/testing.h"

namespace opscope {
namespace {

constexpr int64_t token_ns = 100'000;
constexpr int64_t width = 64;

// One call of a model that looks up its tokens, and multiplies each by a square matrix.
struct MadeUpRequest {
  int64_t tokens = 16;
  uint32_t model = 0;
  uint32_t thread = 1;
  int64_t stall_ns = 0;  // slept inside the product
};

class MadeUpServer {
 public:
  explicit MadeUpServer(const std::vector<std::string>& models = {"net.pt"}) {
    trace_.recording.emplace();
    trace_.lanes = {{1, 1}, {1, 2}};
    for (const std::string& name : models) {
      const auto model = static_cast<uint32_t>(trace_.sites.size());
      trace_.sites.push_back({.id = model, .level = Level::scope, .role = Role::run, .name = name, .model = model});
      for (const char* type : {"aten::embedding", "aten::matmul", "aten::mm", "aten::relu"}) {
        const auto id = static_cast<uint32_t>(trace_.sites.size());
        trace_.sites.push_back(
            {.id = id, .name = type, .type = type, .model = model, .dialect = std::string(dialects::aten)});
      }
    }
  }

  MadeUpServer& serve(const MadeUpRequest& request, int times = 1) {
    const uint32_t model = 1 + 5 * request.model;
    const Tensor rows{ElementType::fp32, {request.tokens, width}};
    const uint32_t lookup = shapes({{ElementType::fp32, {1000, width}}, {ElementType::int64, {1, request.tokens}}});
    const uint32_t product = shapes({rows, {ElementType::fp32, {width, width}}});
    const uint32_t activation = shapes({rows});
    const int64_t product_ns = request.tokens * token_ns + request.stall_ns;
    Lane& lane = trace_.lanes[request.thread - 1];
    for (int i = 0; i < times; ++i) {
      const int64_t start = now_;
      lane.add(start, 10, model + 1, lookup);
      lane.add(start + 10, product_ns + 2, model + 2, product);
      lane.add(start + 11, product_ns, model + 3, product);
      lane.add(start + 20 + product_ns, 10, model + 4, activation);
      now_ += product_ns + 50;
      const RunUsage usage{.cpu_ns = request.tokens * token_ns, .waits = request.stall_ns > 0 ? 1 : 0};
      trace_.runs.push_back({.start_ns = start,
                             .end_ns = now_ - 10,
                             .warm_up = models_seen_.insert(model).second,
                             .site = model,
                             .process = 1,
                             .thread = request.thread,
                             .usage = usage});
    }
    return *this;
  }

  Trace sorted() {
    put_in_order(trace_);
    sort_into_workloads(trace_);
    return trace_;
  }

 private:
  uint32_t shapes(std::vector<Tensor> inputs) {
    const auto known = std::ranges::find(trace_.shapes, inputs, &Shapes::inputs);
    if (known != trace_.shapes.end()) return known->id;
    return trace_.shapes.emplace_back(Shapes{static_cast<uint32_t>(trace_.shapes.size()), std::move(inputs)}).id;
  }

  Trace trace_;
  std::set<uint32_t> models_seen_;
  int64_t now_ = 0;
};

std::vector<std::string> workload_names_in(const Trace& trace) {
  std::vector<std::string> names;
  for (const Workload& workload : trace.workloads) names.push_back(workload.name);
  return names;
}

TEST(Workloads, SumToTheWholeAndAgreeWithTheirSelections) {
  EXPECT_TRUE(rc::check([] {
    MadeUpServer server({"a", "b", "a"});
    int64_t all_tokens = 0;
    for (int left = *rc::gen::inRange(1, 12); left > 0; --left) {
      const MadeUpRequest request{*rc::gen::inRange<int64_t>(1, 600), *rc::gen::inRange(0U, 3U),
                                  *rc::gen::inRange(1U, 3U)};
      const int times = *rc::gen::inRange(1, 4);
      server.serve(request, times);
      all_tokens += times * request.tokens;
    }
    Trace trace = server.sorted();
    const Counting counting = *rc::gen::element(Counting::steady_runs, Counting::all_spans);
    for (const auto& run : trace.runs) all_tokens -= run.counts(counting) ? 0 : run.duration_ns() / token_ns;
    const Profile whole = summarise(trace, counting);

    int64_t runs = 0;
    int64_t profiled_ns = 0;
    int64_t macs = 0;
    std::map<uint32_t, int64_t> self_ns;
    for (const WorkloadUse& use : whole.workloads) {
      must(select_runs(trace, {.workload = use.name}));
      const Profile part = summarise(trace, counting);
      RC_ASSERT(part.workloads.size() == 1U && part.breakdown.runs == use.runs);
      RC_ASSERT(part.breakdown.profiled_ns == use.profiled_ns);
      RC_ASSERT(part.breakdown.macs_per_run.value() == use.macs_per_run.value());
      RC_ASSERT(part.latency->median_ns.value() == use.latency->median_ns.value());
      runs += use.runs;
      profiled_ns += use.profiled_ns;
      macs += use.runs * *use.macs_per_run;
      for (const Row& row : part.breakdown.rows) self_ns[row.site] += row.self_ns;
    }
    RC_ASSERT(whole.workloads.size() == trace.workloads.size());
    RC_ASSERT(runs == whole.breakdown.runs && profiled_ns == whole.breakdown.profiled_ns);
    RC_ASSERT(std::abs(macs - all_tokens * width * width) < runs);  // Each mean is rounded down.
    for (const Row& row : whole.breakdown.rows) RC_ASSERT(self_ns[row.site] == row.self_ns);
  }));
}

TEST(Workloads, AreFewEvenIfEveryLengthDiffers) {
  MadeUpServer server;
  for (int64_t tokens = 1; tokens <= 400; ++tokens) server.serve({tokens * 7 % 401});
  const Profile profile = summarise(server.sorted(), Counting::all_runs);
  ASSERT_EQ(profile.workloads.size(), 6);
  int64_t next = 1;
  for (const WorkloadUse& use : profile.workloads) {
    for (const SizeLatency& bin : use.by_size) {
      EXPECT_EQ(bin.min_size, std::exchange(next, bin.max_size + 1));
      EXPECT_EQ(bin.median_ns, (bin.min_size + bin.max_size) * token_ns / 2 + 40);
    }
  }
  EXPECT_EQ(next, 401);
}

TEST(Workloads, AreCutAtWideGapsAndNeverByTime) {
  EXPECT_THAT(workload_names_in(MadeUpServer().serve({15}).serve({17}).serve({512}).serve({16}).sorted()),
              ElementsAre("15-17-tokens", "512-tokens"));
  EXPECT_THAT(workload_names_in(MadeUpServer().serve({}, 5).serve({.stall_ns = 1000 * token_ns}).sorted()),
              ElementsAre("net"));
}

TEST(Workloads, HaveUniqueNamesThatNeedNoQuotes) {
  MadeUpServer server({"/models/v1/net.onnx", "/models/v2/net.onnx", "my net's.pte: forward", "$(é)"});
  server.serve({1}).serve({64}).serve({.model = 1}).serve({.model = 2}).serve({.model = 3});
  EXPECT_THAT(workload_names_in(server.sorted()),
              ElementsAre("net:1-token", "net:64-tokens", "net-2", "my-net-s-forward", "model"));
}

TEST(Workloads, NeverLoseTheirOnlyRunAsWarmUp) {
  EXPECT_EQ(break_down(MadeUpServer().serve({512}).serve({16}, 4).sorted(), Counting::steady_runs).runs, 5);
  EXPECT_EQ(break_down(MadeUpServer().serve({16}, 4).serve({512}).sorted(), Counting::steady_runs).runs, 4);
}

TEST(Workloads, GetAdviceToWarmUpOnlyFromRunsOfTheSameWork) {
  const auto advises = [](MadeUpServer& server) {
    return std::ranges::count(summarise(server.sorted(), Counting::steady_runs).findings, "slow-first-run",
                              &Finding::id) == 1;
  };
  const MadeUpRequest slow_start{.tokens = 16, .stall_ns = 10'000 * token_ns};
  EXPECT_FALSE(advises(MadeUpServer().serve({4000}).serve({16}, 9)));
  EXPECT_FALSE(advises(MadeUpServer().serve(slow_start).serve({1}, 9).serve({16})));
  EXPECT_TRUE(advises(MadeUpServer().serve(slow_start).serve({4000}, 9).serve({16}, 3)));
}

TEST(Workloads, ManyLongRequestsDoNotHideAStall) {
  const Trace trace = MadeUpServer().serve({16}, 60).serve({512}, 30).serve({.stall_ns = 300 * token_ns}).sorted();
  const std::vector<SlowRun> slowest = *summarise(trace, Counting::steady_runs, 2).slowest;
  EXPECT_EQ(slowest[0].cause, Cause::shapes);
  EXPECT_EQ(std::pair(slowest[0].size.value(), slowest[0].usual_size.value()), std::pair(512L, 16L));
  EXPECT_EQ(slowest[1].number, 91);
  EXPECT_EQ(slowest[1].cause, Cause::waiting);
}

TEST(Workloads, ASizeDoesNotExplainATimeThatIsOutOfProportion) {
  const Trace trace = MadeUpServer().serve({16}, 9).serve({.tokens = 64, .stall_ns = 5000 * token_ns}).sorted();
  EXPECT_EQ(summarise(trace, Counting::steady_runs, 1).slowest->at(0).cause, Cause::waiting);
}

}  // namespace
}  // namespace opscope
