#include "outside/targets/remote/shared_libraries.h"

#include <elf.h>

#include <cstring>

#include "common/base/text.h"
#include "outside/measure/launch.h"
#include "outside/targets/library_search.h"

namespace opscope {
namespace {

// What lies past the end of the file reads as zeros, which end every list in an ELF file.
template <class T>
T struct_at(std::string_view bytes, uint64_t offset) {
  T value{};
  if (offset <= bytes.size() && sizeof value <= bytes.size() - offset)
    std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

std::string_view string_at(std::string_view bytes, uint64_t offset) {
  bytes.remove_prefix(std::min<uint64_t>(offset, bytes.size()));
  return bytes.substr(0, bytes.find('\0'));
}

Path with_origin(std::string_view folder, const Path& file) {
  for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"}) {
    if (folder.starts_with(origin)) return file.parent_path().concat(folder.substr(origin.size()));
  }
  return folder;
}

}  // namespace

Result<ElfFile> read_elf(const Path& path) {
  const MappedFile file = TRY(MappedFile::open(path));
  const std::string_view bytes = file.bytes();
  if (!bytes.starts_with(ELFMAG))
    return fail(ErrorId::runtime_missing, path.native() + " is not a shared library for Linux", "check the path");
  const auto header = struct_at<Elf64_Ehdr>(bytes, 0);
  ElfFile elf{.architecture = "another processor", .name = path.filename()};
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return elf;
  if (header.e_machine == EM_X86_64) elf.architecture = "x86_64";
  if (header.e_machine == EM_AARCH64) elf.architecture = "aarch64";

  std::vector<Elf64_Phdr> segments;
  for (uint64_t i = 0; i < header.e_phnum; ++i)
    segments.push_back(struct_at<Elf64_Phdr>(bytes, header.e_phoff + i * sizeof(Elf64_Phdr)));
  std::vector<Elf64_Dyn> entries;
  if (const auto dynamic = std::ranges::find(segments, PT_DYNAMIC, &Elf64_Phdr::p_type); dynamic != segments.end()) {
    do entries.push_back(struct_at<Elf64_Dyn>(bytes, dynamic->p_offset + entries.size() * sizeof(Elf64_Dyn)));
    while (entries.back().d_tag != DT_NULL);
  }
  const auto table = std::ranges::find(entries, DT_STRTAB, &Elf64_Dyn::d_tag);
  if (table == entries.end()) return elf;
  uint64_t strings = bytes.size();
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_LOAD && table->d_un.d_ptr - segment.p_vaddr < segment.p_filesz)
      strings = segment.p_offset + table->d_un.d_ptr - segment.p_vaddr;
  }
  for (const Elf64_Dyn& entry : entries) {
    const auto text = [&] { return string_at(bytes, strings + entry.d_un.d_val); };
    if (entry.d_tag == DT_SONAME) elf.name = Path(text()).filename();
    if (entry.d_tag == DT_NEEDED) elf.needed.emplace_back(text());
    if (entry.d_tag != DT_RUNPATH && entry.d_tag != DT_RPATH) continue;
    for (const std::string_view folder : split(text(), ':')) elf.run_paths.push_back(with_origin(folder, path));
  }
  return elf;
}

Path find_shared_library(const std::string& name, const ElfFile& user) {
  const std::string variable = environment_variable("LD_LIBRARY_PATH");
  std::vector<Path> candidates;
  for (const Path& folder : user.run_paths) candidates.push_back(folder / name);
  for (const std::string_view folder : split(variable, ':')) {
    if (!folder.empty()) candidates.push_back(Path(folder) / name);
  }
  // A build for this machine's instruction set might not run on the target.
  std::ranges::copy_if(system_libraries(), std::back_inserter(candidates), [&](const Path& library) {
    return library.filename() == name && !contains(library.native(), "/glibc-hwcaps/");
  });
  const auto found = std::ranges::find_if(candidates, [&](const Path& candidate) {
    const auto elf = read_elf(candidate);
    return elf && elf->architecture == user.architecture;
  });
  return found == candidates.end() ? Path() : *found;
}

Bundle libraries_needed_by(const Bundle& files) {
  Bundle libraries;
  std::vector<Path> users;
  for (const auto& [name, path] : files) users.push_back(path);
  for (size_t i = 0; i < users.size(); ++i) {
    auto user = read_elf(users[i]);
    if (!user) continue;
    for (const std::string& name : user->needed) {
      if (libraries.contains(name) || contains(name, "/")) continue;
      Path library = find_shared_library(name, *user);
      // A library may rely on the run path of the file that loads it, which then usually names their common folder.
      if (const Path beside = users[i].parent_path() / name; library.empty() && read_elf(beside)) library = beside;
      if (library.empty()) continue;
      libraries[name] = library;
      users.push_back(library);
    }
  }
  return libraries;
}

}  // namespace opscope
