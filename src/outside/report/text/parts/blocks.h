// The tree of a model's blocks, for a profile and for a comparison.
#pragma once

#include "outside/analysis/grouping.h"
#include "outside/jobs/compare/compare.h"
#include "outside/jobs/report/summarise.h"
#include "outside/report/text/base/table.h"

namespace opscope {

// What --by block prints in text and Markdown: the tree, and the repeats that differ from their siblings.
std::string render_blocks(const Profile& profile, const View& view, const Output& output);

// The same for a first screen, with at most `lines` blocks. If `is_tight`, one line sums all that they leave out.
std::string render_outline(const Profile& profile, size_t lines, bool is_tight, const Output& output);

// The largest blocks in a single line of text, for a screen that has no room for a tree.
std::string blocks_line(const Profile& profile, const Output& output);

// The blocks that JSON and CSV list: all of them, unless --by block comes with --depth or --top.
std::vector<Block> blocks_in_view(std::span<const Block> blocks, const View& view);

Table blocks_csv_table(const Profile& profile, const View& view);

// The blocks that changed most, at most `top` of them. It has no rows if the models have no structure.
Table block_changes_table(const Difference& found, std::optional<size_t> top, const Output& output);

}  // namespace opscope
