#include "outside/report/text/profile_writer.h"

#include "common/base/units.h"
#include "outside/report/text/base/terminal.h"
#include "outside/report/text/gpu_metrics.h"
#include "outside/report/text/parts/blocks.h"
#include "outside/report/text/parts/code.h"
#include "outside/report/text/parts/devices.h"
#include "outside/report/text/parts/findings.h"
#include "outside/report/text/parts/heading.h"
#include "outside/report/text/parts/memory.h"
#include "outside/report/text/parts/phases.h"
#include "outside/report/text/parts/profile_tables.h"
#include "outside/report/text/parts/slowest.h"
#include "outside/report/text/parts/workloads.h"

namespace opscope {
namespace {

constexpr size_t blocks_in_a_report = 12;
constexpr size_t rows_in_a_summary = 6;
constexpr size_t rows_in_a_report = 20;

bool has_counts(const Breakdown& breakdown) {
  const auto is_known = [](const auto& count) { return count.has_value(); };
  return std::ranges::any_of(breakdown.rows, [&](const Row& row) { return std::ranges::any_of(row.counts, is_known); });
}

std::string more_rows(const Breakdown& breakdown, std::span<const Row> rest, size_t total) {
  double self_ns = 0;
  for (const Row& row : rest) self_ns += static_cast<double>(row.self_ns);
  return fmt::format("… and {} more, with {} of the time; --top {} shows them all", rest.size(),
                     share_base(breakdown, rest[0].level).share(self_ns), total);
}

class ProfileWriter {
 public:
  ProfileWriter(const Profile& profile, const View& view, Detail detail, const Output& output,
                const ProfileLayout& layout, bool has_blocks)
      : profile_(profile),
        breakdown_(profile.breakdown.of_runs()),
        view_(view),
        detail_(detail),
        output_(output),
        layout_(layout),
        has_blocks_(has_blocks) {}

  std::string write() && {
    if (!profile_.slowest && !view_.level && !view_.is_grouped()) {
      findings_ = is_brief() ? render_briefly(profile_.findings, layout_.findings, layout_.with_fixes, output_)
                             : render(profile_.findings, output_);
    }
    text_ = tables();
    if (!profile_.slowest) add_outside_runs();
    if (!profile_.slowest && breakdown_.sampling) add_sampled_code();
    if (!profile_.slowest && breakdown_.heap) add_heap();
    return text_ + findings_;
  }

 private:
  void add_outside_runs() {
    const Breakdown& all = profile_.breakdown;
    const std::vector<Level> levels =
        view_.level ? std::vector{*view_.level} : std::vector{Level::op, Level::kernel, Level::transfer, Level::scope};
    for (const Level level : levels) {
      const std::vector<Row> rows = rows_in_view(all.outside_runs, {.by = view_.by, .level = level});
      if (!rows.empty()) add(outside_runs_table(all, rows, view_.top.value_or(rows_in_a_summary)));
    }
  }

  size_t rows_in_a_section() const {
    return view_.top.value_or(detail_ == Detail::overview ? rows_in_a_summary : rows_in_a_report);
  }

  // A language model has thousands of rows, each with a small share.
  View view_for_sections() const {
    View view{.by = view_.by, .level = view_.level.value_or(has_level(Level::op) ? Level::op : Level::kernel)};
    if (!view.is_grouped() && profile_.generation) view.by = GroupBy::type;
    return view;
  }

  void add_heap() {
    const size_t most = rows_in_a_section();
    add(allocations_table(breakdown_, rows_in_view(breakdown_.rows, view_for_sections()), most));
    for (const Table& table : holders_tables(profile_, most)) add(table);
  }

  void add_sampled_code() {
    const size_t most = rows_in_a_section();
    View view = view_for_sections();
    view.top = most;
    add(code_table(breakdown_, rows_in_view(breakdown_.rows, view)));
    const int64_t between_ns = profile_.between_runs ? profile_.between_runs->time_ns : 0;
    add(outside_table(*breakdown_.sampling, breakdown_.profiled_ns + between_ns, most));
    if (breakdown_.sampling->period_ns > 0 && !breakdown_.sampling->sees_kernel)
      add_note("Page faults and system calls are sampled only for root.");
  }

  std::string tables() {
    text_ = heading(profile_, detail_, output_);
    if (profile_.slowest) return text_ + render(*profile_.slowest, output_);
    if (breakdown_.rows.empty() && !profile_.breakdown.rows.empty()) return text_;
    if (breakdown_.rows.empty()) return text_ + (text_.ends_with("\n\n") ? "" : "\n") + "No operators were recorded.\n";
    const bool is_default_view = !view_.level && !view_.is_grouped();
    if (has_blocks_ && is_default_view && is_brief() && layout_.blocks == 0) text_ += blocks_line(profile_, output_);
    add_models();
    if (view_.by == GroupBy::block && view_.level.value_or(Level::op) == Level::op)
      return text_ + render_blocks(profile_, view_, output_);
    if (is_default_view) {
      // The heading has a line for each phase of a language model, so its blocks come before its workloads.
      if (profile_.generation) add_blocks();
      add_workloads();
      if (!profile_.generation) add_blocks();
      if (detail_ == Detail::statistics) add(latency_by_size_table(profile_.workloads));
      add_devices();
    }
    if (is_default_view && !PhaseColumns(profile_).empty()) {
      add_phases();
      if (is_brief() && !has_counts(breakdown_)) return text_;
    } else if (!view_.is_grouped() && ranks_by_device_time()) {
      add(device_groups_table(breakdown_, GroupBy::kind, SIZE_MAX));
    } else if (!view_.is_grouped() && has_level(Level::op)) {
      add(kinds_table(breakdown_, is_brief() ? layout_.kinds : SIZE_MAX));
    } else if (!view_.is_grouped() && !profile_.recording && profile_.devices.empty() && has_level(Level::kernel)) {
      add(kinds_table(breakdown_, SIZE_MAX, Level::kernel));
    }

    if (view_.level && !has_level(*view_.level)) {
      const bool is_outside_runs = std::ranges::count(profile_.breakdown.rows, *view_.level, &Row::level) != 0;
      return is_outside_runs ? text_ : text_ + "\nNo spans have that level.\n";
    }
    for (const Level level : levels_to_show()) add_level(level);
    return text_;
  }

  bool is_text() const { return output_.format == Format::text; }
  bool is_brief() const { return is_text() && detail_ == Detail::overview; }
  bool is_one_screen() const { return detail_ == Detail::overview && !profile_.recording; }
  bool has_level(Level level) const { return std::ranges::count(breakdown_.rows, level, &Row::level) != 0; }
  // In another tool's profile of a device, an operator's time on the host is mostly the time to launch its work.
  bool ranks_by_device_time() const {
    return !profile_.recording && !profile_.measurement && has_level(Level::op) &&
           std::ranges::any_of(profile_.devices, [](const DeviceUse& use) { return use.kernel_ns > 0; });
  }
  void add(const Table& table) { text_ += table.rows.empty() ? "" : '\n' + render(table, output_); }
  void add_note(const std::string& note) {
    text_ += (is_text() ? "" : "\n") + styled(note, Style::dim, output_.colour) + '\n';
  }

  // Times of different levels overlap, so each level has its own table. Tasks appear only in the table of threads.
  std::vector<Level> levels_to_show() const {
    if (view_.level) return {*view_.level};
    std::vector<Level> levels = {Level::op, Level::kernel, Level::transfer, Level::scope};
    if (ranks_by_device_time()) levels = {Level::kernel, Level::transfer, Level::op, Level::scope};
    std::erase_if(levels, [&](Level level) {
      return !has_level(level) ||
             (level != Level::op && has_level(Level::op) && (is_one_screen() || view_.is_grouped()));
    });
    return levels.empty() ? std::vector{breakdown_.rows[0].level} : levels;
  }

  size_t rows_to_show() const {
    if (view_.top) return *view_.top;
    if (detail_ == Detail::statistics) return is_text() ? rows_in_a_report : SIZE_MAX;
    if (!is_text()) return 10;
    if (!is_one_screen()) return rows_in_a_summary;
    const size_t taken = count_lines(text_) + count_lines(findings_) + 2;
    return std::max(screen_lines, taken + layout_.least_rows) - taken;
  }

  void add_models() {
    const auto is_of_first_tree = [&](const Block& block) { return block.model == profile_.blocks[0].model; };
    // A language model's encoder is a model of its own, but its phase tells it apart.
    const bool are_one = profile_.generation && has_blocks_ && is_brief() && !view_.is_grouped() && !view_.level &&
                         std::ranges::all_of(profile_.blocks, is_of_first_tree);
    if (profile_.models.size() > 1 && !are_one)
      add(models_table(breakdown_, std::span(profile_.models).first(std::min(profile_.models.size(), rows_to_show()))));
  }

  void add_workloads() {
    if (profile_.generation && detail_ == Detail::overview) return;  // The heading has a line for each phase.
    if (profile_.workloads.size() > std::max<size_t>(profile_.models.size(), 1))
      add(workloads_table(profile_.workloads, detail_ == Detail::overview ? rows_in_a_summary : rows_in_a_report));
  }

  void add_blocks() {
    const size_t lines = is_brief() ? layout_.blocks : blocks_in_a_report;
    if (has_blocks_ && lines > 0)
      text_ += render_outline(profile_, lines, is_brief() && is_one_screen() && !profile_.generation, output_);
  }

  void add_phases() {
    const size_t most = is_text() ? rows_in_a_report : SIZE_MAX;
    add(phases_table(profile_, GroupBy::type, is_brief() ? layout_.kinds : most));
    // A runtime that reports its steps takes a whole transformer block as one layer, so its layers are few.
    const bool has_steps =
        std::ranges::any_of(breakdown_.rows, [](const Row& row) { return is_language_model_step(row); });
    if (has_steps && !is_brief()) {
      add(phases_table(profile_, GroupBy::layer, SIZE_MAX));
    } else if (!has_blocks_ || (is_brief() && view_.top)) {
      add(phases_table(profile_, GroupBy::layer, view_.top.value_or(is_brief() ? layout_.least_rows + 1 : most)));
    }
  }

  void add_devices() {
    const size_t limit = is_one_screen() ? view_.top.value_or(rows_in_a_summary) : rows_to_show();
    add(profile_.ranks.size() > 1 ? ranks_table(profile_.ranks) : devices_table(profile_));
    add(device_time_table(breakdown_, limit));
    if (!profile_.gpu_metrics) return;
    Table metrics = metrics_table(*profile_.gpu_metrics, view_.top ? SIZE_MAX : limit);
    const size_t total = metrics.rows.size();
    metrics.rows.resize(std::min(total, view_.top.value_or(total)));
    add(metrics);
    if (metrics.rows.size() < total)
      add_note(fmt::format("… and {} more; --top {} shows them all", total - metrics.rows.size(), total));
  }

  void add_level(Level level) {
    const std::vector<Row> rows = rows_in_view(breakdown_.rows, {.by = view_.by, .level = level});
    const auto first = std::span(rows).first(std::min(rows_to_show(), rows.size()));
    if (view_.is_grouped() && level == Level::op && ranks_by_device_time()) {
      add(device_groups_table(breakdown_, view_.by.value_or(GroupBy::op), first.size()));
    } else if (view_.is_grouped()) {
      add(groups_table(breakdown_, with_rest(rows, first.size()), view_.by.value_or(GroupBy::op)));
    } else if (!is_one_screen()) {
      add(statistics_table(breakdown_, first));
    } else if (!has_counts(breakdown_)) {
      const Table table = hottest_table(breakdown_, first);
      add(view_.top ? table : within_lines(table, rows_to_show() + 1, layout_.least_rows, output_));
    }
    if (first.size() < rows.size() && view_.is_grouped()) {
      add_note(fmt::format("--top {} shows them all", rows.size()));
    } else if (first.size() < rows.size() && detail_ == Detail::statistics) {
      add_note(more_rows(breakdown_, std::span(rows).subspan(first.size()), rows.size()));
    }
    if (level != Level::op && !view_.level && has_level(Level::op)) return;
    if (has_counts(breakdown_)) add(counters_table(breakdown_, first));
    if (!is_one_screen()) add(threads_table(breakdown_, first));
    if (detail_ != Detail::statistics || view_.is_grouped()) return;
    add(varying_shapes_table(breakdown_, first));
    add(level == Level::op && has_device_bounds(breakdown_) ? device_roofline_table(breakdown_, rows_to_show())
                                                            : roofline_table(breakdown_, first));
    if (profile_.tensors) add(alive_table(*profile_.tensors));
  }

  const Profile& profile_;
  const Breakdown& breakdown_;
  const View& view_;
  Detail detail_;
  const Output& output_;
  const ProfileLayout& layout_;
  bool has_blocks_;  // whether the model has a structure that the first screen shows
  std::string text_;
  std::string findings_;
};

}  // namespace

std::string render_in_layout(const Profile& profile, const View& view, Detail detail, const Output& output,
                             const ProfileLayout& layout, bool has_blocks) {
  return ProfileWriter(profile, view, detail, output, layout, has_blocks).write();
}

}  // namespace opscope
