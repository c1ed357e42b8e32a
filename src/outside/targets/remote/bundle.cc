#include "outside/targets/remote/bundle.h"

#include <fcntl.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

namespace opscope {

Result<Digest> read_bundle(const Bundle& bundle, const PartReader& reader) {
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  Digest digest;
  std::string buffer(2 << 20, '\0');
  for (const auto& [name, path] : bundle) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!file) return fail_errno(ErrorId::file, path.native(), "check the path");
    XXH3_128bits_update(&state, name.c_str(), name.size() + 1);
    const uint64_t start = digest.bytes;
    while (true) {
      const ssize_t got = read(file.get(), buffer.data(), buffer.size());
      if (got < 0) return fail_errno(ErrorId::file, path.native(), "give the path of a file");
      if (got == 0 && digest.bytes > start) break;
      XXH3_128bits_update(&state, buffer.data(), got);
      digest.bytes += got;
      if (reader) TRY(reader(name, std::string_view(buffer).substr(0, got)));
      if (got == 0) break;
    }
    XXH3_128bits_update(&state, &digest.bytes, sizeof digest.bytes);
  }
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  digest.hash = fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  return digest;
}

Result<> read_bundle_again(const Bundle& bundle, const Digest& digest, const PartReader& reader) {
  if (TRY(read_bundle(bundle, reader)).hash == digest.hash) return {};
  return fail(
      ErrorId::file,
      fmt::format("{}, or a file that goes with it, changed while it was sent", bundle.begin()->second.native()),
      "try again when it has been written");
}

bool stays_inside(const Path& relative) {
  return !relative.empty() && relative.is_relative() && std::ranges::count(relative, Path("..")) == 0;
}

Result<> append_part(const Path& folder, const std::string& name, std::string_view part, Writing writing) {
  if (!stays_inside(name)) return fail(ErrorId::internal, fmt::format("\"{}\" is not a name for a file", name));
  const Path path = folder / name;
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  const int sync_flag = writing == Writing::synced ? O_DSYNC : 0;
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | sync_flag | O_CLOEXEC, 0666));
  if (!file) return fail_errno(errno == ENOSPC ? ErrorId::no_room : ErrorId::file, path.native());
  return about(path.native(), write_all(file.get(), part));
}

}  // namespace opscope
