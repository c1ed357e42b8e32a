// The libraries loaded in this process, read through their ELF headers.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace opscope {

struct Library {
  const char* path = "";  // empty for the program itself
  uintptr_t base = 0;
  std::span<const ElfW(Phdr)> segments;

  // A symbol that this library itself exports, or null.
  ElfW(Sym)* symbol(std::string_view name) const;

  template <class Function>
  Function* function(std::string_view name) const {
    const ElfW(Sym)* found = symbol(name);
    return found == nullptr ? nullptr : reinterpret_cast<Function*>(base + found->st_value);
  }

  // The GOT slots through which it reaches `name`.
  std::vector<uintptr_t*> import_slots(std::string_view name) const;

  // The loaded segment that holds `address`, or null.
  const ElfW(Phdr)* segment_at(uintptr_t address) const;

  // What the loader made read-only after relocating it: vtables, RTTI and the GOT.
  std::span<uintptr_t> relro() const;
};

std::vector<Library> loaded_libraries();

}  // namespace opscope
