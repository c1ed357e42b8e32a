#include "outside/report/text/parts/blocks.h"

#include <map>

#include "common/base/text.h"
#include "outside/analysis/blocks/tree.h"
#include "outside/report/text/base/figures.h"
#include "outside/report/text/base/terminal.h"
#include "outside/report/text/parts/phases.h"
#include "outside/report/text/parts/profile_tables.h"

namespace opscope {
namespace {

constexpr size_t block_bar_width = 10;
constexpr size_t lines_in_a_tree = 30;
constexpr size_t lines_of_changed_blocks = 8;
constexpr size_t odd_repeats_shown = 3;
constexpr double least_share_in_a_tree = 0.01;
constexpr double least_share_in_an_outline = 0.02;

// Puts a model's number before the tops of its tree, as the table of models does, if there are several trees.
class ModelMarks {
 public:
  ModelMarks(const auto& blocks, std::span<const std::string> models) {
    if (std::ranges::all_of(blocks, [&](const BlockPlace& block) { return block.model == blocks[0].model; })) return;
    is_needed_ = true;
    for (size_t i = 0; i < models.size(); ++i) numbers_[models[i]] = i + 1;
  }

  std::string of(const std::string& model) const {
    if (!is_needed_ || model.empty()) return "";
    const auto found = numbers_.find(model);
    return found == numbers_.end() ? model + ": " : fmt::format("[{}] ", found->second);
  }

 private:
  bool is_needed_ = false;
  std::map<std::string_view, size_t> numbers_;
};

// What a line's path adds to that of the line above it, and its repeats if they differ from that line's.
std::string relative_label(const BlockPlace& block, const BlockPlace* above) {
  std::string label = block.path.substr(above == nullptr ? 0 : above->path.size() + 1);
  if (above != nullptr && !label.empty() && contains("0123456789*", label.substr(0, 1))) {
    // An index means little without the name of its list.
    const size_t name = above->path.find_last_of("./") + 1;
    label = block.path.substr(name);
  }
  if (block.repeats != (above == nullptr ? 1 : above->repeats)) label += fmt::format(" ×{}", block.repeats);
  return label;
}

// Markdown drops the spaces at the start of a cell, so it gets whole paths.
template <class B>
std::string tree_label(const TreeLine& line, std::span<const B> blocks, const ModelMarks& marks, const Output& output) {
  const B& block = blocks[line.block];
  if (output.format != Format::text) return marks.of(block.model) + relative_label(block, nullptr);
  if (!line.parent) return printable(marks.of(block.model) + relative_label(block, nullptr));
  return std::string(2 * line.depth, ' ') + printable(relative_label(block, &blocks[*line.parent]));
}

// The sums that, with the blocks, make up a profile.
struct OutsideBlocks {
  BlockSums operators;
  BlockSums unattributed;
  int64_t whole_ns = 0;  // what counts as 100%

  OutsideBlocks(const Breakdown& breakdown, bool on_device) {
    int64_t of_operators_ns = 0;
    for (const Row& row : breakdown.rows) {
      if (row.level == Level::op && row.block.empty()) operators.add(sums_of(row, on_device));
      if (row.level == Level::op) of_operators_ns = add(of_operators_ns, row.device_ns.value_or(0));
    }
    whole_ns = on_device ? std::max(device_work_ns(breakdown), of_operators_ns)
                         : breakdown.whole_ns[static_cast<size_t>(Level::op)];
    unattributed.total_ns = breakdown.unattributed_ns;
    if (on_device) unattributed.device_ns = whole_ns - of_operators_ns;
    unattributed.phase_ns.back() = unattributed.device_ns.value_or(breakdown.unattributed_ns);
  }
};

// The end of a sentence that begins with the repeat's path.
std::string how_it_differs(const OddRepeat& odd) {
  if (odd.usual_ns == 0)
    return odd.total_ns == 0 ? " takes no time, like most of its siblings."
                             : " takes time, and most of its siblings none.";
  const double ratio = static_cast<double>(odd.total_ns) / static_cast<double>(odd.usual_ns);
  if (ratio < 0.01) return " takes less than 1% of the time that each of its siblings takes.";
  return fmt::format(" takes {:.{}f} times as long as its siblings.", ratio, ratio < 1 ? 2 : 1);
}

// How the time that no line of the tree shows is listed.
enum class Remainders : uint8_t { under_each_block, at_the_end, in_one_line };

class BlockWriter {
 public:
  BlockWriter(const Profile& profile, const Output& output)
      : blocks_(profile.blocks),
        breakdown_(profile.breakdown.of_runs()),
        output_(output),
        on_device_(works_on_device(breakdown_)),
        phases_(profile),
        outside_(breakdown_, on_device_),
        shape_(blocks_),
        marks_(blocks_, breakdown_.models) {}

  std::string tree(const Opening& opening, Remainders remainders) const {
    const std::vector<TreeLine> lines = lines_of(opening);
    std::vector<bool> is_shown(blocks_.size());
    for (const TreeLine& line : lines) {
      for (auto block = std::optional(line.block); block != line.parent; block = blocks_[*block].parent_index)
        is_shown[*block] = true;
    }
    Table table = empty_table();
    std::vector<TreeLine> open;
    const auto close_down_to = [&](size_t depth) {
      for (; open.size() > depth; open.pop_back()) {
        if (remainders == Remainders::under_each_block) add_remainder(table, open.back(), is_shown);
      }
    };
    for (const TreeLine& line : lines) {
      close_down_to(line.depth);
      table.rows.push_back(row(tree_label(line, blocks_, marks_, output_), blocks_[line.block]));
      open.push_back(line);
    }
    close_down_to(0);
    add_last_rows(table, is_shown, remainders == Remainders::in_one_line);
    return '\n' + render(table, output_);
  }

  // A repeat that differs is found at several depths. Its note names the innermost block that explains most of it.
  std::string odd_repeats(size_t most) const {
    const auto excess = [&](size_t i) { return std::abs(blocks_[i].outlier->total_ns - blocks_[i].outlier->usual_ns); };
    std::vector<size_t> odd;
    for (size_t i = 0; i < blocks_.size(); ++i) {
      if (blocks_[i].outlier) odd.push_back(i);
    }
    std::ranges::stable_sort(odd, std::greater(), excess);
    const auto is_within = [&](size_t inner, size_t outer) {
      const std::string& path = blocks_[inner].outlier->path;
      const std::string& start = blocks_[outer].outlier->path;
      return path.starts_with(start) && contains("./_", path.substr(start.size(), 1));
    };
    std::string text;
    for (size_t notes = 0; notes < most && !odd.empty(); ++notes) {
      const size_t largest = odd[0];
      size_t named = largest;
      for (const size_t i : odd) {
        if (is_within(i, named) && excess(i) >= excess(largest) / 4 * 3) named = i;
      }
      text += odd_repeat_note(blocks_[named]);
      std::erase_if(odd, [&](size_t i) { return is_within(i, largest) || is_within(largest, i); });
    }
    return text;
  }

  // A block's parts follow it in parentheses, as in "layers.* ×6 60% (mlp 35%, attention 20%), head 40%".
  std::string one_line() const {
    constexpr size_t most_parts = 5;
    std::string text;
    for (size_t parts = most_parts; parts > 0 && (text.empty() || display_width(text) > output_.width); --parts) {
      text.clear();
      size_t depth = 0;
      for (const TreeLine& line : lines_of({parts, SIZE_MAX, least_share_in_an_outline, true})) {
        const Block& block = blocks_[line.block];
        const std::string separator = line.depth > depth ? " (" : std::string(depth - line.depth, ')') + ", ";
        text += fmt::format("{}{} {}", text.empty() ? "Blocks    " : separator,
                            printable(relative_label(block, line.parent ? &blocks_[*line.parent] : nullptr)),
                            format_share(share(block)));
        depth = line.depth;
      }
      text.append(depth, ')');
    }
    return text.empty() ? "" : elide(text, output_.width) + '\n';
  }

 private:
  double share(const BlockSums& sums) const {
    return static_cast<double>(sums.ranked_ns()) / static_cast<double>(std::max<int64_t>(outside_.whole_ns, 1));
  }

  std::vector<TreeLine> lines_of(const Opening& opening) const {
    std::vector<WeighedBlock> weighed;
    for (const Block& block : blocks_) {
      weighed.push_back({block.parent_index, phases_.empty() ? share(block) : phases_.largest_share(block.phase_ns),
                         block.own.ranked_ns() > 0});
    }
    return open_tree(weighed, opening);
  }

  Table empty_table() const {
    if (!phases_.empty()) return phases_.table({on_device_ ? "BLOCK (DEVICE TIME)" : "BLOCK", Cells::names});
    Table table{{{"BLOCK", Cells::names}, {on_device_ ? "DEVICE" : "TIME"}, {"SHARE"}, {"", Cells::bars}}};
    if (on_device_) table.columns.push_back({"HOST"});
    table.columns.push_back({"MACS"});
    return table;
  }

  std::string time_in_a_run(int64_t ns) const { return ns > 0 ? format_duration(per_run(ns, breakdown_)) : "-"; }

  std::vector<std::string> row(std::string label, const BlockSums& sums) const {
    if (!phases_.empty()) return phases_.row(std::move(label), sums.phase_ns);
    std::vector<std::string> cells = {std::move(label), time_in_a_run(sums.ranked_ns()),
                                      sums.ranked_ns() > 0 ? format_share(share(sums)) : "-",
                                      bar(share(sums), block_bar_width)};
    if (on_device_) cells.push_back(time_in_a_run(sums.total_ns));
    cells.push_back(!sums.macs ? "?" : (*sums.macs == 0 ? "-" : format_count(per_run(*sums.macs, breakdown_))));
    return cells;
  }

  // Adds the children that have no line to `sums`, and returns how many there are.
  int64_t add_hidden_children(BlockSums& sums, std::optional<size_t> block, const std::vector<bool>& is_shown) const {
    int64_t hidden = 0;
    for (const size_t child : shape_.children_of(block)) {
      if (is_shown[child]) continue;
      sums.add(blocks_[child]);
      ++hidden;
    }
    return hidden;
  }

  void add_remainder(Table& table, const TreeLine& line, const std::vector<bool>& is_shown) const {
    const Block& block = blocks_[line.block];
    BlockSums rest = block.own;
    const int64_t hidden = add_hidden_children(rest, line.block, is_shown);
    if (hidden == std::ssize(shape_.children_of(line.block)) || (hidden == 0 && rest.ranked_ns() == 0)) return;
    const bool has_own = block.own.ranked_ns() > 0;
    const std::string what =
        hidden == 0 ? "(itself)" : fmt::format("({}{} more)", has_own ? "itself and " : "", hidden);
    table.rows.push_back(row(output_.format == Format::text ? std::string(2 * line.depth + 2, ' ') + what
                                                            : fmt::format("{} {}", block.path, what),
                             rest));
  }

  void add_last_rows(Table& table, const std::vector<bool>& is_shown, bool in_one_line) const {
    BlockSums hidden;
    const int64_t count = add_hidden_children(hidden, std::nullopt, is_shown);
    BlockSums unattributed = outside_.unattributed;
    if (!phases_.empty()) unattributed.phase_ns = phases_.unattributed();
    if (in_one_line) {
      hidden.add(outside_.operators);
      hidden.add(unattributed);
      table.rows.push_back(row("the rest", hidden));
      return;
    }
    if (count > 0) table.rows.push_back(row(fmt::format("({} more)", count), hidden));
    if (outside_.operators.ranked_ns() > 0) table.rows.push_back(row(std::string(in_no_block), outside_.operators));
    if (!phases_.empty() && unattributed.ranked_ns() == 0) return;
    table.rows.push_back(row("unattributed", unattributed));
    if (phases_.empty()) table.rows.back().pop_back();  // It has no MACs.
  }

  std::string odd_repeat_note(const Block& block) const {
    const OddRepeat& odd = *block.outlier;
    const std::string how = how_it_differs(odd);
    const std::string path = marks_.of(block.model) + odd.path;
    if (output_.format != Format::text) return '\n' + markdown_text(path + how) + '\n';
    return wrap(elide(printable(path), output_.width) + how, output_.width, 0);
  }

  std::span<const Block> blocks_;
  const Breakdown& breakdown_;
  const Output& output_;
  bool on_device_;
  PhaseColumns phases_;
  OutsideBlocks outside_;
  TreeShape shape_;
  ModelMarks marks_;
};

}  // namespace

std::string render_blocks(const Profile& profile, const View& view, const Output& output) {
  const BlockWriter writer(profile, output);
  const Opening opening = view.top || view.depth ? Opening{view.top.value_or(SIZE_MAX), view.depth.value_or(SIZE_MAX)}
                                                 : Opening{lines_in_a_tree, SIZE_MAX, least_share_in_a_tree, true};
  std::string text = writer.tree(opening, Remainders::under_each_block) + writer.odd_repeats(odd_repeats_shown);
  if (!profile.blocks.empty()) return text;
  const char* advice = profile.recording ? "; in an eager framework, record --modules finds them."
                                         : "; they come from modules, nodes' paths, frames or ranges.";
  return text + '\n' + wrap(std::string("The profile names no blocks") + advice, output.width, 0);
}

std::string render_outline(const Profile& profile, size_t lines, bool is_tight, const Output& output) {
  const BlockWriter writer(profile, output);
  return writer.tree({lines, SIZE_MAX, least_share_in_an_outline, true},
                     is_tight ? Remainders::in_one_line : Remainders::at_the_end) +
         writer.odd_repeats(1);
}

std::string blocks_line(const Profile& profile, const Output& output) {
  return BlockWriter(profile, output).one_line();
}

std::vector<Block> blocks_in_view(std::span<const Block> blocks, const View& view) {
  if (view.by != GroupBy::block || (!view.top && !view.depth)) return {blocks.begin(), blocks.end()};
  std::vector<WeighedBlock> weighed;
  for (const Block& block : blocks)
    weighed.push_back({block.parent_index, static_cast<double>(block.ranked_ns()), block.own.ranked_ns() > 0});
  std::vector<std::optional<size_t>> new_index(blocks.size());
  std::vector<Block> shown;
  for (const TreeLine& line : open_tree(weighed, {view.top.value_or(SIZE_MAX), view.depth.value_or(SIZE_MAX)})) {
    size_t first = line.block;  // The blocks of a chain are next to each other in the list.
    while (blocks[first].parent_index != line.parent) first = *blocks[first].parent_index;
    for (size_t i = first; i <= line.block; ++i) {
      new_index[i] = shown.size();
      shown.push_back(blocks[i]);
      if (blocks[i].parent_index) shown.back().parent_index = new_index[*blocks[i].parent_index];
    }
  }
  return shown;
}

Table blocks_csv_table(const Profile& profile, const View& view) {
  Table table{{{"path", Cells::names},
               {"parent", Cells::names},
               {"repeats"},
               {"total_ns"},
               {"self_ns"},
               {"device_ns"},
               {"macs"},
               {"model", Cells::names},
               {"outlier", Cells::names}}};
  if (profile.breakdown.heap) table.columns.insert(table.columns.end(), {{"allocations"}, {"allocated_bytes"}});
  for (const Block& block : blocks_in_view(profile.blocks, view)) {
    table.rows.push_back({block.path, block.parent, std::to_string(block.repeats), std::to_string(block.total_ns),
                          std::to_string(block.own.total_ns), csv_number(block.device_ns), csv_number(block.macs),
                          block.model, block.outlier ? block.outlier->path : ""});
    if (const auto& sums = block.allocated)
      table.rows.back().insert(table.rows.back().end(),
                               {std::to_string(sums->allocations), std::to_string(sums->bytes)});
  }
  const Breakdown& breakdown = profile.breakdown.of_runs();
  const OutsideBlocks outside(breakdown, works_on_device(breakdown));
  const auto add_sums = [&](std::string_view name, const BlockSums& sums, std::optional<int64_t> macs) {
    const std::string ns = std::to_string(sums.total_ns);
    table.rows.push_back({std::string(name), "", "", ns, ns, csv_number(sums.device_ns), csv_number(macs)});
  };
  add_sums(in_no_block, outside.operators, outside.operators.macs);
  add_sums("unattributed", outside.unattributed, std::nullopt);
  return table;
}

Table block_changes_table(const Difference& found, std::optional<size_t> top, const Output& output) {
  const std::vector<BlockChange> blocks = block_changes(found.layers);
  const TreeShape shape(blocks);
  const auto is_structure = [&](const BlockChange& block) {
    return block.repeats > 1 || (block.parent_index && shape.children_of(block.parent_index).size() > 1 &&
                                 shape.children_of(std::nullopt).size() > 1);
  };
  if (std::ranges::none_of(blocks, is_structure)) return {};

  // A block weighs by its change in time or by the error that it adds, each as a share of the largest.
  double most_ns = 1;
  double most_error = 1e-3;
  for (const BlockChange& block : blocks) {
    most_ns = std::max(most_ns, std::abs(static_cast<double>(block.change_ns())));
    most_error = std::max(most_error, block.added_error.value_or(0));
  }
  // Changes inside a block can cancel, so it weighs as much as the largest of them.
  std::vector<WeighedBlock> weighed(blocks.size());
  for (size_t i = blocks.size(); i-- > 0;) {
    const std::optional<size_t> parent = blocks[i].parent_index;
    const double weight = std::max({weighed[i].weight, std::abs(static_cast<double>(blocks[i].change_ns())) / most_ns,
                                    blocks[i].added_error.value_or(0) / most_error});
    weighed[i] = {parent, weight, blocks[i].has_own_layers};
    if (parent) weighed[*parent].weight = std::max(weighed[*parent].weight, weight);
  }

  Table table{{{"BLOCK", Cells::names}, {"A"}, {"B"}, {"CHANGE"}}};
  if (found.accuracy) table.columns.push_back({"ADDS ERROR"});
  const ModelMarks marks(blocks, {});
  int64_t rest_ns = found.difference_ns;
  for (const TreeLine& line :
       open_tree(weighed, {top.value_or(lines_of_changed_blocks), SIZE_MAX, top ? 0 : least_share_in_an_outline})) {
    const BlockChange& block = blocks[line.block];
    table.rows.push_back({tree_label(line, std::span(blocks), marks, output), duration(block.a_ns, "-"),
                          duration(block.b_ns, "-"), signed_duration(block.change_ns())});
    if (found.accuracy) table.rows.back().push_back(error_cell(block.added_error));
    if (!line.parent) rest_ns = add(rest_ns, -block.change_ns());
  }
  table.rows.push_back({"the rest", "", "", signed_duration(rest_ns)});
  return table;
}

}  // namespace opscope
