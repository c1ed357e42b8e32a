// The targets for NumPy's files, which `--inputs` takes.
#pragma once

#include <minizip/zip.h>
#include <zlib.h>

#include "fuzz/support.h"
#include "inside/runner/arrays.h"
#include "outside/targets/npz.h"

namespace opscope::fuzz {

inline bool read_npy(std::string_view bytes, Choices& choices) {
  const auto array = parse_npy(bytes);
  if (!array) return false;
  for (const ElementType type : choices.among({ElementType::fp16, ElementType::int32, ElementType::boolean}))
    static_cast<void>(check_array(*array, {.tensor = {type}}));
  return true;
}

inline bool read_npz(std::string_view bytes, Choices& choices) {
  constexpr uint64_t most_unpacked_bytes = 1 << 20;  // `--inputs` also limits the stated sizes before it unpacks.
  const FileInMemory file(bytes);
  const auto archive = NpzFile::open(file.path());
  if (!archive) return false;
  bool has_array = false;
  uint64_t room = most_unpacked_bytes;
  for (const NpzFile::Entry& entry : archive->entries()) {
    if (entry.size > room) return false;
    room -= entry.size;
    const auto unpacked = archive->unpack(entry);
    require(!unpacked || unpacked->size() == entry.size);
    has_array |= unpacked && read_npy(*unpacked, choices);
  }
  return has_array;
}

// Puts an array into an archive under two names, as numpy.savez and numpy.savez_compressed do.
inline Seeds as_npz(std::string_view sample) {
  if (!parse_npy(sample)) return {};
  const auto folder = ScratchFolder::create();
  require(folder.has_value());
  const Path path = folder->path() / "seed.npz";
  Seeds seeds;
  for (const int method : {0, Z_DEFLATED}) {
    zipFile archive = zipOpen64(path.c_str(), APPEND_STATUS_CREATE);
    for (const char* name : {"ids.npy", "mask.npy"}) {
      zipOpenNewFileInZip(archive, name, nullptr, nullptr, 0, nullptr, 0, nullptr, method, Z_DEFAULT_COMPRESSION);
      zipWriteInFileInZip(archive, sample.data(), static_cast<unsigned>(sample.size()));
      zipCloseFileInZip(archive);
    }
    zipClose(archive, nullptr);
    seeds.push_back(read_text(path));
  }
  return seeds;
}

}  // namespace opscope::fuzz
