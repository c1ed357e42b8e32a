#include "outside/cli/presentation.h"

#include <algorithm>

#include "outside/analysis/blocks/split_by_ranges.h"
#include "outside/analysis/marked_ranges.h"
#include "outside/analysis/split_by_shapes.h"
#include "outside/analysis/workloads/selection.h"
#include "outside/analysis/workloads/sort_runs.h"

namespace opscope {
namespace {

// A warning that every point of the sweep has is printed once. Any other is printed with its point's varied options.
void print_warnings(std::span<const SweptProfile> sweep) {
  for (const SweptProfile& point : sweep) {
    std::vector<std::string> values;
    for (const Setting& varied : point.varied) values.push_back(varied.key + "=" + varied.value);
    for (const Warning& warning : point.profile.warnings) {
      const auto has_it = [&](const SweptProfile& other) {
        return std::ranges::count(other.profile.warnings, warning) != 0;
      };
      if (!std::ranges::all_of(sweep, has_it)) {
        print_warning({warning.id, fmt::format("at {}, {}", fmt::join(values, " "), warning.message)});
      } else if (&point == &sweep.front()) {
        print_warning(warning);
      }
    }
  }
}

// --depth implies --by block.
Result<> check_blocks(View& view) {
  if (view.depth && !view.by) view.by = GroupBy::block;
  if (view.depth && view.by != GroupBy::block)
    return fail(ErrorId::usage, "--depth opens the tree of --by block, so it goes with no other --by");
  if (view.by == GroupBy::block && view.level && view.level != Level::op)
    return fail(ErrorId::usage, "blocks hold operators, so --by block goes with no other --level");
  return {};
}

}  // namespace

void Presentation::add_options(std::vector<Option>& options) {
  const auto checked = [this](auto take) {
    return [this, take](const std::string& value) -> Result<> {
      TRY(take(value));
      return check_blocks(view);
    };
  };
  options.insert(options.end(),
                 {format_option(format),
                  page.option(),
                  json.option(),
                  {"--by", "KEY", "Group rows by op, type, kind, layer, shape or block",
                   checked(into_choice<GroupBy>(view.by, group_by_names))},
                  {"--depth", "N", "Open the tree of --by block to this depth", checked(into_count(view.depth))},
                  {"--level", "L", "Only rows of one level, such as operator",
                   checked(into_choice<Level>(view.level, level_names))},
                  {"--top", "N", "Only the N rows with the most time", into_count(view.top)}});
}

Profile Presentation::summarise(Trace& trace) const {
  sort_into_workloads(trace);
  fold_range_names(trace, counting);
  if (view.by == GroupBy::shape) split_by_shapes(trace);
  if (view.by == GroupBy::block) split_by_ranges(trace);
  return opscope::summarise(trace, counting, slowest);
}

std::vector<Profile> Presentation::each_workload_alone(const Profile& profile, Trace& trace) const {
  std::vector<Profile> alone;
  // There are several workloads only while every run is selected, so that is the selection to restore.
  for (const WorkloadUse* use : main_workloads(profile)) {
    if (select_runs(trace, {.workload = use->name})) alone.push_back(opscope::summarise(trace, counting, slowest));
    std::ignore = select_runs(trace, {});
  }
  return alone;
}

int Presentation::print(const Profile& profile, Trace& trace, Detail detail, int fd) const {
  int status = page.write([&] { return page_of(profile, trace, counting, each_workload_alone(profile, trace)); });
  status |= json.write([&] { return render(profile, view, detail, {Format::json}); });
  status |= print_result(render(profile, view, detail, output_for(format, fd)), fd);
  // JSON and Markdown include the warnings. If the document went to standard error, more text there would corrupt it.
  const bool warnings_are_there = fd != standard_output && (format == Format::json || format == Format::markdown);
  if (!warnings_are_there) std::ranges::for_each(profile.warnings, print_warning);
  return status;
}

int Presentation::print(std::span<const SweptProfile> sweep) const {
  int status = page.write([&] { return page_of(sweep); });
  status |= json.write([&] { return render(sweep, view, {Format::json}); });
  status |= print_result(render(sweep, view, output_for(format)));
  print_warnings(sweep);
  return status;
}

int Presentation::print(const Ranking& ranking) const {
  int status = page.write([&] { return page_of(ranking); });
  status |= json.write([&] { return render(ranking, view, {Format::json}); });
  status |= print_result(render(ranking, view, output_for(format)));
  print_warnings(ranking.sweep);
  std::ranges::for_each(ranking.warnings, print_warning);
  return status;
}

}  // namespace opscope
