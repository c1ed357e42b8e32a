// Keeps the definitions of a long recording, and picks out those that a part of it needs.
#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/tracefile/reader.h"
#include "common/tracefile/records.h"

namespace opscope::tracefile {

// Encoded Site, Shapes and ModelFile records, by their key.
using Definitions = std::unordered_map<uint64_t, std::string>;

// A ModelFile has the id of its model's site.
constexpr uint64_t definition_key(uint32_t record_type, uint32_t id) { return uint64_t{record_type} << 32 | id; }

// Returns 0 for a record that is none of the three, or that is damaged.
uint64_t definition_key(const Record& record);

// Some definitions and those that they refer to, with new ids that count from 1 in the order of the old ones. A reader
// keeps sites and shapes in tables, so their ids must be dense.
class Renumbered {
 public:
  Renumbered(const Definitions& definitions, std::set<uint32_t> site_ids, const std::set<uint32_t>& shapes_ids);

  // Each gives 0 for an id that is not defined.
  uint32_t site(uint32_t old_id) const { return new_id(Site::record_type, old_id); }
  uint32_t shapes(uint32_t old_id) const { return new_id(Shapes::record_type, old_id); }

  // Gives the spans the new ids, and removes those whose site is not defined.
  void apply_to(std::vector<Span>& spans) const;

  const std::vector<Site>& sites() const { return sites_; }  // indexed by their new id

  // Calls `take` with each Site, Shapes and ModelFile.
  void for_each_record(auto take) const {
    for (const Site& site : std::span(sites_).subspan(1)) take(site);
    for (const Shapes& shapes : shapes_) take(shapes);
    for (const ModelFile& file : model_files_) take(file);
  }

 private:
  uint32_t new_id(uint32_t record_type, uint32_t old_id) const {
    const auto found = new_ids_.find(definition_key(record_type, old_id));
    return found == new_ids_.end() ? 0 : found->second;
  }

  std::unordered_map<uint64_t, uint32_t> new_ids_;
  std::vector<Site> sites_{1};
  std::vector<Shapes> shapes_;
  std::vector<ModelFile> model_files_;
};

}  // namespace opscope::tracefile
