#include "outside/machine/peak_cache.h"

#include <unistd.h>

#include <fstream>

#include "common/base/wire.h"
#include "outside/machine/cache_folder.h"
#include "outside/machine/kernels.h"
#include "outside/machine/machine.h"

namespace opscope {
namespace {

// Raise this when the way of measuring changes, so that older cache files are not used.
constexpr int method_version = 1;

constexpr size_t most_exceeding_models = 256;

// The file is an encoded Peaks with one more field.
struct CacheContents {
  Peaks peaks;
  std::vector<uint64_t> exceeding_models;  // hashes, the oldest first

  void fields(auto& field) { peaks.fields(field), field(100, exceeding_models); }
};

uint64_t hash_of(std::string_view text) { return std::hash<std::string_view>()(text); }

CacheContents read_contents(const Path& file) {
  return wire::decode<CacheContents>(read_text(file)).value_or(CacheContents());
}

void write_contents(const Path& file, const CacheContents& contents) {
  if (file.empty()) return;
  const Path partial = fmt::format("{}.{}", file.native(), getpid());
  std::error_code ignored;
  std::filesystem::create_directories(file.parent_path(), ignored);
  if (std::ofstream(partial) << wire::encode(contents) << std::flush) std::filesystem::rename(partial, file, ignored);
}

}  // namespace

PeakCache PeakCache::of(const Machine& machine) {
  std::string identity = fmt::format("{} {} {} {} {}", method_version, machine.processor, fp32_kernel().instructions,
                                     machine.memory_bytes >> 30, fmt::join(machine.used_cores, ","));
  if (usable_core_count(machine) < used_core_count(machine))
    identity += fmt::format(" quota {}", usable_core_count(machine));
  const std::string name = fmt::format("peaks-{:016x}", hash_of(identity));
  const Path folder = cache_folder();
  return PeakCache(folder.empty() ? Path() : folder / name);
}

std::optional<Peaks> PeakCache::read() const {
  Peaks peaks = read_contents(file_).peaks;
  // The entry for main memory has no size and is the last of the peaks, so a file without it was cut short.
  if (peaks.compute.empty() || peaks.memory.empty() || peaks.memory.back().size_bytes != 0) return std::nullopt;
  return peaks;
}

void PeakCache::write(const Peaks& peaks) const {
  write_contents(file_, {peaks, read_contents(file_).exceeding_models});
}

bool PeakCache::is_known_to_exceed(std::string_view model) const {
  return std::ranges::count(read_contents(file_).exceeding_models, hash_of(model)) != 0;
}

void PeakCache::note_exceeding(std::string_view model) const {
  CacheContents contents = read_contents(file_);
  std::vector<uint64_t>& models = contents.exceeding_models;
  if (models.size() >= most_exceeding_models) models.erase(models.begin());
  models.push_back(hash_of(model));
  write_contents(file_, contents);
}

}  // namespace opscope
