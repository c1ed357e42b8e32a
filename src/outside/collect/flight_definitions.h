// The definitions that a flight recorder has seen. Each slot of its ring holds those that its spans need, so that the
// slots before it can be evicted.
#pragma once

#include <array>
#include <unordered_set>

#include "common/tracefile/definitions.h"

namespace opscope {

class FlightDefinitions {
 public:
  // Returns false if the record is no Site, Shapes or ModelFile.
  bool add(const tracefile::Record& record);

  bool marks_runs(uint32_t site) const {
    return may_mark_runs_[site % may_mark_runs_.size()] && run_sites_.contains(site);
  }

  // Notes that the current slot refers to a site and to shapes. This is called for every span.
  void need(uint32_t site, uint32_t shapes) {
    need(tracefile::definition_key(Site::record_type, site));
    if (shapes != 0) need(tracefile::definition_key(Shapes::record_type, shapes));
  }
  // Returns the definitions that are needed and that the current slot lacks. They last until the next add().
  std::vector<tracefile::Record> take_needed();
  void begin_slot();

  // Appends the definitions of these keys, and of all that they refer to, to the body of a chunk.
  void append_to(std::string& body, std::vector<uint64_t> keys) const;

 private:
  struct Entry {
    std::string payload;
    std::vector<uint64_t> refers_to;
    uint64_t last_slot = 0;  // The last slot that needed it, or the one in which it was defined.
  };

  void need(uint64_t key) {
    if (std::exchange(recent_[(key ^ key >> 20) % recent_.size()], key) != key && in_slot_.insert(key).second)
      needed_.push_back(key);
  }
  void forget_the_oldest();

  std::unordered_map<uint64_t, Entry> entries_;
  size_t bytes_ = 0;
  std::unordered_set<uint32_t> run_sites_;
  std::array<bool, 4096> may_mark_runs_{};
  uint64_t slot_ = 0;
  std::unordered_set<uint64_t> in_slot_;
  std::array<uint64_t, 8192> recent_{};  // Some of `in_slot_`, which are found faster here.
  std::vector<uint64_t> needed_;
};

}  // namespace opscope
