// Reads the libraries of another process from its memory. Their files may be in another mount namespace, or may have
// been replaced by an upgrade.
#pragma once

#include <elf.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "common/base/files.h"

namespace opscope {

// A line of /proc/PID/maps.
struct MappedRegion {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  std::string access;  // such as "r-xp"
  std::string path;
  uint64_t inode = 0;

  bool has_code() const { return access[2] == 'x'; }
};

std::vector<MappedRegion> mapped_regions(pid_t process);
std::vector<pid_t> threads_of(pid_t process);

struct LoadedSymbol {
  uint64_t address = 0;
  uint64_t size = 0;
  bool is_function = false;
};

// The program or one of its libraries.
struct LoadedImage {
  std::string path;
  uint16_t machine = 0;
  uint64_t base = 0;  // What the loader has added to the addresses in the file.
  std::vector<Elf64_Phdr> segments;

  bool holds(uint64_t address) const;
};

class ProcessMemory {
 public:
  // It fails, with errno set, if the process may not be traced.
  static std::optional<ProcessMemory> open(pid_t process);

  std::vector<LoadedImage> images() const;
  std::optional<LoadedSymbol> find_symbol(const LoadedImage& image,
                                          std::string_view name) const;  // one that it exports
  // The address of a function that the image exports, or 0.
  uint64_t find_function(const LoadedImage& image, std::string_view name) const {
    const auto symbol = find_symbol(image, name);
    return symbol && symbol->is_function ? symbol->address : 0;
  }

  bool read_into(uint64_t address, std::span<char> bytes) const { return read_at(memory_.get(), address, bytes); }
  template <class T>
  T read(uint64_t address) const {
    std::array<T, 1> value{};
    read_at(memory_.get(), address, value);
    return value[0];
  }
  // This writes to code too.
  bool write(uint64_t address, std::string_view bytes) const {
    return write_at(memory_.get(), address, bytes).has_value();
  }

 private:
  ProcessMemory(pid_t process, Descriptor memory) : process_(process), memory_(std::move(memory)) {}
  uint64_t dynamic_table(const LoadedImage& image, int64_t tag) const;

  pid_t process_;
  Descriptor memory_;
};

}  // namespace opscope
