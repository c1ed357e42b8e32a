// The tree of blocks as text.

#include "outside/report/text/parts/blocks.h"

#include "support/testing.h"

namespace opscope {
namespace {

std::string text_of_block(const std::string& path, std::optional<OddRepeat> outlier = std::nullopt) {
  Profile profile;
  Block& block = profile.blocks.emplace_back();
  block.path = path;
  block.repeats = 4;
  block.outlier = std::move(outlier);
  return render_blocks(profile, {.top = 1}, {});
}

TEST(BlocksText, SaysHowARepeatDiffersFromItsSiblings) {
  const auto note = [](int64_t ns, int64_t usual_ns) {
    return text_of_block("layers.*", OddRepeat{"layers.2", ns, usual_ns});
  };
  EXPECT_THAT(note(3000, 1000), HasSubstr("layers.2 takes 3.0 times as long as its siblings."));
  EXPECT_THAT(note(0, 1000), HasSubstr("layers.2 takes less than 1% of the time"));
  EXPECT_THAT(note(1000, 0), HasSubstr("layers.2 takes time, and most of its siblings none."));
  EXPECT_THAT(note(0, 0), HasSubstr("layers.2 takes no time, like most of its siblings."));
}

TEST(BlocksText, ALongLabelIsNotCutInAWord) {
  const std::string text =
      text_of_block("speech_recognizer.conformer_encoder.stages.*.convolution_module.depthwise_projection");
  EXPECT_THAT(text, HasSubstr("conformer_encoder"));
  EXPECT_THAT(text, HasSubstr("depthwise_projection ×4"));
}

TEST(BlocksText, ASingleLinePutsTheBlocksPartsInParentheses) {
  Profile profile;
  profile.breakdown.whole_ns[static_cast<size_t>(Level::op)] = 100;
  const auto add_block = [&](const char* path, std::optional<size_t> parent, int64_t ns) {
    Block& block = profile.blocks.emplace_back();
    block.path = path;
    block.parent_index = parent;
    block.repeats = 1;
    block.phase_ns.back() = ns;
    block.own.phase_ns.back() = 1;
  };
  add_block("body", std::nullopt, 55);
  add_block("body.layer", 0, 54);
  add_block("body.layer.mlp", 1, 35);
  add_block("head", std::nullopt, 40);
  add_block("head.dense", 3, 39);
  EXPECT_EQ(blocks_line(profile, {}), "Blocks    body 55% (layer 54% (mlp 35%)), head 40% (dense 39%)\n");
}

}  // namespace
}  // namespace opscope
