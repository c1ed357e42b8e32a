#include "outside/analysis/memory/heap_use.h"

#include <fmt/format.h>

#include "outside/analysis/counted_time.h"
#include "outside/analysis/memory/growth.h"
#include "outside/trace/heap_replay.h"
#include "outside/trace/open_spans.h"

namespace opscope {
namespace {

constexpr int64_t least_large_bytes = 128 << 10;  // glibc never maps a smaller block by itself
constexpr size_t most_listed_holders = 100;

void add_to(int64_t& sum, int64_t more) { sum = add(sum, more); }

void add_to(std::vector<int64_t>& sums, size_t index, int64_t more) {
  if (index >= sums.size()) sums.resize(index + 1);
  add_to(sums[index], more);
}

std::vector<Holder> largest(std::vector<Holder> holders) {
  holders.resize(std::min(holders.size(), most_listed_holders));
  return holders;
}

// What the processes of a trace add to.
struct TraceSums {
  const Trace& trace;
  CountedTime counted;
  CountedTime all_runs;
  Accounts accounts;
  std::vector<AllocationSums*> of_site;
  std::vector<int64_t> retained;      // by account
  std::vector<int64_t> large_blocks;  // by account
  std::vector<int64_t> gained;        // by account
  HeapUse use;
};

class ProcessSummer {
 public:
  ProcessSummer(TraceSums& sums, uint32_t process, ProcessSpans spans, std::vector<const Run*> runs)
      : sums_(sums),
        trace_(sums.trace),
        process_(process),
        spans_(std::move(spans)),
        runs_(std::move(runs)),
        growth_(trace_, runs_) {}

  void sum(const std::vector<const AllocationLog*>& logs) && {
    std::vector<MemoryLevel> levels = replay_heap(
        trace_, logs,
        {[this](int64_t time_ns) { advance(time_ns); }, [this](const Allocation& one) { return allocate(one); },
         [this](const Release& one) { release(one); }});
    advance(INT64_MAX);  // The last runs may have had no events.
    HeapUse& use = sums_.use;
    if (use.levels.empty() || peak_bytes_ > use.peak_bytes) {
      const auto highest = std::ranges::max_element(levels, {}, &MemoryLevel::bytes);
      use.peaks_before_runs = !runs_.empty() && highest != levels.end() && highest->time_ns < runs_[0]->start_ns;
      use.peak_bytes = peak_bytes_;
      use.held_at_peak = largest(sums_.accounts.holders(ledger_.at_peak()));
      use.levels = std::move(levels);
    }
    for (size_t account = 0; account < ledger_.now().size(); ++account)
      add_to(sums_.retained, account, std::max<int64_t>(ledger_.now()[account], 0));
    const std::vector<int64_t> gains = growth_.gains(sums_.accounts);
    if (gains.empty()) return;
    for (size_t account = 0; account < gains.size(); ++account) add_to(sums_.gained, account, gains[account]);
    ++use.growth.processes;
    use.growth.runs += growth_.runs();
  }

 private:
  RunMemory& current_run() { return sums_.use.runs[trace_.index_of(*runs_[next_run_ - 1])]; }

  void advance(int64_t time_ns) {
    growth_.advance(time_ns, ledger_);
    while (next_run_ < runs_.size() && runs_[next_run_]->start_ns <= time_ns) {
      ++next_run_;
      current_run() = {.arena_peak_bytes = arenas_.taken_bytes, .arena_bytes = arenas_.touched_bytes};
    }
    is_in_current_run_ = next_run_ > 0 && time_ns <= runs_[next_run_ - 1]->end_ns;
  }

  // The holders of an arena change while the heap stands still. So near the heap's peak, the moment that counts is the
  // one at which the arenas were fullest.
  void mark_if_peak() {
    constexpr int64_t nearness = 1000;
    const int64_t taken_bytes = arenas_.taken_bytes;
    const bool is_higher = heap_bytes_ > peak_bytes_;
    peak_bytes_ = std::max(peak_bytes_, heap_bytes_);
    const int64_t near_bytes = peak_bytes_ - peak_bytes_ / nearness;
    const bool is_fuller = is_higher ? taken_bytes >= marked_.taken_bytes : taken_bytes > marked_.taken_bytes;
    if (heap_bytes_ < near_bytes || (!is_fuller && marked_.heap_bytes >= near_bytes)) return;
    ledger_.mark_peak();
    marked_ = {heap_bytes_, taken_bytes};
  }

  // What is taken from an arena moves from the arena's account to the taker's, so the accounts add up to the heap.
  void change(HeapAction action, uint32_t account, int64_t bytes) {
    ledger_.change(account, bytes);
    if (action == HeapAction::take_from_arena) {
      ledger_.change(Accounts::unused_arena, -bytes);
    } else {
      add_to(heap_bytes_, bytes);
    }
    mark_if_peak();
    if (!is_in_current_run_) return;
    RunMemory& run = current_run();
    run.arena_peak_bytes = std::max(run.arena_peak_bytes, arenas_.taken_bytes);
    run.arena_bytes = arenas_.touched_bytes;
  }

  void release(const Release& block) {
    arenas_ = block.arenas;
    change(block.allocated_by, block.tag, -block.bytes);
  }

  // A pool that has no spans is known by its code, which is in a library that allocates inside operators too.
  OpenSpans spans_for(const Allocation& allocation) {
    const OpenSpans own = spans_.own(allocation.thread, allocation.time_ns);
    const AllocationOrigin& origin = trace_.origins[allocation.origin];
    const bool is_telling = !origin.is_python && origin.inode != 0 &&
                            !origin.location.file_name().starts_with("libc.so") &&
                            !origin.location.file_name().starts_with("libstdc++");
    if (own.operator_site != 0 && is_telling) libraries_of_operators_.insert(origin.inode);
    const std::optional<ThreadRole> role = spans_.role_of(allocation.thread);
    const bool is_helping = role ? role == ThreadRole::pool && !own.all.empty()
                                 : is_telling && libraries_of_operators_.contains(origin.inode);
    const OpenSpans served = is_helping ? spans_.served(own, allocation.time_ns).value_or(own) : own;
    return served.has_work() ? served : own;
  }

  CountedTime::Owner owner_of(uint32_t thread) {
    const auto [known, is_new] = owners_.try_emplace(thread);
    if (is_new) known->second = sums_.counted.owner_of({.process = process_, .thread = thread});
    return known->second;
  }

  // An eager framework's innermost operator is nearly always one that only allocates, so the outermost holds the
  // memory. Outside runs, the line of Python that called it says more.
  uint32_t holding_site(const OpenSpans& spans, const Allocation& allocation, CountedTime::Owner owner) const {
    uint32_t operator_site = 0;
    uint32_t range = 0;
    for (const size_t span : spans.all) {
      const Site& site = trace_.sites[spans.lane->site[span]];
      if (site.level == Level::op && (operator_site == 0 || site.parent == operator_site)) operator_site = site.id;
      if (site.level == Level::scope) range = site.id;
    }
    if (operator_site == 0 && spans.kernel_site == 0) return range;
    const bool is_in_run = !trace_.runs.empty() && sums_.all_runs.holds(owner, allocation.time_ns);
    if (!is_in_run && trace_.origins[allocation.origin].is_python) return range;
    return operator_site != 0 ? operator_site : spans.kernel_site;
  }

  void add_to_rows(const OpenSpans& spans, const Allocation& allocation) {
    const bool is_runtimes =
        allocation.action == HeapAction::allocate_tensor || allocation.action == HeapAction::take_from_arena;
    std::array<AllocationSums*, level_names.size()> innermost{};
    ++number_;
    for (const size_t span : spans.all) {
      const uint32_t site = spans.lane->site[span];
      AllocationSums* row = sums_.of_site[site];
      if (row == nullptr) continue;
      if (std::exchange(innermost[static_cast<size_t>(trace_.sites[site].level)], row) == nullptr) {
        ++row->outer_allocations;
        add_to(row->outer_bytes, allocation.bytes);
      }
      const bool has_called_itself = std::exchange(last_added_[site], number_) == number_;
      if (!has_called_itself) add_to(row->total_bytes, allocation.bytes);
    }
    for (AllocationSums* row : innermost) {
      if (row == nullptr) continue;
      ++row->allocations;
      add_to(row->bytes, allocation.bytes);
      if (is_runtimes) add_to(row->runtime_bytes, allocation.bytes);
    }
  }

  uint32_t allocate(const Allocation& allocation) {
    arenas_ = allocation.arenas;
    if (allocation.action == HeapAction::grow_arena) {
      change(allocation.action, Accounts::unused_arena, allocation.bytes);
      return Accounts::unused_arena;
    }
    const OpenSpans spans = spans_for(allocation);
    const CountedTime::Owner owner = owner_of(spans.lane != nullptr ? spans.lane->thread : allocation.thread);
    const bool is_mapped = allocation.action == HeapAction::map || allocation.action == HeapAction::remap;
    const uint32_t account = sums_.accounts.find(holding_site(spans, allocation, owner), allocation.origin, is_mapped);
    change(allocation.action, account, allocation.bytes);
    const bool is_large = allocation.bytes >= least_large_bytes && allocation.action != HeapAction::take_from_arena;
    if (is_large && is_in_current_run_) add_to(current_run().large_bytes, allocation.bytes);
    if (!sums_.counted.holds(owner, allocation.time_ns)) return account;
    ++sums_.use.allocations;
    add_to(sums_.use.allocated_bytes, allocation.bytes);
    if (is_large) add_to(sums_.large_blocks, account, allocation.bytes);
    add_to_rows(spans, allocation);
    return account;
  }

  TraceSums& sums_;
  const Trace& trace_;
  uint32_t process_;
  ProcessSpans spans_;
  std::vector<const Run*> runs_;
  size_t next_run_ = 0;
  bool is_in_current_run_ = false;
  GrowthWatch growth_;
  Ledger ledger_;
  ArenaUse arenas_;
  std::map<uint32_t, CountedTime::Owner> owners_;      // by thread
  std::set<uint64_t> libraries_of_operators_;          // their inodes
  uint64_t number_ = 0;                                // of the latest counted allocation
  std::unordered_map<uint32_t, uint64_t> last_added_;  // by site, the number of its latest
  int64_t heap_bytes_ = 0;
  int64_t peak_bytes_ = 0;
  struct {
    int64_t heap_bytes = 0;
    int64_t taken_bytes = 0;
  } marked_;  // the moment of the ledger's peak
};

}  // namespace

void add_heap_use(Breakdown& breakdown, const Trace& trace, Counting counting) {
  if (trace.allocations.threads.empty()) return;
  TraceSums sums{trace, {trace, counting}, {trace, Counting::all_runs}, {trace, breakdown}};
  sums.use = {.device = trace.allocations.device, .has_only_tensors = trace.allocations.has_only_tensors};
  sums.use.runs.resize(trace.runs.size());
  sums.of_site.resize(trace.sites.size());
  for (Row& row : breakdown.rows) {
    if (row.level == Level::op || !row.device_ns) sums.of_site[row.site] = &row.allocated.emplace();
  }
  std::map<uint32_t, ProcessSpans> spans = ProcessSpans::of_all(trace);
  std::map<uint32_t, std::vector<const Run*>> runs;
  for (const Run& run : trace.runs) runs[run.process].push_back(&run);
  auto logs = logs_by_process(trace);
  // A shell or a launcher that ran no model says nothing about it.
  const auto ran_nothing = [&](const auto& one) { return !spans.contains(one.first); };
  if (!std::ranges::all_of(logs, ran_nothing)) std::erase_if(logs, ran_nothing);
  for (const auto& [process, own] : logs)
    ProcessSummer(sums, process, std::move(spans[process]), std::move(runs[process])).sum(own);

  sums.use.processes = std::ssize(logs);
  sums.use.growth.holders = sums.accounts.holders(sums.gained);
  std::vector<Holder> retained = sums.accounts.holders(sums.retained);
  sums.use.retained_bytes = total_bytes(retained);
  sums.use.retained = largest(std::move(retained));
  sums.use.large_blocks = largest(sums.accounts.holders(sums.large_blocks));
  breakdown.heap = std::make_shared<const HeapUse>(std::move(sums.use));
}

std::string describe(const Holder& holder) {
  if (!holder.origin || (holder.kind != HolderKind::function && !holder.origin->is_python)) return holder.name;
  std::string place = holder.origin->location.description();
  if (holder.kind != HolderKind::function) return fmt::format("{}, for {}", holder.name, place);
  const std::string& called = holder.origin->library_function;
  if (called.empty()) return place;
  return called == "import" ? place + ", importing" : fmt::format("{}, calling {}", place, called);
}

}  // namespace opscope
