#include "inside/probe/library.h"

#include <algorithm>
#include <cstring>

#include "common/base/gnu_hash.h"

namespace opscope {
namespace {

uintptr_t dynamic_value(const Library& library, ElfW(Sxword) tag) {
  for (const auto& segment : library.segments) {
    if (segment.p_type != PT_DYNAMIC) continue;
    for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(library.base + segment.p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
  }
  return 0;
}

// Returns the table that the dynamic section's entry `tag` points to. The entry may hold an address or an offset: glibc
// turns the offsets into addresses, unless the section is read-only, as the vDSO's is.
template <class T>
T* dynamic_table(const Library& library, ElfW(Sxword) tag) {
  const uintptr_t value = dynamic_value(library, tag);
  if (value == 0) return nullptr;
  return reinterpret_cast<T*>(library.segment_at(value) != nullptr ? value : library.base + value);
}

Library describe(const dl_phdr_info& info) {
  Library library{info.dlpi_name, info.dlpi_addr, {info.dlpi_phdr, info.dlpi_phnum}};
  library.hash_table = dynamic_table<const uint32_t>(library, DT_GNU_HASH);
  library.symbol_table = dynamic_table<ElfW(Sym)>(library, DT_SYMTAB);
  library.names = dynamic_table<const char>(library, DT_STRTAB);
  const auto table = [&](ElfW(Sxword) start, ElfW(Sxword) size) {
    return std::span(dynamic_table<const ElfW(Rela)>(library, start),
                     dynamic_value(library, size) / sizeof(ElfW(Rela)));
  };
  const auto data = table(DT_RELA, DT_RELASZ);
  library.relocations = {table(DT_JMPREL, DT_PLTRELSZ),
                         data.subspan(std::min(dynamic_value(library, DT_RELACOUNT), data.size()))};
  return library;
}

// Like search_gnu_hash_table(), for the older kind of table (DT_HASH). NVIDIA's OpenCL loader has only that.
void search_sysv_table(const uint32_t* table, std::string_view name, const auto& visit) {
  if (table[0] == 0) return;
  uint32_t hash = 0;
  for (const char c : name) {
    hash = (hash << 4) + static_cast<unsigned char>(c);
    hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
  }
  const uint32_t* buckets = table + 2;
  const uint32_t* chains = buckets + table[0];
  for (uint32_t index = buckets[hash % table[0]]; index != STN_UNDEF; index = chains[index]) visit(index);
}

}  // namespace

std::vector<ElfW(Sym)*> Library::symbols(std::string_view name) const {
  std::vector<ElfW(Sym)*> found;
  if (symbol_table == nullptr || names == nullptr) return found;
  const auto keep_if_named = [&](uint32_t index) {
    ElfW(Sym)& symbol = symbol_table[index];
    if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) != STB_LOCAL && name == names + symbol.st_name)
      found.push_back(&symbol);
  };
  if (hash_table != nullptr) {
    search_gnu_hash_table([this](size_t word) { return hash_table[word]; }, name, keep_if_named);
  } else if (const auto* older = dynamic_table<const uint32_t>(*this, DT_HASH)) {
    search_sysv_table(older, name, keep_if_named);
  }
  return found;
}

std::string_view Library::name_in(const ElfW(Rela)& relocation) const {
  const auto index = ELF64_R_SYM(relocation.r_info);
  return index != 0 && relocation.r_addend == 0 ? names + symbol_table[index].st_name : "";
}

const ElfW(Phdr)* Library::segment_at(uintptr_t address) const {
  for (const auto& segment : segments) {
    if (segment.p_type == PT_LOAD && address - (base + segment.p_vaddr) < segment.p_memsz) return &segment;
  }
  return nullptr;
}

bool Library::is_code(uintptr_t address) const {
  const auto* segment = segment_at(address);
  return segment != nullptr && (segment->p_flags & PF_X) != 0;
}

bool Library::holds_text(uintptr_t address, std::string_view start) const {
  const auto* segment = segment_at(address);
  return segment != nullptr && (segment->p_flags & PF_W) == 0 && segment_at(address + start.size()) == segment &&
         std::memcmp(reinterpret_cast<const void*>(address), start.data(), start.size()) == 0;
}

std::span<uintptr_t> Library::relro() const {
  for (const auto& segment : segments) {
    if (segment.p_type == PT_GNU_RELRO) {
      return {reinterpret_cast<uintptr_t*>(base + segment.p_vaddr), segment.p_memsz / sizeof(uintptr_t)};
    }
  }
  return {};
}

std::vector<Library> loaded_libraries() {
  std::vector<Library> libraries;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* list) {
        static_cast<std::vector<Library>*>(list)->push_back(describe(*info));
        return 0;
      },
      &libraries);
  return libraries;
}

const char* agent_path() { return library_at(reinterpret_cast<void*>(&agent_path))->path; }

std::optional<Library> library_at(const void* address) {
  for (const Library& library : loaded_libraries()) {
    if (library.segment_at(reinterpret_cast<uintptr_t>(address)) != nullptr) return library;
  }
  return std::nullopt;
}

}  // namespace opscope
