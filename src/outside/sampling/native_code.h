// Follows what sampled processes map, and gives each sampled address a number. It describes them afterwards.
#pragma once

#include <map>
#include <memory>
#include <tuple>

#include "outside/sampling/instructions.h"
#include "outside/sampling/perf_events.h"

namespace opscope::sampling {

class NativeCode {
 public:
  // Takes any event but a sample.
  void follow(const PerfEvent& event);

  // Call it soon after the sample was taken, because generated code can be read only while its process lives.
  uint32_t number_of(const PerfEvent& sample);

  std::vector<CodeLocation> describe_all() const;  // by number

 private:
  // A file, or one mapping of code that has no file.
  struct Source {
    std::string path = "[unknown]";
    uint64_t inode = 0;
    std::optional<Descriptor> file;  // It is opened at the first sample.
  };
  struct Region {
    uint64_t end;
    uint64_t to_offset;  // Added to an address, it gives the offset in the source.
    size_t source;
  };
  struct Place {
    size_t source;
    uint64_t offset;
    bool is_in_kernel;

    auto operator<=>(const Place&) const = default;
  };
  using Regions = std::map<uint64_t, Region>;  // by their start

  static Regions::const_iterator region_at(const Regions& regions, uint64_t address);
  void add_region(pid_t process, const MappedRegion& mapped);

  std::map<pid_t, Regions> processes_;
  std::vector<Source> sources_ = std::vector<Source>(1);  // The first is for addresses in no known mapping.
  std::map<std::pair<std::string, uint64_t>, size_t> sources_of_files_;  // by path and inode
  std::map<Place, uint32_t> numbers_;
  std::map<uint32_t, CodeLocation> described_at_once_;  // by number; those whose source has no file
};

}  // namespace opscope::sampling
