// How the members of TraceRecords are stored, for the reader and the writer of opscope's own traces.
#pragma once

#include <concepts>
#include <string>
#include <vector>

#include "outside/trace/trace.h"

namespace opscope {

// The record type that stores a member of TraceRecords, or one element of it. Most members are records themselves.
template <class T>
struct StoredAs {
  using Record = T;
};
template <>
struct StoredAs<CounterImage> {
  using Record = StoredImage;
};
template <>
struct StoredAs<MetricValues> {
  using Record = StoredValues;
};

// These are kept in tables that are indexed by id.
template <class T>
concept IndexedById = std::same_as<T, Site> || std::same_as<T, Shapes> || std::same_as<T, AllocationOrigin>;

// What encode_records() writes and decode_records() reads.
struct RecordList {
  struct Entry {
    uint32_t type = 0;
    std::string payload;

    void fields(auto& field) { field(1, type), field(2, payload); }
  };
  std::vector<Entry> records;

  void fields(auto& field) { field(1, records); }
};

}  // namespace opscope
