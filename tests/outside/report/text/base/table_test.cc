// Tables as text, Markdown and CSV.

#include "outside/report/text/base/table.h"

#include <rapidcheck.h>

#include <set>

#include "common/base/text.h"
#include "outside/report/text/base/terminal.h"
#include "support/testing.h"

namespace opscope {
namespace {

Table table_of(const std::vector<std::string>& names) {
  Table table{{{"NAME", Cells::names}, {"TIME"}}};
  for (const std::string& name : names) table.rows.push_back({name, "1 µs"});
  return table;
}

TEST(Table, LongNamesThatDifferInTheMiddleCanBeToldApart) {
  std::vector<std::string> names(4, std::string(300, 'k'));
  names[1][200] = 'x';
  names[2][100] = 'y';
  names[3][100] = 'y';
  names[3][230] = 'z';
  const std::string text = render(table_of(names), {});
  const auto lines = split(text, '\n');
  EXPECT_EQ(std::set(lines.begin(), lines.end()).size(), 6) << text;
  for (const std::string_view line : lines) EXPECT_LE(display_width(line), 80);
}

TEST(Table, ANameWithACountAfterItIsShortenedAsAnyOther) {
  const std::string start = "speech_model.text_decoder.transformer_stack.layers.3.self_attention.";
  const std::string text =
      render(table_of({start + "query_projection +2", start + "output_projection ×12", start + "key_projection"}), {});
  EXPECT_THAT(text, HasSubstr("\n…query_projection +2 "));
  EXPECT_THAT(text, HasSubstr("\n…output_projection ×12 "));
  EXPECT_THAT(text, HasSubstr("\n…key_projection "));
}

TEST(Table, WideCharactersTakeTwoColumns) {
  EXPECT_EQ(render(table_of({"畳み込み", "conv"}), {}), "NAME      TIME\n畳み込み  1 µs\nconv      1 µs\n");
}

TEST(Table, EachRowIsShownOnceAndNoLineIsTooWide) {
  EXPECT_TRUE(rc::check([](const std::vector<std::pair<std::string, std::string>>& rows) {
    Table table{{{"NAME", Cells::names}, {"TYPE", Cells::names}, {"TIME"}}};
    for (const auto& [name, type] : rows) table.rows.push_back({name, type, "1.25 µs"});
    const size_t width = *rc::gen::element<size_t>(60, 80, 120);
    const std::string text = render(table, {.width = width});
    const auto lines = split(text, '\n');
    RC_ASSERT(std::ranges::count_if(lines, [](std::string_view line) { return line.ends_with("1.25 µs"); }) ==
              std::ssize(rows));
    for (const std::string_view line : lines) RC_ASSERT(display_width(line) <= width);
  }));
}

TEST(Table, ASharedPrefixIsPrintedOnceInTheTitleOrAboveIt) {
  EXPECT_EQ(render(table_of({"/encoder/layer.3/output/Add", "/encoder/layer.4/output/Add"}), {.width = 28}),
            "NAME (/encoder/…)     TIME\n…/layer.3/output/Add  1 µs\n…/layer.4/output/Add  1 µs\n");
  const std::string prefix = "StatefulPartitionedCall/sequential_1/mobilenet_v2/";
  EXPECT_EQ(render(table_of({prefix + "block_1/Relu", prefix + "block_2/Relu"}), {.width = 62}),
            "A leading … under NAME stands for\n" + prefix +
                "\nNAME            TIME\n…/block_1/Relu  1 µs\n…/block_2/Relu  1 µs\n");
}

TEST(Table, BarsAndOptionalColumnsMakeRoomForNames) {
  Table table{{{"NAME", Cells::names}, {"TIME"}, {"SPREAD", Cells::numbers, true}, {"", Cells::bars}},
              {{"first_long_name", "1 µs", "±1%", "████"}, {"other_long_name", "2 µs", "±2%", "██"}}};
  EXPECT_THAT(render(table, {.width = 35}), HasSubstr("first_long_name  1 µs     ±1%  ████\n"));
  EXPECT_THAT(render(table, {.width = 30}), HasSubstr("first_long_name  1 µs     ±1%\n"));
  EXPECT_THAT(render(table, {.width = 22}), HasSubstr("first_long_name  1 µs\n"));
  EXPECT_THAT(render(table, {Format::markdown, false, 22}), HasSubstr("SPREAD"));
}

TEST(Table, RowsThatTakeTwoLinesCountTwiceInABudgetOfLines) {
  const Table table = table_of({"one_very_long_name", "two_very_long_name", "six_very_long_name"});
  EXPECT_EQ(within_lines(table, 4, 1, {}).rows.size(), 3);
  EXPECT_EQ(within_lines(table, 5, 1, {.width = 20}).rows.size(), 2);
  EXPECT_EQ(within_lines(table, 2, 2, {.width = 20}).rows.size(), 2);
}

TEST(Table, CsvQuotesCellsAndEscapesFormulas) {
  EXPECT_EQ(render(table_of({"=1+1", "a,\"b\""}), {Format::csv}), "NAME,TIME\n'=1+1,1 µs\n\"a,\"\"b\"\"\",1 µs\n");
}

TEST(Table, MarkdownShowsMarkupAsText) {
  EXPECT_EQ(render(table_of({"<b>|[a](b)_x_y"}), {Format::markdown}),
            "| NAME | TIME |\n| --- | ---: |\n| &lt;b&gt;\\|\\[a\\](b)\\_x_y | 1 µs |\n");
}

}  // namespace
}  // namespace opscope
