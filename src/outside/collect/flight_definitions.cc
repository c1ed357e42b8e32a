#include "outside/collect/flight_definitions.h"

#include "common/base/wire.h"
#include "common/tracefile/spool_reader.h"

namespace opscope {
namespace {

// A program whose shapes or names never repeat makes definitions without end.
constexpr size_t most_definition_bytes = 64 << 20;
constexpr size_t bytes_beside_payload = 128;

uint32_t type_of(uint64_t key) { return static_cast<uint32_t>(key >> 32); }

}  // namespace

bool FlightDefinitions::add(const tracefile::Record& record) {
  const uint64_t key = tracefile::definition_key(record);
  if (key == 0) return false;
  if (bytes_ > most_definition_bytes) forget_the_oldest();
  Entry& entry = entries_[key] = {std::string(record.payload), {}, slot_};
  bytes_ += record.payload.size() + bytes_beside_payload;
  if (in_slot_.contains(key)) needed_.push_back(key);
  if (record.type != Site::record_type) return true;

  const Site site = wire::decode<Site>(record.payload).value_or(Site());
  if (site.role != Role::work) {
    run_sites_.insert(site.id);
    may_mark_runs_[site.id % may_mark_runs_.size()] = true;
  }
  if (site.parent != 0) entry.refers_to.push_back(tracefile::definition_key(Site::record_type, site.parent));
  if (site.model != 0 && site.model != site.id) {
    entry.refers_to.push_back(tracefile::definition_key(Site::record_type, site.model));
    entry.refers_to.push_back(tracefile::definition_key(ModelFile::record_type, site.model));
  }
  return true;
}

std::vector<tracefile::Record> FlightDefinitions::take_needed() {
  std::vector<tracefile::Record> records;
  while (!needed_.empty()) {
    const auto found = entries_.find(needed_.back());
    needed_.pop_back();
    if (found == entries_.end()) continue;
    found->second.last_slot = slot_;
    records.push_back({type_of(found->first), found->second.payload});
    for (const uint64_t key : found->second.refers_to) need(key);
  }
  return records;
}

void FlightDefinitions::begin_slot() {
  ++slot_;
  in_slot_.clear();
  recent_ = {};
}

void FlightDefinitions::append_to(std::string& body, std::vector<uint64_t> keys) const {
  std::unordered_set<uint64_t> appended;
  while (!keys.empty()) {
    const auto found = entries_.find(keys.back());
    keys.pop_back();
    if (found == entries_.end() || !appended.insert(found->first).second) continue;
    tracefile::append_record(body, type_of(found->first), found->second.payload);
    keys.insert(keys.end(), found->second.refers_to.begin(), found->second.refers_to.end());
  }
}

// Forgets the half that has gone unused for longest. Shapes go before sites, which are fewer and which a span cannot do
// without. The sites that mark runs stay.
void FlightDefinitions::forget_the_oldest() {
  std::vector<std::tuple<bool, uint64_t, uint64_t>> order;
  for (const auto& [key, entry] : entries_) {
    if (type_of(key) != Site::record_type || !marks_runs(static_cast<uint32_t>(key)))
      order.emplace_back(type_of(key) != Shapes::record_type || entry.last_slot + 1 >= slot_, entry.last_slot, key);
  }
  std::ranges::sort(order);
  for (const auto& [is_precious, slot, key] : order) {
    if (bytes_ <= most_definition_bytes / 2) return;
    bytes_ -= entries_.extract(key).mapped().payload.size() + bytes_beside_payload;
  }
  bytes_ = std::min(bytes_, most_definition_bytes / 2);
}

}  // namespace opscope
