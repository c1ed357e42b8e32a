#include "inside/probe/patch.h"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>

namespace opscope {
namespace {

int protection_at(const Library& library, uintptr_t address, uintptr_t page_size) {
  // The loader protects the whole pages of RELRO, and leaves its last part page writable.
  const auto relro = library.relro();
  const auto begin = reinterpret_cast<uintptr_t>(relro.data());
  if (address >= begin && address < (begin + relro.size_bytes()) / page_size * page_size) return PROT_READ;
  const uint32_t flags = library.segment_at(address)->p_flags;
  return PROT_READ | ((flags & PF_W) != 0 ? PROT_WRITE : 0) | ((flags & PF_X) != 0 ? PROT_EXEC : 0);
}

}  // namespace

Result<> overwrite(const Library& library, std::span<uintptr_t* const> slots, uintptr_t value) {
  const auto page_size = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  for (uintptr_t* slot : slots) {
    const auto address = reinterpret_cast<uintptr_t>(slot);
    void* page = reinterpret_cast<void*>(address / page_size * page_size);
    const int protection = protection_at(library, address, page_size);
    if (mprotect(page, page_size, protection | PROT_WRITE) != 0)
      return fail_errno("its memory cannot be made writable");
    std::atomic_ref(*slot).store(value);
    mprotect(page, page_size, protection);
  }
  return {};
}

Result<> redirect_address(const Library& library, std::string_view name, uintptr_t replacement) {
  ElfW(Sym)* symbol = library.symbol(name);
  if (symbol == nullptr) return fail(fmt::format("it does not export {}", name));
  const uintptr_t original = library.base + symbol->st_value;
  TRY(overwrite(library, std::array{&symbol->st_value}, replacement - library.base));
  for (const Library& caller : loaded_libraries()) {
    auto slots = caller.import_slots(name);
    std::erase_if(slots, [&](const uintptr_t* slot) { return *slot != original; });
    TRY(overwrite(caller, slots, replacement));
  }
  return {};
}

}  // namespace opscope
