#include "outside/report/text/parts/slowest.h"

#include "common/base/text.h"
#include "common/base/units.h"
#include "outside/report/text/base/figures.h"
#include "outside/report/text/base/table.h"
#include "outside/report/text/base/terminal.h"

namespace opscope {
namespace {

std::string cause_in_words(const SlowRun& run) {
  const RunUsage usage = run.usage.value_or(RunUsage());
  const std::string off_processor = duration(run.off_processor_ns);
  switch (run.cause) {
    case Cause::preempted:
      return fmt::format("preempted: other work had its processor for {} ({})", off_processor,
                         usage.preemptions > 0 ? plural(usage.preemptions, "time") : "outside this virtual machine");
    case Cause::waiting:
      return fmt::format("waiting: it slept or was blocked for {} ({})", off_processor, plural(usage.waits, "time"));
    case Cause::faulting:
      return fmt::format("faulting: {}, as it touched new memory", plural(usage.page_faults, "page fault"));
    case Cause::shapes:
      if (!run.usual_size || run.size <= run.usual_size) return "its inputs had other shapes than usual";
      return fmt::format("shapes: its {} had {} {}, usually {}", run.size_is_context ? "context" : "input",
                         with_commas(*run.size), run.size_unit, with_commas(*run.usual_size));
    case Cause::outside: return "it did more work between its operators";
    case Cause::operators:
      return run.grew.empty() ? "all its operators were a little slower" : "its operators took longer";
    default: return "within 5% of the usual";
  }
}

std::string growth_in_words(const Growth& growth) {
  return fmt::format("{}: {}, usually {}", growth.name, duration(growth.self_ns), duration(growth.usual_ns));
}

Table csv_table(std::span<const SlowRun> runs) {
  Table table{{{"run"},
               {"model", Cells::names},
               {"start_ns"},
               {"duration_ns"},
               {"usual_ns"},
               {"cause", Cells::words},
               {"grew_most", Cells::names}}};
  for (const SlowRun& run : runs) {
    table.rows.push_back({std::to_string(run.number), run.model, std::to_string(run.start_ns),
                          std::to_string(run.duration_ns), std::to_string(run.usual_ns),
                          std::string(cause_names[static_cast<size_t>(run.cause)]),
                          run.grew.empty() ? "" : run.grew[0].name});
  }
  return table;
}

}  // namespace

std::string render(std::span<const SlowRun> runs, const Output& output) {
  if (output.format == Format::csv) return render(csv_table(runs), output);
  if (runs.empty()) return "\nThe trace marks no run, so none is the slowest.\n";
  const bool markdown = output.format == Format::markdown;
  std::string text;
  for (const SlowRun& run : runs) {
    const std::string title =
        fmt::format("Run {}{}{}, at {}: {}, usually {}{}", with_commas(run.number), run.model.empty() ? "" : " of ",
                    run.model, duration(run.start_ns), duration(run.duration_ns), duration(run.usual_ns),
                    run.is_among_workloads ? " in " + run.workload : "");
    text += markdown ? fmt::format("\n**{}**\n\n", markdown_text(title))
                     : "\n" + styled(wrap(printable(title), output.width, 2), Style::bold, output.colour);
    std::vector<std::string> lines = {cause_in_words(run)};
    std::ranges::transform(run.grew, std::back_inserter(lines), growth_in_words);
    for (const std::string& line : lines)
      text += markdown ? fmt::format("- {}\n", markdown_text(line)) : fmt::format("  {}\n", printable(line));
  }
  return text;
}

}  // namespace opscope
