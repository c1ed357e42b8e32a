#include "outside/import/xla/executions.h"

#include <deque>

namespace opscope::xla {
namespace {

struct Operation {
  const Event* event;
  const Event* late_marker = nullptr;  // its end marker, if that came after its event
};

// A marker inside an event of its name belongs to that event. Any other belongs to the oldest event that lacks one.
// The JSON file has no ids that would link them.
std::vector<Operation> operations_with_markers(const Events& events) {
  std::vector<Operation> operations;
  std::vector<bool> has_marker;
  std::map<std::pair<std::string_view, uint32_t>, size_t> latest_on_lane;
  std::map<std::string_view, std::deque<size_t>> waiting;
  for (const Event& event : events.all) {
    const Label& label = events.label_of(event);
    if (label.role == EventRole::hlo_operation) {
      waiting[label.name].push_back(latest_on_lane[{label.name, event.lane}] = operations.size());
      operations.push_back({&event});
      has_marker.push_back(false);
    }
    if (label.role != EventRole::end_marker) continue;
    const auto latest = latest_on_lane.find({label.name, event.lane});
    const bool is_inside = latest != latest_on_lane.end() && !has_marker[latest->second] &&
                           event.start_ns <= operations[latest->second].event->end_ns();
    if (is_inside) has_marker[latest->second] = true;
    std::deque<size_t>& queue = waiting[label.name];
    while (!queue.empty() && has_marker[queue.front()]) queue.pop_front();
    if (is_inside || queue.empty()) continue;
    has_marker[queue.front()] = true;
    operations[queue.front()].late_marker = &event;
  }
  return operations;
}

// Follows one execution through time. A marker is written only after the operations that waited for it have been
// started, so it is later than the work's end. That is why only time without any operation is taken as the pool's.
class Progress {
 public:
  void add(const Operation& operation, bool has_bodies, std::vector<PoolWork>& pool_work) {
    const Event& event = *operation.event;
    idle_until(event.start_ns, pool_work);
    busy_until_ns = std::max(busy_until_ns, event.end_ns());
    if (operation.late_marker != nullptr && !has_bodies) unfinished_.push_back(operation);
  }

  // The operation that started last is the likeliest to be still running.
  void idle_until(int64_t time_ns, std::vector<PoolWork>& pool_work) {
    while (!unfinished_.empty() && busy_until_ns < time_ns) {
      const Operation& last = unfinished_.back();
      const int64_t end_ns = std::min(last.late_marker->start_ns, time_ns);
      if (end_ns > busy_until_ns) {
        pool_work.push_back({last.event->label, last.late_marker->lane, busy_until_ns, end_ns});
        busy_until_ns = end_ns;
      }
      if (end_ns < time_ns) unfinished_.pop_back();
    }
  }

  int64_t start_ns = 0;
  int64_t busy_until_ns = 0;

 private:
  std::vector<Operation> unfinished_;
};

}  // namespace

Executions find_executions(const Events& events, const std::vector<bool>& has_bodies) {
  Executions found;
  std::map<std::pair<uint32_t, int64_t>, Progress> by_run;
  for (const Operation& operation : operations_with_markers(events)) {
    const Event& event = *operation.event;
    const auto [progress, is_new] = by_run.try_emplace({events.label_of(event).module, event.run_id});
    if (is_new) progress->second.start_ns = event.start_ns;
    progress->second.add(operation, has_bodies[event.label], found.pool_work);
  }
  for (auto& [key, progress] : by_run) {
    progress.idle_until(latest_time_ns, found.pool_work);
    if (key.second != no_run_id) found.all.push_back({key.first, progress.start_ns, progress.busy_until_ns});
  }
  std::ranges::stable_sort(found.all, {}, &Execution::start_ns);
  return found;
}

}  // namespace opscope::xla
