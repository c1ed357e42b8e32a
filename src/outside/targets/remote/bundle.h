// A bundle is a set of files that a target keeps in one folder, under the hash of their names and contents.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "common/base/files.h"

namespace opscope {

// The keys are the files' paths in the bundle, and the values are their paths on this machine.
using Bundle = std::map<std::string, Path>;

struct Digest {
  std::string hash;
  uint64_t bytes = 0;
};

// Gets each file in one or more parts. Only an empty file has an empty part.
using PartReader = std::function<Result<>(const std::string& name, std::string_view part)>;

Result<Digest> read_bundle(const Bundle& bundle, const PartReader& reader = {});

// Reads a bundle once more, to send it. Fails if a file has changed since `digest` was taken, because the target would
// then keep it under a wrong hash.
Result<> read_bundle_again(const Bundle& bundle, const Digest& digest, const PartReader& reader);

// Whether a path stays inside the folder that it is relative to.
bool stays_inside(const Path& relative);

// Whether a part must be on the disk before `append_part` returns.
enum class Writing : uint8_t { buffered, synced };

// Adds a part that was received to its file under `folder`.
Result<> append_part(const Path& folder, const std::string& name, std::string_view part, Writing writing);

}  // namespace opscope
