// The sums of blocks, the repeats that differ, and the lines of a printed tree.

#include "outside/analysis/blocks/blocks.h"

#include <fmt/format.h>
#include <rapidcheck.h>

#include <set>

#include "outside/analysis/blocks/tree.h"
#include "support/testing.h"

namespace opscope {
namespace {

// An operator that was called ten times. One call was delayed by `delay_ns`.
Row timed_at(const std::string& scope, int64_t call_ns, int64_t delay_ns = 0) {
  const int64_t ns = 10 * call_ns + delay_ns;
  return {{.name = scope, .type = "MatMul", .scope = scope, .kind = Kind::matmul},
          {.calls = 10, .self_ns = ns, .total_ns = ns, .times = {call_ns, call_ns + delay_ns}, .macs = 50}};
}

Breakdown with_layers_of(const std::vector<int64_t>& call_ns) {
  Breakdown breakdown;
  for (size_t i = 0; i < call_ns.size(); ++i)
    breakdown.rows.push_back(timed_at(fmt::format("layers.{}.mlp", i), call_ns[i]));
  return breakdown;
}

Row random_operator() {
  const auto segment =
      rc::gen::element<std::string>(".0", ".1", ".2", ".mlp", "/attn", ".fc1", ".fc2", "_1", "_up", ".", "*");
  Row row;
  row.scope = *rc::gen::element<std::string>("", "layers", "block_1", "block_2", "net.part");
  for (int depth = row.scope.empty() ? 0 : *rc::gen::inRange(0, 5); depth > 0; --depth) row.scope += *segment;
  row.name = row.scope;
  row.model = *rc::gen::element<std::string>("a", "b");
  row.phase = *rc::gen::elementOf(phase_order);
  row.level = *rc::gen::element(Level::op, Level::op, Level::kernel);
  row.kind = Kind::matmul;
  row.calls = 1;
  row.self_ns = *rc::gen::inRange(0, 1000);
  row.device_ns = *rc::gen::inRange(0, 1000);
  row.macs = *rc::gen::inRange(0, 3);
  return row;
}

TEST(Blocks, EachIsTheSumOfItsChildrenAndItselfAndTheTopOnesMakeTheWhole) {
  EXPECT_TRUE(rc::check([] {
    Breakdown breakdown{.rows = *rc::gen::container<std::vector<Row>>(rc::gen::exec(random_operator))};
    fold_repeats(breakdown.rows);
    const std::vector<Block> blocks = blocks_of(breakdown);

    using Figures = std::array<int64_t, 3>;  // host time, device time and MACs
    const auto add_to = [](Figures& sum, const Figures& more) {
      for (size_t i = 0; i < sum.size(); ++i) sum[i] += more[i];
    };
    const auto figures_of = [](const Block& block) { return Figures{block.total_ns, *block.device_ns, *block.macs}; };
    Figures whole{};
    Figures at_the_top{};
    for (const Row& row : breakdown.rows) {
      if (row.level != Level::op) continue;
      add_to(whole, {row.self_ns, *row.device_ns, *row.macs});
      if (row.block.empty()) add_to(at_the_top, {row.self_ns, *row.device_ns, *row.macs});
    }
    std::set<std::pair<std::string, std::string>> seen;
    for (const Block& block : blocks) {
      RC_ASSERT(block.parent.empty() || seen.contains({block.model, block.parent}));
      RC_ASSERT(seen.insert({block.model, block.path}).second);
      RC_ASSERT(block.path.starts_with(block.parent));
      Figures sum{};
      for (const Row& row : breakdown.rows) {
        if (row.block == block.path && (block.model.empty() || block.model == row.model))
          add_to(sum, {row.self_ns, *row.device_ns, *row.macs});
      }
      RC_ASSERT(block.own.total_ns == sum[0]);
      for (const Block& child : blocks) {
        if (child.parent == block.path && child.model == block.model) add_to(sum, figures_of(child));
      }
      RC_ASSERT(figures_of(block) == sum);
      if (block.parent.empty()) add_to(at_the_top, sum);
    }
    RC_ASSERT(at_the_top == whole);
  }));
}

TEST(Blocks, HaveNoMacsIfAnyOperatorInThemLacksItsCount) {
  Breakdown breakdown{.rows = {timed_at("net.known", 2), timed_at("net.unknown", 1)}};
  breakdown.rows[1].macs.reset();
  EXPECT_THAT(blocks_of(breakdown),
              ElementsAre(testing::Field(&Block::macs, std::nullopt), testing::Field(&Block::macs, 50),
                          testing::Field(&Block::macs, std::nullopt)));
}

TEST(Blocks, NameTheRepeatThatIsAlwaysSlower) {
  const std::vector<Block> blocks = blocks_of(with_layers_of({100, 104, 300, 98, 100, 100}));
  ASSERT_TRUE(blocks[1].outlier);
  EXPECT_EQ(blocks[1].outlier->path, "layers.2");
  EXPECT_EQ(blocks[1].outlier->total_ns, 3000);
  EXPECT_EQ(blocks[1].outlier->usual_ns, 1000);
}

TEST(Blocks, TakeNeitherAPreemptionNorASpreadForAnOutlier) {
  Breakdown preempted = with_layers_of({100, 100, 100, 100});
  preempted.rows[2] = timed_at("layers.2.mlp", 130, 50'000);
  Breakdown of_many_sizes = with_layers_of({100, 100, 100, 900});
  for (size_t i = 0; i < 4; ++i) of_many_sizes.rows[i].macs = 100 << i;
  for (const Breakdown& breakdown : {preempted, of_many_sizes, with_layers_of({100, 200, 300, 400, 500, 700})}) {
    const std::vector<Block> blocks = blocks_of(breakdown);
    ASSERT_EQ(blocks.size(), 3);
    for (const Block& block : blocks) EXPECT_FALSE(block.outlier) << block.path;
  }
}

TEST(Blocks, AreNoStructureIfTheyOnlyListLayers) {
  const Breakdown flat{.rows = {timed_at("net/conv", 1), timed_at("net/head", 1)}};
  EXPECT_FALSE(has_structure(blocks_of(flat), flat));
  const Breakdown repeated = with_layers_of({1, 1});
  EXPECT_TRUE(has_structure(blocks_of(repeated), repeated));
}

TEST(Blocks, OpenWhereTheTimeIsWithChainsOnOneLine) {
  // 0 ─ 1 ┬ 2 ┬ 3
  //       │   └ 4
  //       └ 5
  const std::vector<WeighedBlock> blocks = {{std::nullopt, 1}, {0, 1},         {1, 0.9},
                                            {2, 0.6, true},    {2, 0.3, true}, {1, 0.1, true}};
  const auto opened = [&](const Opening& opening) {
    std::vector<size_t> shown;
    for (const TreeLine& line : open_tree(blocks, opening)) shown.push_back(line.block);
    return shown;
  };
  EXPECT_THAT(opened({.lines = 3}), ElementsAre(1, 2, 3));
  EXPECT_THAT(opened({.depth = 2}), ElementsAre(1, 2, 5));
  EXPECT_THAT(opened({.least_weight = 0.2}), ElementsAre(1, 2, 3, 4));
}

}  // namespace
}  // namespace opscope
