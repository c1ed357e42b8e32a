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
  // The address of a function that the image exports, or 0.
  uint64_t find_function(const LoadedImage& image, std::string_view name) const;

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
