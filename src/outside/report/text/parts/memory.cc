#include "outside/report/text/parts/memory.h"

#include <ranges>

#include "outside/analysis/memory/heap_use.h"
#include "outside/report/text/base/figures.h"
#include "outside/report/text/parts/profile_tables.h"

namespace opscope {
namespace {

constexpr int64_t least_notable_growth_bytes = 16 << 20;

std::string size_text(int64_t bytes, int64_t runs = 1) {
  return format_bytes(static_cast<double>(bytes) / static_cast<double>(std::max<int64_t>(runs, 1)));
}

std::string count_text(int64_t count, int64_t runs) {
  const double each = static_cast<double>(count) / static_cast<double>(std::max<int64_t>(runs, 1));
  return each < 10 ? fmt::format("{:.2g}", each) : with_commas(std::llround(each));
}

std::string part_text(int64_t bytes, int64_t whole) {
  return format_share(static_cast<double>(bytes) / static_cast<double>(std::max({whole, bytes, int64_t{1}})));
}

// `whole_bytes` includes the holders that are not in the list.
Table holders_table(std::string title, const std::vector<Holder>& holders, int64_t whole_bytes, size_t limit) {
  Table table{{{std::move(title), Cells::names}, {"BYTES"}, {"SHARE"}, {"BY MMAP"}}};
  const auto minor = std::ranges::find_if(holders, [&](const Holder& one) { return one.bytes < whole_bytes / 1000; });
  for (const Holder& holder : std::span(holders).first(std::min<size_t>(limit, minor - holders.begin())))
    table.rows.push_back({describe(holder), size_text(holder.bytes), part_text(holder.bytes, whole_bytes),
                          holder.mapped_bytes > 0 ? size_text(holder.mapped_bytes) : "-"});
  return table;
}

}  // namespace

void add_memory(std::vector<Line>& lines, const Profile& profile, Detail detail) {
  const Breakdown& breakdown = profile.breakdown.of_runs();
  // A language model's summary has no line to spare.
  const bool has_room = !profile.generation || detail != Detail::overview || breakdown.heap;
  if (const auto& resident = profile.resident;
      resident && has_room && (breakdown.heap || !profile.breakdown.rows.empty())) {
    Line line{"Resident", {size_text(resident->peak_bytes) + " at peak"}};
    const int64_t early = resident->early_bytes.value_or(0);
    if (const int64_t late = resident->late_bytes.value_or(0);
        late - early > std::max(least_notable_growth_bytes, early / 10)) {
      line.parts.push_back(fmt::format("grew from {} to {} after the first run", size_text(early), size_text(late)));
      if (!breakdown.heap && !profile.lifetime) line.parts.emplace_back("record --memory says why");
    }
    lines.push_back(std::move(line));
  }
  if (const auto& heap = breakdown.heap) {
    Line line{heap->has_only_tensors ? "Tensors" : "Heap",
              {size_text(heap->peak_bytes) + " at peak", size_text(heap->retained_bytes) + " held at the end"}};
    if (!heap->device.empty()) line.parts[0] += " on " + heap->device;
    if (heap->has_only_tensors || (profile.recording && profile.recording->delay_ns > 0))
      line.parts[0] += ", beyond what was there before profiling";
    else if (heap->peaks_before_runs)
      line.parts[0] += ", before the first run";
    if (heap->processes > 1) {
      line.parts[0] += fmt::format(", in the largest of {} processes", heap->processes);
      line.parts[1] += ", by all";
    }
    line.parts.push_back(fmt::format("{} in {} allocations{}", size_text(heap->allocated_bytes, breakdown.runs),
                                     count_text(heap->allocations, breakdown.runs),
                                     breakdown.runs > 0 ? " a run" : ""));
    if (heap->runs.size() < 10) line.parts.emplace_back("too few runs to look for leaks");
    lines.push_back(std::move(line));
  }
}

Table allocations_table(const Breakdown& breakdown, std::vector<Row> rows, size_t limit) {
  const bool has_runs = breakdown.runs > 0;
  Table table{{{"ALLOCATED BY", Cells::names},
               {has_runs ? "BYTES/RUN" : "BYTES"},
               {"SHARE"},
               {has_runs ? "COUNT/RUN" : "COUNT"}}};
  std::erase_if(rows, [](const Row& row) { return !row.allocated || row.allocated->outer_allocations == 0; });
  std::ranges::stable_sort(rows, std::greater(), [](const Row& row) { return row.allocated->outer_bytes; });
  const HeapUse& heap = *breakdown.heap;
  const auto add_line = [&](std::string name, int64_t bytes, int64_t count) {
    table.rows.push_back({std::move(name), size_text(bytes, breakdown.runs), part_text(bytes, heap.allocated_bytes),
                          count_text(count, breakdown.runs)});
  };
  for (const Row& row : std::span(rows).first(std::min(limit, rows.size()))) {
    add_line(row.phase.empty() ? label(row, breakdown) : fmt::format("{} ({})", row.name, row.phase),
             row.allocated->outer_bytes, row.allocated->outer_allocations);
  }
  AllocationSums in_operators;
  for (const Row& row : breakdown.rows) {
    if (row.allocated && !rows.empty() && row.level == rows[0].level) merge_members(in_operators, *row.allocated);
  }
  if (!rows.empty() && heap.allocations > in_operators.allocations)
    add_line(rows[0].level == Level::op ? "(outside operators)" : "(elsewhere)",
             heap.allocated_bytes - in_operators.bytes, heap.allocations - in_operators.allocations);
  return table;
}

std::vector<Table> holders_tables(const Profile& profile, size_t limit) {
  const HeapUse& heap = *profile.breakdown.heap;
  const auto is_about = [](const Holder& a, const Holder& b) {
    return describe(a) == describe(b) && std::abs(a.bytes - b.bytes) <= a.bytes / 20;
  };
  const auto largest = std::views::take(std::min<size_t>(limit, 3));
  if (std::ranges::equal(heap.held_at_peak | largest, heap.retained | largest, is_about))
    return {holders_table("HELD AT THE PEAK AND THE END BY", heap.retained, heap.retained_bytes, limit)};
  return {holders_table("HELD AT THE PEAK BY", heap.held_at_peak, heap.peak_bytes, limit),
          holders_table("HELD AT THE END BY", heap.retained, heap.retained_bytes, limit)};
}

}  // namespace opscope
