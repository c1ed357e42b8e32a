#include "outside/import/xla/executions.h"

#include <deque>

namespace opscope::xla {
namespace {

struct Operation {
  const Event* event;
  const Event* late_marker = nullptr;  // its end marker, if that came after its event
  bool has_marker = false;
};

// A marker inside an event of its name belongs to that event. Any other belongs to the oldest event that lacks one.
// The JSON file has no ids that would link them.
std::vector<Operation> operations_with_markers(const Events& events) {
  std::vector<Operation> operations;
  std::map<std::pair<std::string_view, uint32_t>, size_t> latest_on_lane;
  std::map<std::string_view, std::deque<size_t>> waiting;
  for (const Event& event : events.all) {
    const Label& label = events.label_of(event);
    if (label.role == EventRole::hlo_operation) {
      waiting[label.name].push_back(latest_on_lane[{label.name, event.lane}] = operations.size());
      operations.push_back({&event});
    }
    if (label.role != EventRole::end_marker) continue;
    const auto latest = latest_on_lane.find({label.name, event.lane});
    const bool is_inside = latest != latest_on_lane.end() && !operations[latest->second].has_marker &&
                           event.start_ns <= operations[latest->second].event->end_ns();
    if (is_inside) operations[latest->second].has_marker = true;
    std::deque<size_t>& queue = waiting[label.name];
    while (!queue.empty() && operations[queue.front()].has_marker) queue.pop_front();
    if (is_inside || queue.empty()) continue;
    operations[queue.front()].has_marker = true;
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
  // The last marker comes after the program was woken. It may be much later, or miss the profile's end, so the wait for
  // the execution is the better end.
  std::map<int64_t, Event> completions;  // by run, each as a marker at its end
  for (const Event& event : events.all) {
    if (events.label_of(event).role != EventRole::completion || event.run_id == no_run_id) continue;
    Event& latest = completions[event.run_id];
    if (event.end_ns() >= latest.start_ns) latest = {.start_ns = event.end_ns(), .lane = event.lane};
  }
  std::vector<Operation> operations = operations_with_markers(events);
  const bool has_markers = std::ranges::any_of(operations, &Operation::has_marker);
  Executions found;
  std::map<std::pair<uint32_t, int64_t>, Progress> by_run;
  for (Operation& operation : operations) {
    const Event& event = *operation.event;
    if (const auto end = completions.find(event.run_id);
        has_markers && !operation.has_marker && end != completions.end())
      operation.late_marker = &end->second;
    const auto [progress, is_new] = by_run.try_emplace({events.label_of(event).module, event.run_id});
    if (is_new) progress->second.start_ns = event.start_ns;
    progress->second.add(operation, has_bodies[event.label], found.pool_work);
  }
  for (auto& [key, progress] : by_run) {
    const auto end = completions.find(key.second);
    progress.idle_until(end != completions.end() ? end->second.start_ns : latest_time_ns, found.pool_work);
    if (key.second != no_run_id) found.all.push_back({key.first, progress.start_ns, progress.busy_until_ns});
  }
  std::ranges::stable_sort(found.all, {}, &Execution::start_ns);
  return found;
}

}  // namespace opscope::xla
