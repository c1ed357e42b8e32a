// Fitting the names in a column.

#include "outside/report/text/base/short_names.h"

#include <fmt/ranges.h>
#include <rapidcheck.h>

#include <cctype>
#include <set>

#include "common/base/text.h"
#include "outside/report/text/base/terminal.h"
#include "support/testing.h"

namespace opscope {
namespace {

// Each name's lines, joined by line breaks.
std::vector<std::string> fitted_names(const std::vector<std::string>& names, size_t width, size_t later_width = 60) {
  std::vector<std::string> texts;
  for (const Lines& lines : NameColumn(names).fit(width, later_width).cells)
    texts.push_back(fmt::format("{}", fmt::join(lines, "\n")));
  return texts;
}

std::set<std::string> words_in_name(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace_if(spaced, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  const auto words = split(spaced, ' ');
  std::set<std::string> distinct(words.begin(), words.end());
  distinct.erase("");
  return distinct;
}

// Paths as exporters write them, from a few words so that many share a prefix or differ in one part only.
std::vector<std::string> made_up_paths() {
  const std::string separator = *rc::gen::element("/", ".");
  const auto part = rc::gen::element<std::string>("model", "encoder", "decoder", "layers.1", "layers.12", "self",
                                                  "self_attn", "attention", "dense", "conv", "conv.0", "Add", "Add_1");
  const auto parts = rc::gen::resize(7, rc::gen::nonEmpty(rc::gen::container<std::vector<std::string>>(part)));
  const std::string prefix =
      *rc::gen::element<std::string>("", "model" + separator, "StatefulPartitionedCall" + separator);
  std::set<std::string> names;
  for (const auto& path : *rc::gen::resize(30, rc::gen::container<std::vector<std::vector<std::string>>>(parts)))
    names.insert(fmt::format("{}{}", prefix, fmt::join(path, separator)));
  return {names.begin(), names.end()};
}

TEST(ShortNames, NamesThatFitStayWhole) {
  const std::vector<std::string> names = {"/encoder/layer.3/Add", "/encoder/layer.4/Add"};
  EXPECT_EQ(fitted_names(names, 20), names);
  EXPECT_EQ(NameColumn(names).fit(20, 20).prefix, "");
}

TEST(ShortNames, ANameLosesThePrefixAndThenWholePartsBeforeItContinuesOnAnotherLine) {
  const std::vector<std::string> names = {"/encoder/layer.3/intermediate/dense/MatMul",
                                          "/encoder/layer.4/output/dense/MatMul"};
  EXPECT_THAT(fitted_names(names, 35),
              ElementsAre("…/layer.3/intermediate/dense/MatMul", "…/layer.4/output/dense/MatMul"));
  EXPECT_THAT(fitted_names(names, 31), ElementsAre("…/layer.3/intermediate/…/MatMul", "…/layer.4/output/dense/MatMul"));
  EXPECT_THAT(fitted_names(names, 18), ElementsAre("…/layer.3/\n  intermediate/dense/MatMul", "…/layer.4/output/…"));
}

TEST(ShortNames, WhatStandsBeforeANameIsKept) {
  EXPECT_THAT(fitted_names({"[2] model.layers.3.mlp.up", "decode: model.layers.4.mlp.up"}, 24),
              ElementsAre("[2] …layers.3.mlp.up", "decode: …layers.4.mlp.up"));
  EXPECT_THAT(fitted_names({"net", "├─ self_attention.query", "│  └─ inner", "    feed_forward.linear"}, 20),
              ElementsAre("net", "├─ self_attention.\n│    query", "│  └─ inner", "    feed_forward.\n      linear"));
}

TEST(ShortNames, KernelsThatDifferOnlyInATypeShowIt) {
  EXPECT_THAT(
      fitted_names({"void ops::softmax_kernel<float, 4>(float*, int)", "void ops::softmax_kernel<half, 4>(half*, int)"},
                   20),
      ElementsAre("softmax_kernel<\n  float, 4>", "softmax_kernel<half,\n  4>"));
}

TEST(ShortNames, AWordThatIsWiderThanALineLosesItsMiddle) {
  EXPECT_THAT(fitted_names({"abcdefghijklmnopqrstuvwxyz", "short"}, 12, 12), ElementsAre("abcd…tuvwxyz", "short"));
}

TEST(ShortNames, PathsKeepTheirWordsWholeAndAllThatTellsThemApart) {
  EXPECT_TRUE(rc::check([] {
    const std::vector<std::string> names = made_up_paths();
    const size_t width = *rc::gen::resize(100, rc::gen::inRange<size_t>(26, 70));
    const FittedNames fitted = NameColumn(names).fit(width, width);
    RC_ASSERT(std::set(fitted.cells.begin(), fitted.cells.end()).size() == names.size());
    for (size_t i = 0; i < names.size(); ++i) {
      for (const std::string& line : fitted.cells[i]) RC_ASSERT(display_width(line) <= width);
      const std::string shown = fmt::format("{}", fmt::join(fitted.cells[i], " "));
      const bool has_prefix = !fitted.prefix.empty() && shown.starts_with("…");
      RC_ASSERT(!has_prefix || names[i].starts_with(fitted.prefix));
      const auto words = words_in_name(has_prefix ? fitted.prefix + shown : shown);
      const auto own_words = words_in_name(names[i]);
      RC_ASSERT(std::ranges::includes(own_words, words));
      for (const char* word : {"encoder", "decoder", "0", "1", "12"})
        RC_ASSERT(words.contains(word) == own_words.contains(word));
    }
  }));
}

TEST(ShortNames, AnyNamesFitAndStayDistinct) {
  EXPECT_TRUE(rc::check([] {
    const auto piece =
        rc::gen::element<std::string>("/", ".", ";", "_", " ", "…", "(", ")", "<", ">", "::", "void ", "*", "畳", "├─ ",
                                      "[1] ", "a: ", "a", "B", "1", " #2", "model/", std::string(70, 'k'));
    std::set<std::string> distinct;
    for (const auto& pieces : *rc::gen::resize(25, rc::gen::container<std::vector<std::vector<std::string>>>(
                                                       rc::gen::container<std::vector<std::string>>(piece)))) {
      const std::string name = fmt::format("{}", fmt::join(pieces, ""));
      distinct.insert(name.substr(0, name.find_last_not_of(' ') + 1));
    }
    const std::vector<std::string> names(distinct.begin(), distinct.end());
    const size_t width = *rc::gen::resize(100, rc::gen::inRange<size_t>(8, 80));
    const FittedNames fitted = NameColumn(names).fit(width, 80);
    RC_ASSERT(std::set(fitted.cells.begin(), fitted.cells.end()).size() == names.size());
    for (const Lines& lines : fitted.cells) {
      RC_ASSERT(display_width(lines.at(0)) <= width);
      for (const std::string& line : lines) RC_ASSERT(display_width(line) <= size_t{80});
    }
  }));
}

}  // namespace
}  // namespace opscope
