#include "outside/sampling/native_code.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "outside/sampling/describe_code.h"

namespace opscope::sampling {
namespace {

// The process may have another root, or may have ended. The path may also lead to a newer file by now.
Descriptor open_mapped_file(pid_t process, const std::string& path, uint64_t inode) {
  for (const std::string& candidate : {fmt::format("/proc/{}/root{}", process, path), path}) {
    if (struct stat status{};
        stat(candidate.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == inode)
      return Descriptor(open(candidate.c_str(), O_RDONLY | O_CLOEXEC));
  }
  return Descriptor();
}

MachineCode code_in_memory(pid_t process, uint64_t start, uint64_t end) {
  MachineCode code{std::string(end - start, '\0'), start};
  const auto memory = ProcessMemory::open(process);
  return memory && memory->read_into(start, code.bytes) ? code : MachineCode();
}

}  // namespace

NativeCode::Regions::const_iterator NativeCode::region_at(const Regions& regions, uint64_t address) {
  const auto next = regions.upper_bound(address);
  return next != regions.begin() && address < std::prev(next)->second.end ? std::prev(next) : regions.end();
}

void NativeCode::add_region(pid_t process, const MappedRegion& mapped) {
  const bool is_generated = mapped.path.empty() || mapped.path == "//anon" || mapped.path == "[heap]";
  size_t source = sources_.size();
  if (!is_generated) source = sources_of_files_.try_emplace({mapped.path, mapped.inode}, source).first->second;
  if (source == sources_.size()) sources_.push_back({is_generated ? "[jit]" : mapped.path, mapped.inode});

  // The new region replaces those parts of others that it covers.
  Regions& regions = processes_[process];
  if (const auto last = region_at(regions, mapped.end); last != regions.end())
    regions.emplace(mapped.end, last->second);
  regions.erase(regions.lower_bound(mapped.start), regions.lower_bound(mapped.end));
  regions[mapped.start] = {mapped.end, mapped.offset - mapped.start, source};
}

void NativeCode::follow(const PerfEvent& event) {
  if (event.kind == PerfEvent::Kind::mapping) {
    add_region(event.process, event.region);
  } else if (event.kind == PerfEvent::Kind::fork) {
    processes_[event.process] = processes_[event.thread];
  } else {
    processes_.erase(event.process);
  }
}

uint32_t NativeCode::number_of(const PerfEvent& sample) {
  // A process's last samples may come after its exit.
  static const Regions none;
  const auto process = processes_.find(sample.process);
  const Regions& regions = process != processes_.end() ? process->second : none;
  const auto region = region_at(regions, sample.address);
  const bool is_mapped = region != regions.end();
  const Place place{is_mapped ? region->second.source : 0, is_mapped ? sample.address + region->second.to_offset : 0,
                    sample.is_in_kernel};
  const auto [number, is_new] = numbers_.try_emplace(place, numbers_.size());
  if (!is_new) return number->second;

  Source& source = sources_[place.source];
  if (!source.file) source.file = open_mapped_file(sample.process, source.path, source.inode);
  if (!*source.file) {
    MachineCode code;
    if (is_mapped)
      code = code_in_memory(sample.process, std::max(sample.address - bytes_around_sample, region->first),
                            std::min(sample.address + bytes_around_sample, region->second.end));
    described_at_once_[number->second] = describe_code(code, sample.address, source.path, sample.is_in_kernel);
  }
  return number->second;
}

// The places are sorted by source, so only one library's symbols are in memory at a time.
std::vector<CodeLocation> NativeCode::describe_all() const {
  std::vector<CodeLocation> locations(numbers_.size());
  std::optional<LibraryDescriber> library;
  size_t open_source = 0;
  for (const auto& [place, number] : numbers_) {
    const Source& source = sources_[place.source];
    if (*source.file && std::exchange(open_source, place.source) != place.source)
      library.emplace(*source.file, source.path);
    locations[number] =
        *source.file ? library->describe(place.offset, place.is_in_kernel) : described_at_once_.at(number);
  }
  return locations;
}

}  // namespace opscope::sampling
