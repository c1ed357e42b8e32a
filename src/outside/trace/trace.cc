#include "outside/trace/trace.h"

#include <sys/mman.h>

#include <algorithm>
#include <numeric>

namespace opscope {
namespace {

// Reserves memory in huge pages. With 4 KiB pages, page faults take most of the time of reading a large trace.
template <class T>
void reserve_huge(std::vector<T>& column, size_t count) {
  constexpr uintptr_t huge_page = uintptr_t{2} << 20;
  column.reserve(count);
  const size_t skipped = -reinterpret_cast<uintptr_t>(column.data()) % huge_page;
  if (count * sizeof(T) > skipped + huge_page) {
    madvise(reinterpret_cast<char*>(column.data()) + skipped, count * sizeof(T) - skipped, MADV_HUGEPAGE);
  }
}

template <class T>
void rearrange(std::vector<T>& column, const std::vector<uint32_t>& order) {
  if (column.empty()) return;
  std::vector<T> result;
  reserve_huge(result, order.size());
  for (const uint32_t i : order) result.push_back(column[i]);
  column = std::move(result);
}

// A lane usually consists of a few long stretches that are already sorted, so this is a natural merge sort.
void sort(Lane& lane) {
  const auto before = [&](size_t a, size_t b) {
    return lane.start_ns[a] != lane.start_ns[b] ? lane.start_ns[a] < lane.start_ns[b]
                                                : lane.duration_ns[a] > lane.duration_ns[b];
  };
  const auto linked_order = [](const LinkedSpan& span) { return std::pair(span.start_ns, -span.duration_ns); };
  if (!std::ranges::is_sorted(lane.linked, {}, linked_order)) std::ranges::stable_sort(lane.linked, {}, linked_order);
  std::vector<uint32_t> starts = {0};
  for (uint32_t i = 1; i < lane.size(); ++i) {
    if (before(i, i - 1)) starts.push_back(i);
  }
  if (starts.size() == 1) return;

  std::vector<uint32_t> order(lane.size());
  std::iota(order.begin(), order.end(), 0);
  const auto start_of = [&](size_t stretch) {
    return stretch < starts.size() ? order.begin() + starts[stretch] : order.end();
  };
  for (size_t width = 1; width < starts.size(); width *= 2) {
    for (size_t first = 0; first + width < starts.size(); first += 2 * width) {
      // Only the parts that overlap need merging.
      const auto middle = start_of(first + width);
      const auto from = std::upper_bound(start_of(first), middle, *middle, before);
      std::inplace_merge(from, middle, std::lower_bound(middle, start_of(first + 2 * width), middle[-1], before),
                         before);
    }
  }
  rearrange(lane.start_ns, order);
  rearrange(lane.duration_ns, order);
  rearrange(lane.site, order);
  rearrange(lane.shapes, order);
  rearrange(lane.launches, order);
}

}  // namespace

void Lane::reserve(size_t spans) {
  reserve_huge(start_ns, spans);
  reserve_huge(duration_ns, spans);
  reserve_huge(site, spans);
  reserve_huge(shapes, spans);
}

void Lane::move(size_t from, size_t to) {
  start_ns[to] = start_ns[from];
  duration_ns[to] = duration_ns[from];
  site[to] = site[from];
  shapes[to] = shapes[from];
}

void Lane::shorten(size_t spans) {
  start_ns.resize(spans);
  duration_ns.resize(spans);
  site.resize(spans);
  shapes.resize(spans);
}

void Summary::add_call(double ns, double inner_ns) {
  ++calls;
  total_ns += ns;
  self_ns += ns - inner_ns;
  min_ns = std::min(min_ns.value_or(ns), ns);
  max_ns = std::max(max_ns, ns);
  sum_of_squares += ns * ns;
}

bool Summary::is_possible() const {
  const auto is_time = [](double ns) { return ns >= 0 && ns < static_cast<double>(latest_time_ns); };
  return calls >= 0 && calls < latest_time_ns && is_time(total_ns) && is_time(std::abs(self_ns)) &&
         is_time(min_ns.value_or(0)) && is_time(max_ns);
}

std::vector<std::string_view> display_names(const Trace& trace) {
  std::vector<std::string_view> names;
  for (const Site& site : trace.sites) names.emplace_back(site.name);
  if (!trace.model) return names;
  for (const ResolvedOperator& op : trace.model->operators) {
    if (!op.layers.empty()) names[op.site] = trace.model->layers[op.layers[0]].name;
  }
  return names;
}

std::string refusal_of(const Trace& trace, std::string_view runtime) {
  std::string refusal = "the probe did not find the runtime's library";
  for (const ProbeStatus& status : trace.probes) {
    if (status.runtime == runtime) refusal = status.refusal;
  }
  return refusal;
}

bool ended_in_bare_run(const Trace& trace) {
  return trace.source.running_operators.empty() && std::ranges::any_of(trace.sites, [&](const Site& site) {
           return site.role != Role::work && site.name == trace.source.running;
         });
}

void sort_runs(Trace& trace) {
  // The sort's buffer is half as large as the runs, so it is avoided where it can be.
  if (!std::ranges::is_sorted(trace.runs, {}, &Run::start_ns)) std::ranges::stable_sort(trace.runs, {}, &Run::start_ns);
}

void put_in_order(Trace& trace) {
  std::erase_if(trace.lanes, [](const Lane& lane) { return lane.size() == 0; });
  for (Lane& lane : trace.lanes) sort(lane);
  sort_runs(trace);
}

}  // namespace opscope
