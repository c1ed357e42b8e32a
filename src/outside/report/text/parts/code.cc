#include "outside/report/text/parts/code.h"

#include "outside/analysis/code/sampled_code.h"
#include "outside/report/text/base/figures.h"
#include "outside/report/text/parts/profile_tables.h"

namespace opscope {
namespace {

constexpr double least_shown_share = 0.1;

// The main instruction set, and the largest activity other than computing if that is a notable part. One that is most
// of the row stands alone.
std::string doing_cell(const RowCode& code) {
  const InstructionSet main = code.main_instructions();
  std::string cell =
      main == InstructionSet::unknown ? "?" : fmt::format("{} {}", format_share(code.share_of(main)), name_of(main));
  const auto* largest = std::ranges::max_element(code.activities.begin() + 1, code.activities.end());
  if (code.share_of(*largest) < least_shown_share) return cell;
  std::string activity(activity_names[largest - code.activities.begin()]);
  std::ranges::replace(activity, '_', ' ');
  activity = fmt::format("{} {}", format_share(code.share_of(*largest)), activity);
  return code.share_of(*largest) > 0.5 ? activity : cell + "; " + activity;
}

// The file of a Python extension ends in a long tag that says nothing about its code.
std::string without_python_tag(const std::string& name) { return name.substr(0, name.find(".cpython-")); }

}  // namespace

Table code_table(const Breakdown& breakdown, std::span<const Row> rows) {
  Table table{{{"CODE IN", Cells::names}, {"SAMPLES"}, {"INSTRUCTIONS", Cells::words}, {"MOSTLY IN", Cells::names}}};
  for (const Row& row : rows) {
    if (row.code)
      table.rows.push_back({row.phase.empty() ? label(row, breakdown) : fmt::format("{} ({})", row.name, row.phase),
                            with_commas(row.code->samples), doing_cell(*row.code),
                            without_python_tag(row.code->main_function())});
  }
  return table;
}

Table outside_table(const SamplingSums& sums, int64_t whole_ns, size_t limit) {
  const std::vector<OutsideCode> functions = by_function(sums.outside);
  Table table{{{"OUTSIDE OPERATORS", Cells::names}, {"TOTAL"}, {"SHARE"}, {"IN RUNS"}, {"LOCK WAIT"}}};
  const auto part = [](double ns, double of_ns) { return ns > 0 ? format_share(ns / std::max(of_ns, 1.0)) : "-"; };
  const auto add_line = [&](std::string name, std::span<const OutsideCode> codes) {
    std::array<double, 3> ns{};
    for (const OutsideCode& code : codes) {
      ns[0] += static_cast<double>(code.time_ns);
      ns[1] += static_cast<double>(code.inside_runs_ns);
      ns[2] += static_cast<double>(code.lock_wait_ns);
    }
    table.rows.push_back({std::move(name), duration(ns[0]), part(ns[0], static_cast<double>(whole_ns)),
                          part(ns[1], ns[0]), part(ns[2], ns[0])});
  };
  const size_t shown = std::min(limit, functions.size());
  for (const OutsideCode& function : std::span(functions).first(shown))
    add_line(function.location.description(), {&function, 1});
  if (shown < functions.size())
    add_line(plural(std::ssize(functions) - static_cast<int64_t>(shown), "more function"),
             std::span(functions).subspan(shown));
  if (!sums.asleep.empty()) add_line("asleep, mostly in " + sums.asleep[0].location.description(), sums.asleep);
  if (const auto own_ns = static_cast<double>(sums.profiler_ns); own_ns > 0)
    table.rows.push_back({"opscope's own, estimated", duration(own_ns), part(own_ns, static_cast<double>(whole_ns))});
  if (std::ranges::none_of(functions, [](const OutsideCode& code) { return code.lock_wait_ns > 0; }))
    table.remove_column(4);
  return table;
}

}  // namespace opscope
