// The knobs that `tune` builds from a runtime's descriptor.

#include "outside/jobs/tune/knobs.h"

#include "outside/runtimes/runtime.h"
#include "support/testing.h"

namespace opscope {
namespace {

std::vector<Knob> knobs_for(const TuningSupport& support, const ModelOptions& options, int cores) {
  return knobs_of(support, {options, SourceModel()}, {cores});
}

// The values of each choice, as in "4 spin".
std::vector<std::string> values_of(const Knob& knob) {
  std::vector<std::string> values;
  for (const Choice& choice : knob) {
    std::string& text = values.emplace_back();
    for (const Setting& setting : choice.settings) text += (text.empty() ? "" : " ") + setting.value;
  }
  return values;
}

TuningSupport with_waiting() { return {.thread_waiting = TunableSetting{"wait", {{"spin"}, {"sleep"}}}}; }

TEST(Knobs, ThreadsAreTheStartThenAllCoresHalfOfThemAndPowersOfTwo) {
  EXPECT_THAT(values_of(knobs_for({}, {.threads = 2}, 12).at(0)), ElementsAre("2", "12", "8", "6", "4", "1"));
}

TEST(Knobs, EachNumberOfThreadsButOneIsTriedWithEachWayOfWaiting) {
  const ModelOptions options{.threads = 2, .settings = {{"wait", "SLEEP"}}};
  EXPECT_THAT(values_of(knobs_for(with_waiting(), options, 4).at(0)),
              ElementsAre("2 sleep", "2 spin", "4 sleep", "4 spin", "1"));
}

TEST(Knobs, ThreadsFillTheFastClustersAndThenEachOtherClusterIsTriedAlone) {
  const TunedCores cores{8, {{7}, {5, 6}, {0, 1, 2, 3, 4}}};
  EXPECT_THAT(values_of(knobs_of({}, {ModelOptions(), SourceModel()}, cores).at(0)),
              ElementsAre("1", "8", "4", "3", "2", "2 5-6", "1 5-6", "5 0-4", "1 0-4"));
}

TEST(Knobs, MoreThreadsThanCoresAreTriedLast) {
  EXPECT_THAT(values_of(knobs_for(with_waiting(), {.threads = 8}, 2).at(0)),
              ElementsAre("8 spin", "2 spin", "2 sleep", "1", "8 sleep"));
}

TEST(Knobs, AnotherSpellingOfTheStartingValueIsNotTriedAsANewChoice) {
  ModelOptions options{.settings = {{"graph_optimization_level", "ORT_DISABLE_ALL"}}};
  const Knob knob = knobs_for(find_runtime("onnxruntime")->tuning, options, 1).at(1);
  EXPECT_THAT(values_of(knob), ElementsAre("ort_disable_all", "all", "extended", "basic"));
  knob[1].apply(options);
  EXPECT_THAT(options.settings, ElementsAre(Setting{"graph_optimization_level", "all"}));
}

TEST(Knobs, ABuiltInModelsPrecisionIsPartOfItsName) {
  const TuningSupport& support = find_runtime("xnnpack")->tuning;
  ModelOptions options{.model = "builtin:mobilenet_v2"};
  knobs_for(support, options, 1).at(1).at(1).apply(options);
  EXPECT_EQ(options, ModelOptions{.model = "builtin:mobilenet_v2:fp16"});
  EXPECT_EQ(knobs_for(support, {.model = "builtin:mobilenet_v2:qs8"}, 1).size(), 1U);
}

TEST(Knobs, ALargerBatchChangesOnlyTheInputsThatHaveTheBatch) {
  const std::vector<NamedTensor> inputs = {{"lengths", {ElementType::int64, {2}}},
                                           {"image", {ElementType::fp32, {2, 3, 8}}},
                                           {"table", {ElementType::fp32, {5, 8}}}};
  const Knob knob = batch_knob(inputs);
  EXPECT_THAT(values_of(knob), ElementsAre("2", "4", "8", "16", "32", "64"));
  ModelOptions options;
  knob[2].apply(options);
  EXPECT_THAT(options.shapes, ElementsAre(Setting{"lengths", "2"}, Setting{"image", "8x3x8"}, Setting{"table", "5x8"}));
  EXPECT_EQ(knob[2].batch_factor, 4);
  EXPECT_TRUE(batch_knob(std::span(inputs).first(1)).empty());
}

}  // namespace
}  // namespace opscope
