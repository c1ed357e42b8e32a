#include "outside/report/text/sweep.h"

#include "common/base/text.h"
#include "common/base/units.h"
#include "outside/machine/machine.h"
#include "outside/report/json/json.h"
#include "outside/report/text/base/figures.h"
#include "outside/report/text/base/table.h"
#include "outside/report/text/base/terminal.h"
#include "outside/report/text/parts/blocks.h"
#include "outside/report/text/parts/heading.h"

namespace opscope {
namespace {

double median_ns(const SweptProfile& point) {
  return static_cast<double>(std::max<int64_t>(*point.profile.latency->median_ns, 1));
}

// The baseline for a point's speed-up: the first point that has the same values apart from its threads.
const SweptProfile& baseline_of(std::span<const SweptProfile> sweep, size_t point) {
  const auto same_but_threads = [&](const SweptProfile& other) {
    return std::ranges::equal(other.varied, sweep[point].varied, [](const Setting& a, const Setting& b) {
      return a.key == "threads" || a.value == b.value;
    });
  };
  return *std::ranges::find_if(sweep, same_but_threads);
}

// A table with one row for each point, and one column for each option that varies.
Table varied_options_table(std::span<const SweptProfile> sweep, bool in_capitals) {
  Table table;
  for (const Setting& list : sweep[0].varied) {
    // The key may be an input's name from the model. Titles are not escaped, so keep only its letters and digits.
    std::string title;
    for (const unsigned char c : list.key)
      title += std::isalnum(c) == 0 ? '_' : static_cast<char>(in_capitals ? std::toupper(c) : c);
    table.columns.push_back({title, Cells::names});
  }
  for (const SweptProfile& point : sweep) {
    auto& row = table.rows.emplace_back();
    for (const Setting& list : point.varied) row.push_back(list.value);
  }
  return table;
}

void add_cores_column(Table& table, std::span<const SweptProfile> sweep) {
  const auto is_confined = [](const SweptProfile& point) {
    return point.profile.machine && confinement_of(*point.profile.machine);
  };
  if (std::ranges::none_of(sweep, is_confined)) return;
  table.columns.push_back({"CORES", Cells::words});
  for (size_t i = 0; i < sweep.size(); ++i) {
    const auto& machine = sweep[i].profile.machine;
    table.rows[i].push_back(machine ? format_core_list(machine->used_cores) : "?");
  }
}

Table scaling_table(std::span<const SweptProfile> sweep) {
  Table table = varied_options_table(sweep, true);
  const bool varies_threads = sweep[0].varied.back().key == "threads";
  table.columns.insert(table.columns.end(), {{"MEDIAN"}, {"P90"}, {"CPU"}, {"MEMORY"}});
  table.columns.insert(table.columns.end(),
                       {{varies_threads ? "SPEED-UP" : "TIME"}, {varies_threads ? "EFFICIENCY" : "MACS"}});
  for (size_t i = 0; i < sweep.size(); ++i) {
    const Profile& profile = sweep[i].profile;
    auto& row = table.rows[i];
    row.insert(row.end(), {duration(profile.latency->median_ns), duration(profile.latency->p90_ns),
                           duration(profile.latency->cpu_ns),
                           format_bytes(static_cast<double>(profile.measurement->memory.peak_bytes))});
    if (varies_threads) {
      const SweptProfile& base = baseline_of(sweep, i);
      const double gain = median_ns(base) / median_ns(sweep[i]);
      row.insert(row.end(), {fmt::format("×{:.2f}", gain),
                             format_share(gain * base.profile.measurement->threads / profile.measurement->threads)});
    } else {
      const auto& macs = profile.breakdown.macs_per_run;
      row.insert(row.end(),
                 {fmt::format("×{:.2f}", median_ns(sweep[i]) / median_ns(sweep[0])),
                  macs ? format_rate(static_cast<double>(*macs) * second_ns / median_ns(sweep[i]), "") : "?"});
    }
  }
  add_cores_column(table, sweep);
  return table;
}

}  // namespace

Table sweep_csv_table(std::span<const SweptProfile> sweep) {
  Table table = varied_options_table(sweep, false);
  table.columns.insert(
      table.columns.end(),
      {{"runs"}, {"median_ns"}, {"p90_ns"}, {"p99_ns"}, {"mean_ns"}, {"cpu_ns"}, {"peak_bytes"}, {"macs_per_run"}});
  for (size_t i = 0; i < sweep.size(); ++i) {
    const Profile& profile = sweep[i].profile;
    const Latency& latency = *profile.latency;
    for (const std::optional<int64_t> value : {std::optional(latency.runs),
                                               latency.median_ns,
                                               latency.p90_ns,
                                               latency.p99_ns,
                                               {latency.mean_ns},
                                               latency.cpu_ns,
                                               {profile.measurement->memory.peak_bytes},
                                               profile.breakdown.macs_per_run})
      table.rows[i].push_back(csv_number(value));
  }
  return table;
}

std::string trees_of_blocks(std::span<const SweptProfile> sweep, const View& view, const Output& output) {
  std::string text;
  for (const SweptProfile& point : sweep) {
    std::vector<std::string> options;
    for (const Setting& option : point.varied) options.push_back(printable(option.key + "=" + option.value));
    text += output.format == Format::markdown
                ? fmt::format("\n**{}**\n", markdown_text(fmt::format("{}", fmt::join(options, " "))))
                : '\n' + flow(options, " ", output.width);
    text += render_blocks(point.profile, view, output);
  }
  return text;
}

std::string render(std::span<const SweptProfile> sweep, const View& view, const Output& output) {
  if (output.format == Format::json) return to_json(sweep, view);
  if (output.format == Format::csv) return render(sweep_csv_table(sweep), output);
  const Measurement& measured = *sweep[0].profile.measurement;
  std::vector<std::string> title = {measured.model, measured.runtime + " " + measured.runtime_version};
  add_target(title, measured.target);
  return heading(title, {}, {}, output) + render(scaling_table(sweep), output) +
         (view.by == GroupBy::block ? trees_of_blocks(sweep, view, output) : "");
}

}  // namespace opscope
