// The targets for libraries and their machine code, which `--sample`, `--memory` and `--on` read.
#pragma once

#include <elf.h>

#include "fuzz/support.h"
#include "outside/sampling/describe_code.h"
#include "outside/targets/remote/shared_libraries.h"

namespace opscope::fuzz {

using std::string_view_literals::operator""sv;

// In x86-64: a call of the next function and a return; then a pause, a vector move, a jump back and a system call.
inline constexpr std::string_view x86_code = "\xe8\x01\0\0\0\xc3\xf3\x90\x0f\x10\x07\x75\xf9\x0f\x05\xc3"sv;

// A whole library, with a symbol table, a table for unwinding and a list of the libraries that it needs.
struct SmallLibrary {
  Elf64_Ehdr header;
  std::array<Elf64_Phdr, 3> segments;
  std::array<Elf64_Shdr, 3> sections;
  std::array<Elf64_Sym, 3> symbols;
  std::array<Elf64_Dyn, 5> dynamic;
  std::array<int32_t, 10> unwinding;
  std::array<char, 48> strings;
  std::array<char, 32> code;
};

inline SmallLibrary small_library() {
  using Library = SmallLibrary;
  constexpr uint64_t code = offsetof(Library, code);
  constexpr int32_t to_code = code - offsetof(Library, unwinding);
  constexpr unsigned char function = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC);
  const auto segment = [](uint32_t type, uint64_t offset, uint64_t size) {
    return Elf64_Phdr{type, PF_R | PF_X, offset, offset, offset, size, size, 8};
  };
  Library library{.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                             .e_type = ET_DYN,
                             .e_machine = EM_X86_64,
                             .e_version = EV_CURRENT,
                             .e_phoff = offsetof(Library, segments),
                             .e_shoff = offsetof(Library, sections),
                             .e_ehsize = sizeof(Elf64_Ehdr),
                             .e_phentsize = sizeof(Elf64_Phdr),
                             .e_phnum = 3,
                             .e_shentsize = sizeof(Elf64_Shdr),
                             .e_shnum = 3},
                  .segments = {segment(PT_LOAD, 0, sizeof(Library)),
                               segment(PT_DYNAMIC, offsetof(Library, dynamic), sizeof(Library::dynamic)),
                               segment(PT_GNU_EH_FRAME, offsetof(Library, unwinding), sizeof(Library::unwinding))},
                  .sections = {{{},
                                {.sh_type = SHT_DYNSYM,
                                 .sh_offset = offsetof(Library, symbols),
                                 .sh_size = sizeof(Library::symbols),
                                 .sh_link = 2,
                                 .sh_entsize = sizeof(Elf64_Sym)},
                                {.sh_type = SHT_STRTAB,
                                 .sh_offset = offsetof(Library, strings),
                                 .sh_size = sizeof(Library::strings)}}},
                  .symbols = {{{}, {1, function, 0, 1, code, 6}, {8, function, 0, 1, code + 16, 16}}},
                  .dynamic = {{{DT_STRTAB, {offsetof(Library, strings)}},
                               {DT_SONAME, {14}},
                               {DT_NEEDED, {14}},
                               {DT_RUNPATH, {22}}}},
                  .unwinding = {0x3b031b01, 0, 3, to_code, 0, to_code + 6, 0, to_code + 16},
                  .strings = {"\0malloc\0_Z1fv\0liba.so\0$ORIGIN/lib:/lib"}};
  for (const size_t offset : {0, 16}) x86_code.copy(&library.code[offset], x86_code.size());
  return library;
}

// The C library gets more attention than others, so the file is described under that name.
inline bool read_library(std::string_view bytes, Choices&) {
  const FileInMemory file(bytes);
  sampling::LibraryDescriber describer(file.descriptor(), "libc.so.6");
  for (const uint64_t from_end : {8, 16, 26, 32}) describer.describe(bytes.size() - from_end, from_end == 8);
  return read_elf(file.path()).has_value();
}

inline Seeds as_library(Samples) { return {std::string(bytes_of(small_library()))}; }

inline bool read_instructions(std::string_view bytes, Choices& choices) {
  for (const sampling::Decoder decode : choices.among({sampling::decode_x86, sampling::decode_aarch64})) {
    const sampling::MachineCode code{std::string(bytes.substr(0, sampling::bytes_around_sample)), 4096, decode};
    sampling::only_moves(code.all());
    for (const bool is_in_kernel : {false, true})
      sampling::describe_code(code, code.address + code.bytes.size() / 2, "", is_in_kernel);
  }
  return true;
}

// The second is AArch64's yield, a system call and a return.
inline Seeds some_instructions(Samples) {
  return {std::string(x86_code), std::string("\x3f\x20\x03\xd5\x01\0\0\xd4\xc0\x03\x5f\xd6"sv)};
}

}  // namespace opscope::fuzz
