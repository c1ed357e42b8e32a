#include "outside/report/text/parts/findings.h"

#include <fmt/format.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "outside/report/text/base/figures.h"
#include "outside/report/text/base/short_names.h"
#include "outside/report/text/base/table.h"
#include "outside/report/text/base/terminal.h"

namespace opscope {
namespace {

// The page shows the same two figures, which are the finding's `share` and `saving_ns`.
std::string headline(const Finding& finding) {
  const std::string time = duration(finding.saving_ns);
  std::string saving = finding.share ? fmt::format("{} or {}", format_share(*finding.share), time) : time + " once";
  if (finding.saving_bytes) saving = format_bytes(static_cast<double>(*finding.saving_bytes));
  return fmt::format("{} (saves about {}, {}).", finding.message, saving, finding.measured ? "measured" : "estimated");
}

// Wraps `text` after `lead`. A word that is wider than a line, as a layer's name can be, is fitted as in a table.
std::string paragraph(const std::string& lead, std::string_view text, const Output& output) {
  const std::string plain = printable(text);
  const size_t room = std::max(output.width, lead.size() + 40) - lead.size();
  std::string fitted;
  for (const std::string_view word : split(plain, ' ')) {
    // A colon after a name is not part of it, and must not be left out with its end.
    const std::string colon = word.ends_with(':') ? ":" : "";
    Lines lines = {std::string(word.substr(0, word.size() - colon.size()))};
    if (display_width(word) > room) lines = NameColumn(lines).fit(room - 1, room - 1).cells[0];
    for (const std::string& line : lines)
      fitted.append(fitted.empty() ? "" : " ").append(line, std::min(line.find_first_not_of(' '), line.size()));
    fitted += colon;
  }
  return lead + wrap(fitted, output.width, lead.size());
}

// The evidence gives the times that the savings rest on, and those are not the ones in the tables above it.
std::string note_on_times(std::span<const Finding> findings, const Output& output) {
  const auto cites_times = [](const Finding& finding) { return finding.share && !finding.evidence.empty(); };
  if (std::ranges::none_of(findings, cites_times)) return "";
  constexpr std::string_view note =
      "Findings use typical times, without stalls or the profiler's known overhead, so they can differ from the means "
      "in the tables.";
  if (output.format == Format::markdown) return fmt::format("\n{}\n", note);
  std::string wrapped = wrap(note, output.width, 0);
  wrapped.pop_back();
  return fmt::format("\n{}\n", styled(wrapped, Style::dim, output.colour));
}

}  // namespace

std::string render(std::span<const Finding> findings, const Output& output) {
  std::string text;
  int number = 0;
  for (const Finding& finding : findings) {
    const std::string lead = fmt::format("{}. ", ++number);
    const std::string indent(lead.size(), ' ');
    if (output.format == Format::markdown) {
      text += fmt::format("\n{}**{}** `{}`\n", lead, markdown_text(headline(finding)), finding.id);
      for (const std::string& line : finding.evidence) text += fmt::format("{}- {}\n", indent, markdown_text(line));
      text += fmt::format("{}- **Fix:** {}\n", indent, markdown_text(finding.fix));
      continue;
    }
    text += '\n' + paragraph(lead, fmt::format("{} [{}]", headline(finding), finding.id), output);
    for (const std::string& line : finding.evidence) text += paragraph(indent + "- ", line, output);
    text += paragraph(indent, "Fix: " + finding.fix, output);
  }
  return text + note_on_times(findings, output);
}

std::string render_briefly(std::span<const Finding> findings, size_t count, bool with_fixes, const Output& output) {
  if (findings.empty()) return "";
  std::string text = "\n";
  size_t shown = 0;
  for (size_t i = 0; i < findings.size(); ++i) {
    // When there is no room for all, skip a one-time cost in favour of findings that slow every run. Those about
    // memory come last, but were asked for.
    const bool is_skipped = shown >= count || (!findings[i].share && findings.size() - i > count - shown);
    if (is_skipped && !findings[i].saving_bytes) continue;
    const std::string fix = with_fixes ? " Fix: " + findings[i].fix : "";
    text += paragraph(fmt::format("{}. ", i + 1), headline(findings[i]) + fix, output);
    ++shown;
  }
  if (shown == findings.size() && with_fixes) return text;
  const std::string more = shown < findings.size() ? fmt::format("… and {} more; ", findings.size() - shown) : "";
  return text + styled(more + "--format md or opscope report shows all, with the fixes", Style::dim, output.colour) +
         '\n';
}

}  // namespace opscope
