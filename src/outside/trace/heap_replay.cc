#include "outside/trace/heap_replay.h"

#include <queue>
#include <unordered_map>

#include "common/base/saturating.h"
#include "outside/trace/memory_curve.h"

namespace opscope {
namespace {

constexpr uint64_t largest_block_bytes = uint64_t{1} << 47;  // No process has more addresses.

// Goes through the events of one thread.
class LogCursor {
 public:
  LogCursor(const AllocationLog& log, tracefile::TickConverter to_ns) : log_(&log), to_ns_(to_ns) {}

  // Moves to the next event. A damaged one ends its chunk.
  bool next() {
    for (;;) {
      if (const auto read = coder_.read(rest_)) {
        event = *read;
        time_ns = std::clamp(to_ns_(event.time), time_ns, latest_time_ns);
        return time_ns <= log_->stopped_ns;
      }
      if (next_chunk_ == log_->chunks.size()) return false;
      rest_ = log_->chunks[next_chunk_++];
      coder_ = {};
    }
  }

  uint32_t thread() const { return log_->thread; }

  tracefile::HeapEvent event;
  int64_t time_ns = 0;
  bool has_unmapped_heap = false;  // in its latest call of munmap or mremap

 private:
  const AllocationLog* log_;
  tracefile::TickConverter to_ns_;
  tracefile::HeapEventCoder coder_;
  std::string_view rest_;
  size_t next_chunk_ = 0;
};

class Heap {
 public:
  Heap(const Trace& trace, const HeapObserver& observer) : origins_(trace.origins.size()), observer_(observer) {}

  int64_t bytes() const { return bytes_; }

  void apply(LogCursor& cursor) {
    const tracefile::HeapEvent& event = cursor.event;
    if (event.bytes > largest_block_bytes || event.address > UINT64_MAX - event.bytes) return;
    switch (event.action) {
      case HeapAction::allocate:
      case HeapAction::allocate_tensor:
      case HeapAction::grow_arena: return add_block(blocks_, cursor);
      case HeapAction::take_from_arena: return add_block(arena_blocks_, cursor);
      case HeapAction::map: return add_mapping(cursor);
      case HeapAction::remap: return cursor.has_unmapped_heap ? add_mapping(cursor) : void();
      case HeapAction::unmap: return void(cursor.has_unmapped_heap = unmap(event.address, event.address + event.bytes));
      case HeapAction::free: return remove_block(blocks_, event.address);
      case HeapAction::return_to_arena: return remove_block(arena_blocks_, event.address);
      case HeapAction::start_program: return remove_all();
      case HeapAction::end_python: return;
    }
  }

 private:
  struct Block {
    int64_t bytes;
    uint32_t tag;
    HeapAction action;
  };
  using Blocks = std::unordered_map<uint64_t, Block>;  // by address

  Block allocate(const LogCursor& cursor) {
    const tracefile::HeapEvent& event = cursor.event;
    const auto bytes = static_cast<int64_t>(event.bytes);
    HeapAction action = event.action;
    if (action == HeapAction::grow_arena) arenas_.add_region(event.address, bytes);
    if (action == HeapAction::take_from_arena && !arenas_.take(event.address, bytes))
      action = HeapAction::allocate_tensor;
    if (action != HeapAction::take_from_arena) bytes_ = add(bytes_, bytes);
    const Allocation allocation{action, cursor.time_ns, cursor.thread(), event.origin < origins_ ? event.origin : 0,
                                bytes,  arenas_.use()};
    return {bytes, observer_.allocated ? observer_.allocated(allocation) : 0, action};
  }

  void release(uint64_t address, const Block& block, int64_t bytes) {
    if (block.action == HeapAction::grow_arena) arenas_.remove_region(address);
    if (block.action == HeapAction::take_from_arena) {
      arenas_.give_back(bytes);
    } else {
      bytes_ = add(bytes_, -bytes);
    }
    if (observer_.released) observer_.released({block.action, block.tag, bytes, arenas_.use()});
  }

  // If the address is in use, its earlier block was freed in some way that was not seen.
  void add_block(Blocks& blocks, const LogCursor& cursor) {
    const auto [place, is_new] = blocks.try_emplace(cursor.event.address);
    if (!is_new) release(place->first, place->second, place->second.bytes);
    place->second = allocate(cursor);
  }

  void remove_block(Blocks& blocks, uint64_t address) {
    if (const auto node = blocks.extract(address)) release(address, node.mapped(), node.mapped().bytes);
  }

  void add_mapping(const LogCursor& cursor) {
    if (cursor.event.bytes == 0) return;
    unmap(cursor.event.address, cursor.event.address + cursor.event.bytes);
    mappings_[cursor.event.address] = allocate(cursor);
  }

  // Returns whether any part of the range was known.
  bool unmap(uint64_t start, uint64_t end) {
    bool was_known = false;
    for (auto after = mappings_.lower_bound(end); start < end && after != mappings_.begin();
         after = mappings_.lower_bound(end)) {
      const auto [first, block] = *std::prev(after);
      const uint64_t last = first + static_cast<uint64_t>(block.bytes);
      if (last <= start) break;
      mappings_.erase(first);
      if (first < start) mappings_[first] = {static_cast<int64_t>(start - first), block.tag, block.action};
      if (last > end) mappings_[end] = {static_cast<int64_t>(last - end), block.tag, block.action};
      release(first, block, static_cast<int64_t>(std::min(last, end) - std::max(first, start)));
      was_known = true;
    }
    return was_known;
  }

  void remove_all() {
    for (Blocks* blocks : {&arena_blocks_, &blocks_}) {
      for (const auto& [address, block] : std::exchange(*blocks, {})) release(address, block, block.bytes);
    }
    unmap(0, UINT64_MAX);
  }

  size_t origins_;
  const HeapObserver& observer_;
  Blocks blocks_;
  Blocks arena_blocks_;
  Arenas arenas_;
  std::map<uint64_t, Block> mappings_;  // by address
  int64_t bytes_ = 0;
};

int64_t end_of_last_run(const Trace& trace, uint32_t process) {
  int64_t end_ns = 0;
  for (const Run& run : trace.runs) end_ns = run.process == process ? std::max(end_ns, run.end_ns) : end_ns;
  return end_ns;
}

}  // namespace

std::map<uint32_t, std::vector<const AllocationLog*>> logs_by_process(const Trace& trace) {
  std::map<uint32_t, std::vector<const AllocationLog*>> logs;
  for (const AllocationLog& log : trace.allocations.threads) logs[log.process].push_back(&log);
  return logs;
}

std::vector<MemoryLevel> replay_heap(const Trace& trace, const std::vector<const AllocationLog*>& logs,
                                     const HeapObserver& observer) {
  std::vector<LogCursor> cursors;
  cursors.reserve(logs.size());
  const auto is_later = [](const LogCursor* a, const LogCursor* b) { return a->time_ns > b->time_ns; };
  std::priority_queue<LogCursor*, std::vector<LogCursor*>, decltype(is_later)> due;
  for (const AllocationLog* log : logs) {
    if (cursors.emplace_back(*log, trace.allocations.to_ns).next()) due.push(&cursors.back());
  }
  const int64_t last_run_ns = end_of_last_run(trace, logs[0]->process);
  Heap heap(trace, observer);
  MemoryCurve curve;
  while (!due.empty()) {
    LogCursor& cursor = *due.top();
    due.pop();
    const bool is_ending = trace.measurement ? last_run_ns != 0 : cursor.event.action == HeapAction::end_python;
    if (is_ending && cursor.time_ns > last_run_ns) break;
    if (observer.advance) observer.advance(cursor.time_ns);
    heap.apply(cursor);
    curve.add({cursor.time_ns, heap.bytes()});
    if (cursor.next()) due.push(&cursor);
  }
  return curve.levels();
}

}  // namespace opscope
