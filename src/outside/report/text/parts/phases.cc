#include "outside/report/text/parts/phases.h"

#include <cmath>
#include <map>

#include "common/base/units.h"
#include "outside/report/text/base/terminal.h"

namespace opscope {
namespace {

constexpr size_t phase_bar_width = 8;
constexpr size_t no_phase = phase_order.size() - 1;

double part_of(int64_t ns, int64_t whole_ns) {
  return static_cast<double>(ns) / static_cast<double>(std::max<int64_t>(whole_ns, 1));
}

}  // namespace

PhaseColumns::PhaseColumns(const Profile& profile) {
  if (!profile.generation) return;
  const Breakdown& breakdown = profile.breakdown.of_runs();
  const bool on_device = works_on_device(breakdown);
  BlockSums operators;
  std::array<PhaseWhole, phase_order.size()> wholes;
  for (const Row& row : breakdown.rows) {
    if (row.level == Level::op) operators.add(sums_of(row, on_device));
    if (!is_language_model_step(row)) continue;
    PhaseWhole& whole = wholes[phase_index(row.phase)];
    whole.ns = add(whole.ns, row.total_ns);
    whole.count = add(whole.count, row.calls);
  }
  if (operators.phase_ns[no_phase] == operators.ranked_ns()) return;

  // Where the runtime does not report its steps, each run is one.
  if (std::ranges::all_of(wholes, [](const PhaseWhole& whole) { return whole.count == 0; })) {
    for (const WorkloadUse& use : profile.workloads) {
      PhaseWhole& whole = wholes[phase_index(use.phase)];
      whole.ns = add(whole.ns, use.profiled_ns);
      whole.count = add(whole.count, use.runs);
    }
  }
  // Outside `opscope run`, one run may also hold several steps, such as an encoder's call and a prefill.
  const Generation& generation = *profile.generation;
  const auto use_steps = [&](std::string_view phase, double ns, std::optional<int64_t> count) {
    PhaseWhole& whole = wholes[phase_index(phase)];
    if (!profile.measurement) whole = {.ns = std::llround(std::min(ns, 0x1p62)), .count = count.value_or(whole.count)};
  };
  if (const auto& encoder = generation.encoder)
    use_steps(phases::encoder, static_cast<double>(encoder->ns), encoder->calls);
  if (generation.prefill) use_steps(phases::prefill, generation.prefill->ns, generation.prefilled_requests);
  if (const auto& decode = generation.decode) {
    const bool has_steps = wholes[phase_index(phases::decode)].count > 0;
    use_steps(phases::decode, decode->ns, has_steps ? std::nullopt : std::optional(decode->tokens));
  }
  wholes[no_phase].ns = breakdown.profiled_ns;
  for (size_t i = 0; i < no_phase; ++i) wholes[no_phase].ns = std::max<int64_t>(wholes[no_phase].ns - wholes[i].ns, 0);

  for (size_t i = 0; i < wholes.size(); ++i) {
    const int64_t ns = operators.phase_ns[i];
    if (ns == 0 || (i == no_phase && ns < operators.ranked_ns() / 100)) continue;
    const int64_t count = profile.measurement || wholes[i].count == 0 ? breakdown.runs : wholes[i].count;
    phases_.push_back({i, ns, on_device ? ns : std::max(ns, wholes[i].ns), count});
  }
}

Table PhaseColumns::table(Column first) const {
  static constexpr std::array<const char*, phase_order.size()> titles = {"ENCODER", "PREFILL", "DECODE", "OTHER"};
  Table table{{std::move(first)}};
  for (const PhaseWhole& phase : phases_) {
    table.columns.push_back({titles[phase.index]});
    if (has_times()) table.columns.push_back({"SHARE"});
    if (has_bars()) table.columns.push_back({"", Cells::bars});
  }
  return table;
}

std::vector<std::string> PhaseColumns::row(std::string name, const PhaseTimes& times) const {
  std::vector<std::string> cells = {std::move(name)};
  for (const PhaseWhole& phase : phases_) {
    const int64_t ns = times[phase.index];
    if (has_times()) cells.push_back(ns > 0 ? format_duration(part_of(ns, phase.count)) : "-");
    cells.push_back(ns > 0 ? format_share(part_of(ns, phase.ns)) : "-");
    if (has_bars()) cells.push_back(bar(part_of(ns, phase.ns), phase_bar_width));
  }
  return cells;
}

double PhaseColumns::largest_share(const PhaseTimes& times) const {
  double largest = 0;
  for (const PhaseWhole& phase : phases_) largest = std::max(largest, part_of(times[phase.index], phase.ns));
  return largest;
}

PhaseTimes PhaseColumns::unattributed() const {
  PhaseTimes times{};
  for (const PhaseWhole& phase : phases_) times[phase.index] = phase.ns - phase.operators_ns;
  return times;
}

Table phases_table(const Profile& profile, GroupBy by, size_t limit) {
  const PhaseColumns columns(profile);
  if (columns.empty() || limit == 0) return {};
  const Breakdown& breakdown = profile.breakdown.of_runs();
  const bool on_device = works_on_device(breakdown);
  std::map<std::string, BlockSums> by_name;
  for (const Row& row : rows_in_view(breakdown.rows, {.by = by, .level = Level::op}))
    by_name[row.name].add(sums_of(row, on_device));
  std::vector<std::pair<std::string, BlockSums>> groups(by_name.begin(), by_name.end());
  std::ranges::stable_sort(groups, std::greater(),
                           [&](const auto& group) { return columns.largest_share(group.second.phase_ns); });
  for (; groups.size() > limit; groups.pop_back()) {
    groups.end()[-2].first = "others";
    groups.end()[-2].second.add(groups.back().second);
  }

  const std::string title = by == GroupBy::layer ? "LAYER" : "OPERATOR";
  Table table = columns.table({on_device ? title + " (DEVICE TIME)" : title, Cells::names});
  for (const auto& [name, sums] : groups) table.rows.push_back(columns.row(name, sums.phase_ns));
  if (columns.unattributed() != PhaseTimes()) table.rows.push_back(columns.row("unattributed", columns.unattributed()));
  return table;
}

}  // namespace opscope
