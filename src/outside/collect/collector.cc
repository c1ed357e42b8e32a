#include "outside/collect/collector.h"

#include <sys/stat.h>

#include <csignal>
#include <map>
#include <unordered_set>

#include "common/base/units.h"
#include "common/tracefile/clock.h"
#include "common/tracefile/window.h"

namespace opscope {
namespace {

using tracefile::ChunkKind;

constexpr auto pass_interval = std::chrono::milliseconds(20);
constexpr int64_t whole_pass_interval_ns = 250 * millisecond_ns;
// Freeing delays the programs' page faults for a moment, so it is done seldom.
constexpr uint64_t freeing_batch_bytes = 8 << 20;
constexpr uint64_t most_retained_bytes = 32 << 20;

// Chunks are found in the order in which they were begun, but a thread that is preempted may finish its chunk much
// later. A chunk has ended when its thread begins the next. A flight recorder evicts in this order.
std::vector<PendingChunk*> due_in_order_of_ending(std::vector<PendingChunk>& chunks, ChunkKind kind) {
  std::vector<PendingChunk*> ordered;
  std::map<uint32_t, PendingChunk*> latest_by_lane;
  for (PendingChunk& chunk : chunks) {
    if (chunk.header.kind != kind) continue;
    if (PendingChunk* earlier = std::exchange(latest_by_lane[chunk.header.lane], &chunk)) ordered.push_back(earlier);
  }
  for (const auto& [lane, latest] : latest_by_lane) ordered.push_back(latest);
  std::erase_if(ordered, [](const PendingChunk* chunk) { return !chunk->is_due; });
  return ordered;
}

}  // namespace

Collector::Collector(Spool& spool, Sink& sink, std::optional<int> process)
    : spool_(spool), sink_(sink), scanner_(spool.file().descriptor(), spool.size().capacity) {
  if (process) other_proc_ = fmt::format("/proc/{}/root/proc", *process);
  make_pass(Pass::whole);
}

void Collector::start() {
  thread_ = std::jthread([this](const std::stop_token& stop) {
    // The signals are for the thread that waits for the program.
    sigset_t all{};
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    std::unique_lock lock(mutex_);
    recorder::PageWarmer warmer;
    for (int64_t whole_due_ns = 0; !stop.stop_requested();) {
      const bool is_whole = now_ns() >= whole_due_ns;
      const int64_t began_ns = now_ns();
      const uint64_t moved = make_pass(is_whole ? Pass::whole : Pass::recent);
      // With thousands of idle threads a whole pass is slow, so it is kept to a small share of the time.
      const int64_t idle_cost_ns = moved < freeing_batch_bytes / 8 ? now_ns() - began_ns : 0;
      if (is_whole) whole_due_ns = now_ns() + std::max(whole_pass_interval_ns, 50 * idle_cost_ns);
      if (moved >= spool_.size().backlog / 16) continue;
      warmer.keep_ahead(spool_.header());
      wake_.wait_for(lock, stop, pass_interval, [] { return false; });
    }
  });
}

void Collector::finish() {
  tracefile::Header& header = spool_.header();
  spool_.file().set_enabled(false);
  tracefile::stop(header, tracefile::ticks(header.clock));
  thread_ = {};
  make_pass(Pass::last);
}

void Collector::find_new_chunks(Pass pass) {
  const std::atomic_ref end(spool_.header().end);
  uint64_t scanned_end = end.load();
  std::optional<tracefile::Extent> next;
  // The programs can claim no more than the backlog before the next pass, so that much must be free ahead of them.
  const tracefile::Extent ahead = scanner_.ahead();
  const uint64_t needed = 2 * spool_.size().backlog + tracefile::room_for_definitions;
  if (spool_.size().is_ring && ahead.end - std::min(scanned_end, ahead.end) < needed) {
    next = scanner_.largest_free_extent();
    if (next->end - next->begin <= ahead.end - ahead.begin) next.reset();
  }
  if (next) {
    tracefile::Header& header = spool_.header();
    ++std::atomic_ref(header.laps);
    tracefile::publish(header.capacity, std::max(ahead.end, next->end));
    scanned_end = end.exchange(next->begin);
    tracefile::publish(header.capacity, next->end);
  }
  using Gaps = tracefile::SpoolScanner::Gaps;
  for (const tracefile::FoundChunk& chunk :
       scanner_.scan_to(scanned_end, pass == Pass::recent ? Gaps::recent : Gaps::all))
    pending_.push_back({chunk});
  if (next) scanner_.continue_in(*next);
}

// A process that exits closes none of its chunks.
bool Collector::is_abandoned(const tracefile::ChunkHeader& chunk) const {
  const auto process = static_cast<pid_t>(chunk.process);
  if (chunk.pid_namespace == pid_namespace_) return process > 0 && kill(process, 0) != 0 && errno == ESRCH;
  // The /proc of a container has the ids that its processes know.
  struct stat status{};
  return !other_proc_.empty() && stat((other_proc_ / std::to_string(process)).c_str(), &status) != 0 &&
         errno == ENOENT && stat((other_proc_ / "1/ns/pid").c_str(), &status) == 0 &&
         status.st_ino == chunk.pid_namespace;
}

void Collector::release(const PendingChunk& chunk) {
  scanner_.release(chunk);
  std::atomic_ref(spool_.header().room) -= chunk.header.size;
}

void Collector::finish_with(PendingChunk chunk) {
  const bool is_bounded = spool_.size().backlog < spool_.size().capacity;
  if (!chunk.has_definitions || (is_bounded && retained_bytes_ >= most_retained_bytes)) return release(chunk);
  retained_bytes_ += chunk.header.size;
  retained_.push_back(std::move(chunk));
}

void Collector::free_space(Pass pass) {
  tracefile::Header& header = spool_.header();
  const auto backlog = static_cast<int64_t>(spool_.size().backlog);
  const bool is_short_of_room =
      spool_.size().backlog < spool_.size().capacity && tracefile::observe(header.room) < backlog / 2;
  const bool has_sessions = tracefile::observe(header.sessions) != 0;
  if (pass == Pass::last && !has_sessions) {
    for (const PendingChunk& chunk : std::exchange(retained_, {})) release(chunk);
  }
  if (is_short_of_room || (!has_sessions && (pass == Pass::last || scanner_.released_bytes() >= freeing_batch_bytes))) {
    if (has_sessions && scanner_.released_bytes() != 0) ++std::atomic_ref(header.overruns);
    std::atomic_ref(header.room) += static_cast<int64_t>(scanner_.free_released());
  }

  // A ring goes on after it has been full. What began before now may have lost its children.
  if (spool_.size().is_ring && tracefile::observe(header.room) >= backlog / 2 &&
      tracefile::observe(header.stopped) != 0 && tracefile::observe(header.full) == 0) {
    tracefile::publish(header.stopped, uint64_t{0});
    tracefile::publish(header.resumed, tracefile::ticks(header.clock));
  }
}

// The threads that have begun a new chunk are busy. A chunk that has been looked at is closed if it can be.
void Collector::choose_due_chunks(Pass pass) {
  std::unordered_set<uint32_t> busy_lanes;
  for (const PendingChunk& chunk : pending_) {
    if (chunk.is_new) busy_lanes.insert(chunk.header.lane);
  }
  for (PendingChunk& chunk : pending_) {
    const bool is_busy =
        chunk.header.kind == ChunkKind::records ? !busy_lanes.empty() : busy_lanes.contains(chunk.header.lane);
    chunk.is_due = pass != Pass::recent || is_busy;
    if (!chunk.is_due) continue;
    tracefile::refresh(spool_.file().descriptor(), chunk);
    if (pass != Pass::recent && chunk.header.closed == 0 && is_abandoned(chunk.header)) chunk.header.closed = 1;
  }
}

void Collector::give_to_sink(ChunkKind kind, Pass pass) {
  for (PendingChunk* due : due_in_order_of_ending(pending_, kind)) {
    PendingChunk& chunk = *due;
    // In the last pass the sink takes all of a chunk, but one that a thread still has mapped must not be freed.
    const uint32_t closed = chunk.header.closed;
    if (pass == Pass::last) chunk.header.closed = 1;
    if (!sink_.take(spool_.file().descriptor(), chunk))
      tracefile::stop(spool_.header(), tracefile::ticks(spool_.header().clock));
    chunk.header.closed = closed;
    // Room is taken by the chunks that have not been looked at, and by those that wait to be freed.
    if (std::exchange(chunk.is_new, false)) std::atomic_ref(spool_.header().room) += chunk.header.size;
  }
}

uint64_t Collector::make_pass(Pass pass) {
  find_new_chunks(pass);
  choose_due_chunks(pass);
  tracefile::Header header{};
  read_at(spool_.file().descriptor(), 0, header);
  header.calibration[1] = tracefile::calibrate(header.clock);
  // The sink gets every record that was written until now before it gets any span, because spans refer to records.
  const size_t known = pending_.size();
  find_new_chunks(pass);
  for (PendingChunk& chunk : std::span(pending_).subspan(known))
    chunk.is_due = chunk.header.kind == ChunkKind::records || pass == Pass::last;

  if (sink_.begin_pass(header)) {
    std::ranges::move(std::exchange(retained_, {}), std::back_inserter(pending_));
    retained_bytes_ = 0;
    for (PendingChunk& chunk : pending_) chunk = {{chunk.offset, chunk.header}, chunk.is_new, true};
  }
  give_to_sink(ChunkKind::records, pass);
  give_to_sink(ChunkKind::spans, pass);
  give_to_sink(ChunkKind::allocations, pass);
  sink_.end_pass();

  uint64_t moved = 0;
  std::erase_if(pending_, [&](PendingChunk& chunk) {
    if (!chunk.is_due || chunk.header.closed == 0) return false;
    moved += chunk.header.size;
    finish_with(std::move(chunk));
    return true;
  });
  free_space(pass);
  return moved;
}

}  // namespace opscope
