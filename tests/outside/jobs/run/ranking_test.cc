// The order of runtimes and the winners of blocks, from comparisons whose results are given.

#include "outside/jobs/run/ranking.h"

#include "support/testing.h"

namespace opscope {
namespace {

Difference compared(double ratio, double half_width, std::vector<LayerChange> layers = {}) {
  const Ratio interval{ratio, ratio - half_width, ratio + half_width};
  return {.a = {.latency = Latency{.mean_ns = 1000}},
          .b = {.latency = Latency{.mean_ns = std::llround(1000 * ratio)}},
          .verdict = verdict_of(interval, 0.01),
          .ratio = interval,
          .layers = std::move(layers)};
}

Ranking ranked(const std::vector<std::string>& runtimes, const Comparisons& comparisons) {
  Ranking ranking;
  for (const std::string& runtime : runtimes) {
    ranking.standings.push_back({runtime});
    ranking.sweep.push_back({{{"runtime", runtime}}});
  }
  put_fastest_first(ranking, comparisons);
  return ranking;
}

LayerChange layer(const std::string& scope, std::optional<int64_t> a_ns, std::optional<int64_t> b_ns) {
  return {.name = "loose", .a_ns = a_ns, .b_ns = b_ns, .place = {.scope = scope}};
}

TEST(Ranking, TheFastestComesFirstAndIsTheBaseOfEachRatio) {
  const Ranking ranking = ranked({"slow", "fast"}, {{{0, 1}, compared(0.5, 0.1)}});
  EXPECT_EQ(ranking.conclusion(), "Fastest: fast, 2.00 times as fast as slow");
  EXPECT_EQ(ranking.sweep[0].varied[0].value, "fast");
  EXPECT_EQ(ranking.sweep[0].profile.latency->mean_ns, 500);
  EXPECT_EQ(ranking.standings[1].rank, 2);
  EXPECT_DOUBLE_EQ(*ranking.standings[1].ratio->low, 1 / 0.6);
  EXPECT_DOUBLE_EQ(*ranking.standings[1].ratio->high, 1 / 0.4);
}

TEST(Ranking, RuntimesThatCannotBeToldApartTie) {
  for (const Difference& close : {compared(0.95, 0.1), compared(0.995, 0.001)}) {
    const Ranking ranking =
        ranked({"a", "b", "c"}, {{{0, 1}, compared(3, 0.1)}, {{0, 2}, close}, {{1, 2}, compared(0.3, 0.1)}});
    EXPECT_EQ(ranking.conclusion(), "Tie: c and a cannot be told apart");
    EXPECT_EQ(ranking.standings[1].rank, 1);
    EXPECT_EQ(ranking.standings[2].rank, 3);
  }
}

TEST(Ranking, ARatioWithoutAnIntervalIsNoTie) {
  Difference cut_short = compared(2, 5);
  cut_short.ratio = {2};
  EXPECT_EQ(ranked({"a", "b"}, {{{0, 1}, cut_short}}).conclusion(),
            "No verdict: too few pairs were timed to tell a and b apart");
}

TEST(Ranking, ABlockIsWonOnlyByAClearLeadOfItsOwn) {
  const std::vector<LayerChange> layers = {layer("body/mlp", 600, 200),
                                           layer("body", 10, 9),
                                           layer("head", 50, 150),
                                           layer("close", 200, 190),
                                           layer("tiny", 1, 3),
                                           layer("fused", 100, std::nullopt),
                                           layer("", 10, 40)};
  const Ranking ranking = ranked({"a", "b"}, {{{0, 1}, compared(0.6, 0.1, layers)}});
  std::vector<std::string> wins;
  for (const BlockTimes* block : largest_wins(ranking.blocks, 5))
    wins.push_back(fmt::format("{} {} {}", ranking.standings[*block->winner].runtime, block->path, block->lead_ns));
  EXPECT_EQ(wins, (std::vector<std::string>{"b body/mlp 400", "a head 100", "a loose 30"}));
  EXPECT_EQ(largest_wins(ranking.blocks, 1).size(), 2);
}

TEST(Ranking, ARuntimeWhoseTimeIsMostlyInNoSharedLayerWinsNoBlock) {
  const std::vector<LayerChange> layers = {layer("body", 900, 10), layer("head", 50, 150),
                                           layer("", std::nullopt, 1800)};
  const Ranking ranking = ranked({"a", "b"}, {{{0, 1}, compared(2, 0.1, layers)}});
  const auto wins = largest_wins(ranking.blocks, 5);
  ASSERT_EQ(wins.size(), 1);
  EXPECT_EQ(wins[0]->path, "head");
}

TEST(Ranking, AnOutputThatCannotBeReadIsNotTakenAsTheSame) {
  const Standing standing{
      .outputs = {{.name = "equal", .relative_error = 0}, {.name = "words", .problem = "?", .is_readable = false}}};
  EXPECT_EQ(standing.worst_output()->name, "words");
}

}  // namespace
}  // namespace opscope
