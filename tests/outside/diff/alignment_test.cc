// Pairing the members of two sequences, and the layers of two models.

#include "outside/diff/alignment.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <numeric>

#include "common/base/values.h"
#include "outside/diff/changes.h"
#include "outside/diff/sequences.h"
#include "support/testing.h"

namespace opscope {
namespace {

// The best score, found by trying every possible pairing.
double best_score(const std::vector<int>& a, const std::vector<int>& b, size_t i = 0, size_t j = 0) {
  if (i == a.size() || j == b.size()) return 0;
  const double paired = a[i] == b[j] ? a[i] + best_score(a, b, i + 1, j + 1) : 0;
  return std::max({paired, best_score(a, b, i + 1, j), best_score(a, b, i, j + 1)});
}

RC_GTEST_PROP(Sequences, GetTheBestScoreThatAnyPairingHas, ()) {
  const auto list = rc::gen::resize(7, rc::gen::container<std::vector<int>>(rc::gen::element(1, 2, 3)));
  const auto a = *list;
  const auto b = *list;
  const Pairing pairing =
      pair_in_order(a.size(), b.size(), [&](size_t i, size_t j) { return a[i] == b[j] ? a[i] : 0; });
  double sum = 0;
  for (const auto& [i, j] : pairing.pairs) sum += a[i] == b[j] ? a[i] : -100;
  RC_ASSERT(sum == best_score(a, b));
  RC_ASSERT(pairing.score == sum);
}

TEST(Sequences, VeryLongOnesStillPairAcrossASmallShift) {
  constexpr size_t size = 20'000;
  const Pairing pairing =
      pair_in_order(size, size + 10, [](size_t i, size_t j) { return j == i + (i < size / 2 ? 0 : 10) ? 1 : 0; });
  EXPECT_EQ(pairing.pairs.size(), size);
}

// A random graph, in which some consecutive layers are fused into one operator.
TimedModel any_model() {
  TimedModel model{.has_edges = *rc::gen::arbitrary<bool>(), .runtime = *rc::gen::element<std::string>("x", "y")};
  for (int i = 0, size = *rc::gen::inRange(0, 30); i < size; ++i) {
    const auto kind = static_cast<Kind>(*rc::gen::inRange<size_t>(0, kind_names.size()));
    ModelLayer layer{std::to_string(i), "", std::string(name_of(kind)), kind, false, *rc::gen::element(1.0, 2.0, 4.0)};
    for (int edges = i == 0 ? 0 : *rc::gen::inRange(0, 3); edges > 0; --edges)
      layer.producers.push_back(*rc::gen::inRange(0, i));
    model.layers.push_back(layer);
    if (i == 0 || *rc::gen::arbitrary<bool>())
      model.work.push_back({{}, static_cast<double>(*rc::gen::inRange(0, 1000))});
    model.work.back().layers.push_back(i);
  }
  return model;
}

double total_ns(const TimedModel& model) {
  return std::accumulate(model.work.begin(), model.work.end(), 0.0,
                         [](double sum, const LayerWork& work) { return sum + work.ns; });
}

RC_GTEST_PROP(Alignment, CountsEachSidesTimeExactlyOnce, ()) {
  const TimedModel a = any_model();
  const TimedModel b = any_model();
  double a_ns = 0;
  double b_ns = 0;
  for (const LayerChange& change : layer_changes(a, 1, b, 1, align(a, b))) {
    a_ns += static_cast<double>(change.a_ns.value_or(0));
    b_ns += static_cast<double>(change.b_ns.value_or(0));
  }
  RC_ASSERT(a_ns == total_ns(a));
  RC_ASSERT(b_ns == total_ns(b));
}

TEST(Alignment, PairsAConversionThatHasNoNeighbour) {
  const TimedModel model{.layers = {{.name = "q", .type = "quantize", .kind = Kind::quantize}}, .work = {{{0}, 1}}};
  EXPECT_EQ(align(model, model).size(), 1);
}

RC_GTEST_PROP(Alignment, PairsEachLayerWithItselfInARenamedCopy, ()) {
  const TimedModel a = any_model();
  TimedModel b = a;
  for (ModelLayer& layer : b.layers) layer.name += "'";
  for (const Counterparts& group : align(a, b)) RC_ASSERT(group.a == group.b);
}

// A chain of layers of 10 ns each. The first and the last are convolutions.
TimedModel between_convolutions(const std::string& dialect, const std::string& type, Kind kind) {
  TimedModel model{.runtime = dialect};
  model.layers = {{.name = "first", .kind = Kind::conv, .macs = 100},
                  {.name = type, .type = type, .kind = kind, .dialect = dialect},
                  {.name = "last", .kind = Kind::conv, .macs = 200}};
  model.work = {{{0}, 10}, {{1}, 10}, {{2}, 10}};
  return model;
}

TEST(Alignment, PairsTheSameOperatorInTwoDialects) {
  // Their kinds are unknown, so only their types can pair them.
  const auto groups = align(between_convolutions("onnx", "QLinearErf", Kind::other),
                            between_convolutions("aten", "aten::erf_", Kind::other));
  ASSERT_EQ(groups.size(), 3);
  EXPECT_THAT(groups[1].a, ElementsAre(1));
  EXPECT_THAT(groups[1].b, ElementsAre(1));
}

TEST(Alignment, CountsAConversionWithTheLayerThatItPrepares) {
  TimedModel plain = between_convolutions("onnx", "", Kind::other);
  plain.layers.erase(plain.layers.begin() + 1);
  plain.work.pop_back();
  const auto groups = align(plain, between_convolutions("onnx", "DequantizeLinear", Kind::quantize));
  ASSERT_EQ(groups.size(), 2);
  EXPECT_THAT(groups[1].b, ElementsAre(1, 2));
}

// The expected values are those of NumPy's transpose(0, 2, 1) and tile.
TEST(Values, AreArrangedInAnotherLayoutOrForALargerBatch) {
  const TensorValues tensor{"x", {1, 2, 3}, {0, 1, 2, 3, 4, 5}};
  EXPECT_THAT(arranged(tensor, {1, 3, 2}).value(), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(arranged(tensor, {6}).value(), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_THAT(arranged(tensor, {2, 2, 3}).value(), ElementsAre(0, 1, 2, 3, 4, 5, 0, 1, 2, 3, 4, 5));
  EXPECT_FALSE(arranged(tensor, {1, 2, 6}));
}

}  // namespace
}  // namespace opscope
