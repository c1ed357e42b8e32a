#include "outside/sampling/code_file.h"

#include <algorithm>
#include <array>
#include <boost/core/demangle.hpp>

namespace opscope::sampling {

// A name of C that happens to be a mangled type, such as "f", must stay as it is.
std::string CodeFile::Function::readable_name() const {
  return name.starts_with("_Z") ? boost::core::demangle(std::string(name).c_str()) : std::string(name);
}

CodeFile::CodeFile(const Descriptor& file) : file_(file.get()), elf_(nullptr, elf_end) {
  elf_version(EV_CURRENT);
  // It is not mapped, because truncating it would then kill opscope.
  elf_.reset(elf_begin(file_, ELF_C_READ, nullptr));
  size_t segment_count = 0;
  if (elf_getphdrnum(elf_.get(), &segment_count) != 0) return;
  for (size_t i = 0; i < segment_count; ++i) {
    GElf_Phdr segment{};
    gelf_getphdr(elf_.get(), static_cast<int>(i), &segment);
    // No loader maps a segment that runs past the last address, and its bounds would be in the wrong order.
    if (segment.p_vaddr + segment.p_filesz < segment.p_vaddr) continue;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) segments_.push_back(segment);
    if (segment.p_type == PT_GNU_EH_FRAME) read_unwinding_table(segment);
  }
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_.get(), section)) != nullptr;) {
    GElf_Shdr header{};
    gelf_getshdr(section, &header);
    if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) read_symbols(section, header);
  }
  // Of several names for one function, the shortest comes last and is used: "free" rather than "__libc_free".
  std::ranges::sort(symbols_, {}, [](const Function& one) { return std::pair(one.start, ~one.name.size()); });
}

void CodeFile::read_symbols(Elf_Scn* section, const GElf_Shdr& header) {
  Elf_Data* data = elf_getdata(section, nullptr);
  GElf_Sym symbol{};
  for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
    if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF || symbol.st_size == 0) continue;
    if (const char* name = elf_strptr(elf_.get(), header.sh_link, symbol.st_name))
      symbols_.push_back({symbol.st_value, symbol.st_value + symbol.st_size, name});
  }
}

// The section .eh_frame_hdr survives stripping, and has a sorted table of the starts of functions.
void CodeFile::read_unwinding_table(const GElf_Phdr& segment) {
  constexpr int32_t usual_encodings = 0x3b031b01;  // version 1, with offsets of 32 bits from the start of the section
  constexpr size_t header_words = 3;
  const Elf_Data* data =
      elf_getdata_rawchunk(elf_.get(), static_cast<int64_t>(segment.p_offset), segment.p_filesz, ELF_T_SWORD);
  if (data == nullptr) return;
  const std::span words(static_cast<const int32_t*>(data->d_buf), data->d_size / sizeof(int32_t));
  if (words.size() < header_words || words[0] != usual_encodings) return;
  for (size_t i = header_words; i + 1 < words.size(); i += 2) starts_.push_back(segment.p_vaddr + words[i]);
  std::ranges::sort(starts_);
}

std::optional<uint64_t> CodeFile::address_of_offset(uint64_t offset) const {
  for (const GElf_Phdr& segment : segments_) {
    if (offset - segment.p_offset < segment.p_filesz) return offset - segment.p_offset + segment.p_vaddr;
  }
  return std::nullopt;
}

std::optional<CodeFile::Function> CodeFile::function_at(uint64_t address) const {
  const auto symbol = std::ranges::upper_bound(symbols_, address, {}, &Function::start);
  if (symbol != symbols_.begin() && address < symbol[-1].end) return symbol[-1];
  const auto next = std::ranges::upper_bound(starts_, address);
  if (next == starts_.begin() || next == starts_.end()) return std::nullopt;
  return Function{next[-1], *next};
}

std::optional<CodeFile::Function> CodeFile::function_named(std::string_view name) const {
  const auto found = std::ranges::find(symbols_, name, &Function::name);
  return found == symbols_.end() ? std::nullopt : std::optional(*found);
}

MachineCode CodeFile::code_between(uint64_t start, uint64_t end, uint64_t inside) const {
  for (const GElf_Phdr& segment : segments_) {
    if (inside - segment.p_vaddr >= segment.p_filesz) continue;
    MachineCode code{.address = std::clamp(start, segment.p_vaddr, inside)};
    code.bytes.resize(std::clamp(end, inside, segment.p_vaddr + segment.p_filesz) - code.address);
    if (read_at(file_, code.address - segment.p_vaddr + segment.p_offset, std::span(code.bytes))) return code;
  }
  return {};
}

}  // namespace opscope::sampling
