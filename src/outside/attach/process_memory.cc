#include "outside/attach/process_memory.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <sstream>

#include "common/base/gnu_hash.h"
#include "common/base/sysfs.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace opscope {

bool LoadedImage::holds(uint64_t address) const {
  return std::ranges::any_of(segments, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && address - (base + segment.p_vaddr) < segment.p_memsz;
  });
}

std::optional<ProcessMemory> ProcessMemory::open(pid_t process) {
  Descriptor memory(::open(fmt::format("/proc/{}/mem", process).c_str(), O_RDWR | O_CLOEXEC));
  return memory ? std::optional(ProcessMemory(process, std::move(memory))) : std::nullopt;
}

std::vector<MappedRegion> mapped_regions(pid_t process) {
  std::vector<MappedRegion> regions;
  const std::string maps = read_text(fmt::format("/proc/{}/maps", process));
  for (const std::string_view line : split(maps, '\n')) {
    std::istringstream fields{std::string(line)};
    MappedRegion region;
    char dash = 0;
    std::string skipped;
    fields >> std::hex >> region.start >> dash >> region.end >> region.access >> region.offset >> skipped >> std::dec >>
        region.inode;
    std::getline(fields >> std::ws, region.path);
    if (region.access.size() == 4) regions.push_back(std::move(region));
  }
  return regions;
}

std::vector<pid_t> threads_of(pid_t process) {
  std::vector<pid_t> threads;
  for (const Path& task : sysfs::entries(fmt::format("/proc/{}/task", process)))
    threads.push_back(parse_number<pid_t>(task.filename().native()).value_or(process));
  return threads;
}

std::vector<LoadedImage> ProcessMemory::images() const {
  std::vector<LoadedImage> images;
  std::optional<LoadedImage> last_header;
  for (const auto& [start, end, offset, access, path, inode] : mapped_regions(process_)) {
    if (access[0] != 'r' || access[3] != 'p' || path.starts_with("/dev/")) continue;
    if (!path.starts_with('/') && path != "[vdso]") continue;
    if (offset == 0) {
      const auto header = read<Elf64_Ehdr>(start);
      LoadedImage image{path, header.e_machine};
      const bool is_elf = std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == ELFCLASS64;
      for (size_t i = 0; is_elf && i < std::min<size_t>(header.e_phnum, 64); ++i)
        image.segments.push_back(read<Elf64_Phdr>(start + header.e_phoff + i * sizeof(Elf64_Phdr)));
      if (const auto first = std::ranges::find(image.segments, PT_LOAD, &Elf64_Phdr::p_type);
          first != image.segments.end()) {
        image.base = start - (first->p_vaddr - first->p_offset);
        last_header = std::move(image);
      }
    }
    // A file that is merely mapped for reading has no code that runs.
    if (last_header && access[2] == 'x' && last_header->path == path) images.push_back(*std::exchange(last_header, {}));
  }
  return images;
}

// The entry may hold an address or an offset: glibc turns the offsets into addresses, unless the section is read-only.
uint64_t ProcessMemory::dynamic_table(const LoadedImage& image, int64_t tag) const {
  const auto dynamic = std::ranges::find(image.segments, PT_DYNAMIC, &Elf64_Phdr::p_type);
  if (dynamic == image.segments.end()) return 0;
  for (uint64_t at = 0; at < dynamic->p_memsz; at += sizeof(Elf64_Dyn)) {
    const auto [found, value] = read<std::array<uint64_t, 2>>(image.base + dynamic->p_vaddr + at);
    if (found == DT_NULL) break;
    if (found == static_cast<uint64_t>(tag)) return image.holds(value) ? value : image.base + value;
  }
  return 0;
}

std::optional<LoadedSymbol> ProcessMemory::find_symbol(const LoadedImage& image, std::string_view name) const {
  const uint64_t table = dynamic_table(image, DT_GNU_HASH);
  std::optional<LoadedSymbol> first;
  const auto word_at = [&](size_t word) { return table == 0 ? 0 : read<uint32_t>(table + word * sizeof(uint32_t)); };
  search_gnu_hash_table(word_at, name, [&](uint32_t index) {
    const auto symbol = read<Elf64_Sym>(dynamic_table(image, DT_SYMTAB) + index * sizeof(Elf64_Sym));
    std::string found(name.size() + 1, '?');
    read_at(memory_.get(), dynamic_table(image, DT_STRTAB) + symbol.st_name, std::span(found));
    if (!first && symbol.st_shndx != SHN_UNDEF && found == std::string(name) + '\0')
      first = {image.base + symbol.st_value, symbol.st_size, ELF64_ST_TYPE(symbol.st_info) == STT_FUNC};
  });
  return first;
}

}  // namespace opscope
