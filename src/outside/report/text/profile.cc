#include "outside/report/text/profile.h"

#include "outside/report/json/json.h"
#include "outside/report/text/parts/blocks.h"
#include "outside/report/text/parts/profile_tables.h"
#include "outside/report/text/parts/slowest.h"
#include "outside/report/text/profile_writer.h"

namespace opscope {
namespace {

constexpr size_t spare_lines = 6;
// `record` ends a language model's summary with its warnings and two lines that name the trace.
constexpr size_t recorded_generation_lines = 30 - 2;

// The layouts, from the longest to the shortest. An overview takes the first that fits on its screen.
constexpr auto flat_layouts = std::to_array<ProfileLayout>(
    {{2, 6, 3}, {2, 4, 3}, {1, 6, 3}, {1, 4, 3}, {1, 3, 3}, {1, 2, 2}, {1, 2, 1}, {1, 2, 1, 0, false}});
constexpr auto block_layouts = std::to_array<ProfileLayout>({{2, 6, 3, 10},
                                                             {2, 4, 2, 6},
                                                             {2, 3, 2, 5},
                                                             {2, 3, 2, 4},
                                                             {2, 3, 2, 3},
                                                             {1, 3, 2, 4},
                                                             {1, 3, 1, 4},
                                                             {1, 3, 1, 3},
                                                             {2, 3, 2},
                                                             {1, 4, 3},
                                                             {1, 3, 3},
                                                             {1, 3, 2},
                                                             {1, 3, 1},
                                                             {1, 2, 1},
                                                             {1, 2, 1, 0, false}});
// A language model's blocks say more than the types of its operators, so those are the first to go.
constexpr auto generation_layouts = std::to_array<ProfileLayout>({{2, 6, 0, 12},
                                                                  {2, 4, 0, 12},
                                                                  {2, 4, 0, 9},
                                                                  {2, 3, 0, 7},
                                                                  {2, 0, 0, 12},
                                                                  {2, 0, 0, 10},
                                                                  {1, 0, 0, 12},
                                                                  {1, 0, 0, 10},
                                                                  {1, 0, 0, 8},
                                                                  {1, 0, 0, 8, false},
                                                                  {1, 0, 0, 6, false},
                                                                  {1, 0, 0, 5, false}});

// How many lines a profile's text may take, if there is a limit.
std::optional<size_t> line_budget(const Profile& profile, const View& view, Detail detail, const Output& output) {
  if (output.format != Format::text || detail != Detail::overview || view.top) return std::nullopt;
  if (profile.breakdown.sampling || profile.breakdown.heap) return std::nullopt;
  if (!profile.recording) return screen_lines;
  if (!profile.generation) return std::nullopt;
  return recorded_generation_lines - std::min(profile.warnings.size(), recorded_generation_lines);
}

std::string fitted_text(const Profile& profile, const View& view, Detail detail, const Output& output) {
  const bool has_blocks = has_structure(profile.blocks, profile.breakdown.of_runs());
  std::span<const ProfileLayout> layouts = flat_layouts;
  if (has_blocks) layouts = profile.generation ? std::span<const ProfileLayout>(generation_layouts) : block_layouts;
  const auto write = [&](const ProfileLayout& layout) {
    return render_in_layout(profile, view, detail, output, layout, has_blocks);
  };
  std::string longest = write(layouts[0]);
  const auto budget = line_budget(profile, view, detail, output);
  if (!budget || (profile.findings.empty() && !has_blocks) || count_lines(longest) <= budget) return longest;
  // A long heading may leave no layout that fits, and a few lines too many are then better than a second screen.
  const auto nearly_fits = [&](const std::string& text) { return count_lines(text) <= *budget + spare_lines; };
  std::string fallback = std::move(longest);
  for (const ProfileLayout& layout : layouts.subspan(1)) {
    std::string text = write(layout);
    if (count_lines(text) <= *budget) return text;
    if (!nearly_fits(fallback) && nearly_fits(text)) fallback = std::move(text);
  }
  return fallback;
}

}  // namespace

std::string render(const Profile& profile, const View& view, Detail detail, const Output& output) {
  if (output.format == Format::text || output.format == Format::markdown)
    return fitted_text(profile, view, detail, output);
  if (output.format == Format::csv && profile.slowest) return render(*profile.slowest, output);
  if (output.format == Format::csv && view.by == GroupBy::block) return render(blocks_csv_table(profile, view), output);
  const std::vector<Row> rows = rows_in_view(profile.breakdown.rows, view);
  if (output.format == Format::csv) return render(csv_table(profile.breakdown, rows), output);
  if (!view.top && !view.depth) return to_json(profile, rows);
  Profile shortened = profile;
  shortened.blocks = blocks_in_view(profile.blocks, view);
  if (auto& metrics = shortened.gpu_metrics; metrics && view.top)
    metrics->ranges.resize(std::min(metrics->ranges.size(), *view.top));
  return to_json(shortened, rows);
}

}  // namespace opscope
