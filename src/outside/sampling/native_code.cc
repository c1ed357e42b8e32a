#include "outside/sampling/native_code.h"

#include <fcntl.h>

#include "outside/sampling/describe_code.h"

namespace opscope::sampling {
namespace {

// The process may have another root, or may have ended. A file that was deleted has " (deleted)" after its path.
Descriptor open_as_seen_by(pid_t process, const std::string& path) {
  std::error_code ignored;
  const Path root = fmt::format("/proc/{}/root", process);
  const Path seen = std::filesystem::exists(root, ignored) ? root.native() + path : path;
  const bool is_file = path.starts_with('/') && std::filesystem::is_regular_file(seen, ignored);
  return Descriptor(is_file ? open(seen.c_str(), O_RDONLY | O_CLOEXEC) : -1);
}

MachineCode code_in_memory(pid_t process, uint64_t start, uint64_t end) {
  MachineCode code{std::string(end - start, '\0'), start};
  const auto memory = ProcessMemory::open(process);
  return memory && memory->read_into(start, code.bytes) ? code : MachineCode();
}

}  // namespace

void NativeCode::add_region(pid_t process, const MappedRegion& mapped) {
  const bool is_generated = mapped.path.empty() || mapped.path == "//anon" || mapped.path == "[heap]";
  size_t source = sources_.size();
  if (!is_generated) source = sources_by_path_.try_emplace(mapped.path, source).first->second;
  if (source == sources_.size()) sources_.push_back({is_generated ? "[jit]" : mapped.path});

  // The new region replaces those parts of others that it covers.
  Regions& regions = processes_[process];
  if (auto last = regions.lower_bound(mapped.end); last != regions.begin() && (--last)->second.end > mapped.end)
    regions.emplace(mapped.end, last->second);
  regions.erase(regions.lower_bound(mapped.start), regions.lower_bound(mapped.end));
  regions[mapped.start] = {mapped.end, mapped.offset - mapped.start, source};
}

void NativeCode::follow(const PerfEvent& event) {
  if (event.kind == PerfEvent::Kind::mapping) {
    add_region(event.process, event.region);
  } else if (event.kind == PerfEvent::Kind::fork) {
    processes_[event.process] = processes_[event.thread];
  } else if (event.kind == PerfEvent::Kind::exec) {
    processes_.erase(event.process);
  }
}

uint32_t NativeCode::number_of(const PerfEvent& sample) {
  const Regions& regions = processes_[sample.process];
  auto region = regions.upper_bound(sample.address);
  const bool is_mapped = region != regions.begin() && sample.address < (--region)->second.end;
  const Place place{is_mapped ? region->second.source : 0, is_mapped ? sample.address + region->second.to_offset : 0,
                    sample.is_in_kernel};
  const auto [number, is_new] = numbers_.try_emplace(place, numbers_.size());
  if (!is_new) return number->second;

  Source& source = sources_[place.source];
  if (!source.file) source.file = open_as_seen_by(sample.process, source.path);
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
