#include "common/tracefile/retired_chunks.h"

#include <algorithm>
#include <utility>

#include "common/tracefile/window.h"

namespace opscope::recorder {

struct RetiredChunks::Waiting {
  tracefile::ChunkHeader* chunk;
  const tracefile::Span* open;
  Waiting* next;
};

constinit std::atomic<RetiredChunks::Waiting*> RetiredChunks::orphans = nullptr;

namespace {

constexpr int most_waiting = 8192;  // Linux gives a process 65,530 mappings.
constinit std::atomic<int> waiting_count = 0;

// Closes the chunk and returns null, unless a span at `from` or later is open. It then returns that span.
const tracefile::Span* close_unless_open(tracefile::ChunkHeader* chunk, const tracefile::Span* from) {
  const uint32_t size = chunk->size;
  if (chunk->kind == tracefile::ChunkKind::spans) {
    const auto* end = reinterpret_cast<const tracefile::Span*>(reinterpret_cast<char*>(chunk) + size);
    const auto* open = std::find_if(from, end, [](const tracefile::Span& span) {
      return tracefile::observe(span.duration) == tracefile::still_open;
    });
    if (open != end) return open;
  }
  tracefile::publish(chunk->closed, 1U);
  unmap_chunk(chunk, size);
  return nullptr;
}

}  // namespace

void RetiredChunks::push(Waiting* waiting) {
  waiting->next = nullptr;
  (first_ == nullptr ? first_ : last_->next) = waiting;
  last_ = waiting;
}

void RetiredChunks::add(tracefile::ChunkHeader* chunk) {
  if (chunk == nullptr) return;
  const tracefile::Span* open = close_unless_open(chunk, reinterpret_cast<tracefile::Span*>(chunk + 1));
  if (open == nullptr) return;
  // Without memory, the chunk merely stays mapped.
  if (auto* waiting = new (std::nothrow) Waiting{chunk, open}) push(waiting);
  ++waiting_count;
}

void RetiredChunks::close_some() {
  for (Waiting* adopted = orphans.exchange(nullptr); adopted != nullptr;) push(std::exchange(adopted, adopted->next));
  const Waiting* newest = last_;
  for (int looked = 0; looked < 16 && first_ != nullptr; ++looked) {
    Waiting* waiting = std::exchange(first_, first_->next);
    const bool is_last = waiting == newest;
    waiting->open = close_unless_open(waiting->chunk, waiting->open);
    if (waiting->open != nullptr) {
      push(waiting);
    } else {
      delete waiting;
      --waiting_count;
    }
    if (is_last) break;
  }
}

void RetiredChunks::hand_over() {
  close_some();
  if (first_ == nullptr) return;
  last_->next = orphans;
  while (!orphans.compare_exchange_weak(last_->next, first_)) continue;
  first_ = nullptr;
}

void RetiredChunks::forget_those_handed_over() { orphans = nullptr; }

bool RetiredChunks::are_too_many() { return waiting_count > most_waiting; }

}  // namespace opscope::recorder
