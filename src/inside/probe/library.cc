#include "inside/probe/library.h"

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

// glibc turns these offsets into addresses, except where the section is read-only, as in the vDSO.
template <class T>
T* dynamic_table(const Library& library, ElfW(Sxword) tag) {
  const uintptr_t value = dynamic_value(library, tag);
  if (value == 0) return nullptr;
  return reinterpret_cast<T*>(library.segment_at(value) != nullptr ? value : library.base + value);
}

}  // namespace

ElfW(Sym)* Library::symbol(std::string_view name) const {
  const auto* table = dynamic_table<const uint32_t>(*this, DT_GNU_HASH);
  auto* symbols = dynamic_table<ElfW(Sym)>(*this, DT_SYMTAB);
  const auto* names = dynamic_table<const char>(*this, DT_STRTAB);
  if (table == nullptr || symbols == nullptr || names == nullptr || table[0] == 0) return nullptr;

  uint32_t hash = 5381;
  for (const char c : name) hash = hash * 33 + static_cast<unsigned char>(c);
  const uint32_t first_hashed = table[1];
  const uint32_t* buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
  const uint32_t* chains = buckets + table[0];
  for (uint32_t index = buckets[hash % table[0]]; index != 0 && index >= first_hashed; ++index) {
    if (symbols[index].st_shndx != SHN_UNDEF && name == names + symbols[index].st_name) return &symbols[index];
    if ((chains[index - first_hashed] & 1) != 0) break;
  }
  return nullptr;
}

std::vector<uintptr_t*> Library::import_slots(std::string_view name) const {
  const auto* symbols = dynamic_table<const ElfW(Sym)>(*this, DT_SYMTAB);
  const auto* names = dynamic_table<const char>(*this, DT_STRTAB);
  std::vector<uintptr_t*> slots;
  for (const auto& [table, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, std::pair{DT_RELA, DT_RELASZ}}) {
    const std::span relocations(dynamic_table<const ElfW(Rela)>(*this, table),
                                dynamic_value(*this, size) / sizeof(ElfW(Rela)));
    for (const auto& relocation : relocations) {
      const auto index = ELF64_R_SYM(relocation.r_info);
      if (index != 0 && relocation.r_addend == 0 && name == names + symbols[index].st_name) {
        slots.push_back(reinterpret_cast<uintptr_t*>(base + relocation.r_offset));
      }
    }
  }
  return slots;
}

const ElfW(Phdr)* Library::segment_at(uintptr_t address) const {
  for (const auto& segment : segments) {
    if (segment.p_type == PT_LOAD && address - (base + segment.p_vaddr) < segment.p_memsz) return &segment;
  }
  return nullptr;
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
        static_cast<std::vector<Library>*>(list)->push_back(
            {info->dlpi_name, info->dlpi_addr, {info->dlpi_phdr, info->dlpi_phnum}});
        return 0;
      },
      &libraries);
  return libraries;
}

}  // namespace opscope
