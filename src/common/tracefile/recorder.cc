#include "common/tracefile/recorder.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "common/tracefile/retired_chunks.h"
#include "common/tracefile/spool_reader.h"
#include "common/tracefile/window.h"

namespace opscope::recorder {
namespace {

using detail::process;
using tracefile::ChunkHeader;
using tracefile::ChunkKind;
using tracefile::observe;

constexpr uint64_t kibibyte = 1024;
constexpr uint64_t mebibyte = 1024 * kibibyte;
constexpr uint64_t usual_chunk_bytes = 256 * kibibyte;

struct ThreadState {
  uint32_t identity;
  uint32_t epoch;
  uint32_t lane;
  ChunkHeader* spans;
  ChunkHeader* records;
  uint32_t records_used;
  ChunkHeader* allocations;
  uint32_t allocations_used;
  tracefile::HeapEventCoder coder;
  bool has_ended;  // Only destructors and the C library still run on it.
  bool is_busy;    // It has filled a chunk of the usual size with events.
  RetiredChunks retired;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadState state{};
constinit pthread_key_t thread_end{};
constinit std::atomic<uint32_t> last_number = 0;  // of an identity or an epoch
constinit std::atomic<uint32_t> lost_epoch = 0;   // The epoch in which this process gave up recording.
constinit std::atomic<uint32_t> pid_namespace = 0;
constinit std::atomic<bool> can_map_huge_pages = true;

// The type and payload of every definition. It is null unless attach_again() was called, and is never freed.
constinit std::vector<std::pair<uint32_t, std::string>>* definitions = nullptr;
constinit std::recursive_mutex trace_mutex;
constinit std::atomic<bool> is_trace_changing = false;

// Keeps attach_again() from changing the trace. A process whose trace cannot change takes no lock.
std::unique_lock<std::recursive_mutex> hold_trace() {
  return observe(definitions) != nullptr ? std::unique_lock(trace_mutex) : std::unique_lock<std::recursive_mutex>();
}

// The same for a call of the program's allocator, which must never wait: a fork holds `trace_mutex` while the program's
// own fork handlers wait for its locks. A trace changes only after it has stopped, so giving way loses nothing.
bool unless_trace_changes(auto use_trace) {
  ++std::atomic_ref(process->allocator_calls);
  const bool succeeded = !is_trace_changing && use_trace();
  --std::atomic_ref(process->allocator_calls);
  return succeeded;
}

uint32_t next_id(uint32_t& last) { return std::atomic_ref(last).fetch_add(1) + 1; }
void count_drop() { std::atomic_ref(header().dropped).fetch_add(1, std::memory_order_relaxed); }

// Returns true if this call gave the number its value.
bool assign_once(uint32_t& number) {
  uint32_t none = 0;
  return observe(number) == none && std::atomic_ref(number).compare_exchange_strong(none, ++last_number);
}

void retire_spans() {
  state.retired.add(std::exchange(state.spans, nullptr));
  detail::cursor = {.epoch = state.epoch};
}

void retire_records() { state.retired.add(std::exchange(state.records, nullptr)); }

void retire_allocations() { state.retired.add(std::exchange(state.allocations, nullptr)); }

void end_thread(void* /*unused*/) {
  if (state.identity != observe(process->identity)) return;
  retire_spans();
  retire_records();
  retire_allocations();
  state.has_ended = true;
  state.retired.hand_over();
}

// Numbers this process if it is new or has a new trace, and brings this thread up to date with it. The thread's spans
// stay mapped until it begins another, because it may be about to change the last one.
void join_process() {
  if (observe(process->identity) == 0) RetiredChunks::forget_those_handed_over();
  assign_once(process->identity);
  if (assign_once(process->epoch)) {
    next_id(header().last_process);
    pid_namespace = tracefile::own_pid_namespace();
  }
  const uint32_t epoch = observe(process->epoch);
  if (state.epoch == epoch) return;
  // A thread that a fork has copied owns no chunks.
  if (const uint32_t identity = observe(process->identity); state.identity != identity) state = {.identity = identity};
  retire_records();
  retire_allocations();
  state.lane = 0;
  state.epoch = epoch;
}

// Reserves `size` bytes of the file, or returns nothing if there is no room. With `to_huge_page`, it takes all that is
// left of a huge page instead, if that fits. The command closes the trace by setting `full` and then moving `end`, so
// no reservation can succeed after the command has read `end`.
std::optional<tracefile::Extent> reserve_bytes(uint32_t size, bool to_huge_page) {
  const std::atomic_ref end(header().end);
  for (uint64_t offset = end.load();;) {
    const uint64_t capacity = observe(header().capacity);
    const uint64_t page_end = tracefile::round_up(offset + 1, huge_page_bytes);
    const uint64_t wanted_end = to_huge_page && page_end <= capacity ? page_end : offset + size;
    if (std::atomic_ref(header().full).load() != 0) return std::nullopt;
    if (wanted_end <= capacity) {
      if (end.compare_exchange_weak(offset, wanted_end)) return tracefile::Extent{offset, wanted_end};
    } else if (const uint64_t tried = std::exchange(offset, end.load()); tried == offset) {
      return std::nullopt;  // If `end` had moved, `capacity` might have been that of a ring's next lap.
    }
  }
}

// Whether the collector has left room. A definition may overdraw it, because later spans will refer to it.
bool has_room(bool is_definition) {
  if (observe(header().room) > (is_definition ? -tracefile::room_for_definitions : 0)) return true;
  is_definition ? tracefile::stop(header(), ticks()) : tracefile::pause(header(), ticks());
  return false;
}

// Ends the recording of this process alone, and leaves the cause in the header.
void give_up(int error) {
  if (lost_epoch.exchange(state.epoch) == state.epoch) return;
  const uint32_t place = next_id(header().losses) - 1;
  if (place >= header().lost.size()) return;
  tracefile::Loss& loss = header().lost[place];
  loss.error = error;
  loss.time = ticks();
  tracefile::publish(loss.process, static_cast<uint32_t>(getpid()));
}

uint64_t largest_chunk() { return header().largest_chunk != 0 ? header().largest_chunk : huge_page_bytes; }

// Chunks start small and double, so thousands of short-lived threads cost little. They stay resident while they are
// written, so they stop doubling earlier when many are in use.
uint32_t size_after(const ChunkHeader* previous, uint64_t needed) {
  const uint64_t in_use = mapped_bytes();
  const bool is_for_events = previous != nullptr && previous->kind != ChunkKind::records;
  uint64_t largest = is_for_events && in_use < 7 * mebibyte ? usual_chunk_bytes : 64 * kibibyte;
  if (in_use > 13 * mebibyte) largest = 16 * kibibyte;
  const uint64_t doubled = previous != nullptr ? std::min({2 * uint64_t{previous->size}, largest, largest_chunk()}) : 0;
  return static_cast<uint32_t>(
      tracefile::round_up(std::max(doubled, sizeof(ChunkHeader) + needed), tracefile::chunk_unit));
}

// A few busy threads get a huge page each. One page fault then does the work of 512, and a span costs a third less.
bool deserves_huge_page(ChunkKind kind) {
  return kind != ChunkKind::records && state.is_busy && can_map_huge_pages && mapped_bytes() < 5 * mebibyte &&
         largest_chunk() >= huge_page_bytes;
}

ChunkHeader* map_new_chunk(ChunkKind kind, uint32_t size, bool is_definition) {
  const auto extent = reserve_bytes(size, deserves_huge_page(kind));
  if (!extent) return tracefile::stop(header(), ticks()), nullptr;
  if (RetiredChunks::are_too_many()) return give_up(EOVERFLOW), nullptr;
  auto reserved = static_cast<uint32_t>(extent->end - extent->begin);
  ChunkHeader* chunk = map_chunk(header(), extent->begin, reserved);
  // A program at its limit of locked memory or of addresses may still have room for less. The rest stays unwritten.
  if (chunk == nullptr && reserved > size) {
    can_map_huge_pages = false;
    chunk = map_chunk(header(), extent->begin, reserved = size);
  }
  if (chunk == nullptr) return give_up(errno), nullptr;
  if (allocate_chunk(chunk, reserved)) {
    chunk->size = reserved;
    return chunk;
  }
  unmap_chunk(chunk, reserved);
  // The disk is full, which a flight recorder must outlast. It cannot do without a definition, though.
  if (header().is_ring != 0 && !is_definition) return tracefile::pause(header(), ticks()), nullptr;
  tracefile::stop(header(), ticks());
  // Lower the capacity so that readers stop before the hole. On a full tmpfs, even reading it would raise SIGBUS.
  if (extent->begin < observe(header().capacity)) tracefile::publish(header().capacity, extent->begin);
  return nullptr;
}

// Replaces one of this thread's chunks with a new one. If there is none to be had, it counts a drop.
bool claim(ChunkKind kind, ChunkHeader*& current, uint64_t needed, bool is_definition) {
  const bool is_refused =
      observe(header().full) != 0 || (!is_definition && observe(header().stopped) != 0) || lost_epoch == state.epoch;
  if (is_refused || !has_room(is_definition)) return count_drop(), false;

  const uint32_t size = size_after(current, needed);
  state.is_busy |= kind != ChunkKind::records && current != nullptr && current->size >= usual_chunk_bytes;
  const int host_errno = errno;
  // This may allocate, and so enter the recorder again, which is safe only while the thread's chunks are in order.
  if (!state.has_ended || kind != ChunkKind::allocations) pthread_setspecific(thread_end, &state);
  // The old chunk goes first, so that a program which is at its limit of memory has room for the new one.
  if (kind == ChunkKind::spans) state.retired.close_some();
  state.retired.add(std::exchange(current, nullptr));
  current = map_new_chunk(kind, size, is_definition);
  errno = host_errno;
  if (current == nullptr) return count_drop(), false;

  if (state.lane == 0) state.lane = next_id(header().last_lane);
  current->lane = state.lane;
  current->process = static_cast<uint32_t>(getpid());
  current->thread = static_cast<uint32_t>(gettid());
  current->pid_namespace = pid_namespace;
  current->calibration = tracefile::calibrate(detail::clock);
  tracefile::publish(current->kind, kind);
  // This comes last, because the collector gives back only the room of chunks that it finds.
  std::atomic_ref(header().room) -= current->size;
  return true;
}

void store_record(uint32_t type, std::string_view payload) {
  join_process();
  const uint64_t size = tracefile::round_up(sizeof(tracefile::RecordHeader) + payload.size(), 8);
  if (state.records == nullptr || state.records_used + size > state.records->size) {
    if (!claim(ChunkKind::records, state.records, size, tracefile::is_definition(type))) return;
    state.records_used = sizeof(ChunkHeader);
  }
  auto* record =
      reinterpret_cast<tracefile::RecordHeader*>(reinterpret_cast<char*>(state.records) + state.records_used);
  state.records_used += static_cast<uint32_t>(size);
  record->size = static_cast<uint32_t>(payload.size());
  std::memcpy(record + 1, payload.data(), payload.size());
  tracefile::publish(record->type, type);
  // A large record, such as a model's graph, is not left in the program's memory.
  if (state.records->size > 64 * kibibyte) retire_records();
}

[[gnu::noinline]] bool claim_allocations() {
  join_process();
  state.allocations_used = sizeof(ChunkHeader);
  state.coder = {};
  if (claim(ChunkKind::allocations, state.allocations, tracefile::HeapEventCoder::largest_bytes, false)) return true;
  retire_allocations();
  return false;
}

Result<> prepare_process() {
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return fail_errno(ErrorId::system, "cannot map a page");
  if (errno = pthread_key_create(&thread_end, end_thread); errno != 0)
    return fail_errno(ErrorId::system, "cannot watch for the end of threads");
  process = static_cast<detail::ProcessState*>(page);
  // MADV_WIPEONFORK covers forks that bypass libc. The atfork handler covers emulators, which ignore that advice.
  madvise(page, 1, MADV_WIPEONFORK);
  pthread_atfork(nullptr, nullptr, [] { *process = {}; });
  return {};
}

// The header is never unmapped, because probes read it until the process ends.
Result<> open_trace(const Path& trace) {
  if (process == nullptr) TRY(prepare_process());
  const uint32_t last_site = attached() ? header().last_site : 0;
  const uint32_t last_shapes = attached() ? header().last_shapes : 0;
  tracefile::Header* mapped = TRY(map_header(trace, detail::header));
  if (attached()) std::tie(mapped->last_site, mapped->last_shapes) = std::pair(last_site, last_shapes);
  detail::clock = mapped->clock;
  tracefile::publish(detail::header, mapped);
  tracefile::publish(process->epoch, 0U);
  join_process();
  return {};
}

}  // namespace

Result<> attach(const Path& trace) { return attached() ? Result<>() : open_trace(trace); }

bool can_attach_again() { return !attached() || (definitions != nullptr && !is_open()); }

Result<> attach_again(const Path& trace) {
  const std::lock_guard lock(trace_mutex);
  if (!can_attach_again()) return fail(ErrorId::unsupported, "the process has a trace already");
  if (definitions == nullptr) {
    tracefile::publish(definitions, new std::vector<std::pair<uint32_t, std::string>>);
    // A forked child has a different thread id and cannot unlock a recursive mutex, so it constructs a new one.
    pthread_atfork([] { trace_mutex.lock(); }, [] { trace_mutex.unlock(); }, [] { std::construct_at(&trace_mutex); });
  }
  is_trace_changing = true;
  while (process != nullptr && std::atomic_ref(process->allocator_calls).load() != 0) sched_yield();
  const Result<> opened = open_trace(trace);
  is_trace_changing = false;
  TRY(opened);
  for (const auto& [type, payload] : *definitions) store_record(type, payload);
  return {};
}

double ticks_per_nanosecond() {
  const tracefile::Calibration origin = header().calibration[0];
  tracefile::Calibration now{ticks(), now_ns()};
  // A delay between those two readings skews the rate. calibrate() is slower, and this may run for every span, so it is
  // used only if the error could exceed one part in 10,000.
  if ((ticks() - now.ticks) * 10'000 > now.ticks - origin.ticks) now = tracefile::calibrate(header().clock);
  return static_cast<double>(now.ticks - origin.ticks) / static_cast<double>(now.ns - origin.ns);
}

tracefile::Span* detail::claim_spans() {
  const auto lock = hold_trace();
  join_process();
  if (cursor.epoch != state.epoch) retire_spans();
  if (!claim(ChunkKind::spans, state.spans, sizeof(tracefile::Span), false)) return nullptr;
  cursor.next = reinterpret_cast<tracefile::Span*>(state.spans + 1);
  cursor.end = cursor.next + (state.spans->size - sizeof(ChunkHeader)) / sizeof(tracefile::Span);
  return cursor.next++;
}

void detail::write_record(uint32_t type, std::string_view payload) {
  const auto lock = hold_trace();
  if (lock && tracefile::is_definition(type)) definitions->emplace_back(type, payload);
  store_record(type, payload);
}

uint32_t define(Site site) {
  const auto lock = hold_trace();
  site.id = next_id(header().last_site);
  write(site);
  return site.id;
}

uint32_t define_model(Site site) {
  const auto lock = hold_trace();
  site.model = site.id = next_id(header().last_site);
  write(site);
  return site.id;
}

uint32_t define(AllocationOrigin origin) {
  origin.id = next_id(header().last_origin);
  const std::string payload = wire::encode(origin);
  unless_trace_changes([&] { return store_record(AllocationOrigin::record_type, payload), true; });
  if (state.has_ended) retire_records();
  return origin.id;
}

void add_heap_event(const tracefile::HeapEvent& event) {
  const bool fits = state.allocations != nullptr && state.epoch == observe(process->epoch) &&
                    state.allocations_used + tracefile::HeapEventCoder::largest_bytes <= state.allocations->size;
  if (!fits && !unless_trace_changes(claim_allocations)) return;
  state.allocations_used +=
      state.coder.write(event, reinterpret_cast<char*>(state.allocations) + state.allocations_used);
  // Blocks are freed even after the last destructor, when nothing else would unmap the chunk.
  if (state.has_ended) retire_allocations();
}

uint32_t define(Shapes shapes) {
  const auto lock = hold_trace();
  shapes.id = next_id(header().last_shapes);
  write(shapes);
  return shapes.id;
}

}  // namespace opscope::recorder
