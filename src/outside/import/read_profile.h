// Opens a profile in any supported format. The format is recognised from the content.
#pragma once

#include "outside/import/base/input.h"
#include "outside/trace/trace.h"

namespace opscope {

struct Importer {
  std::string_view name;                      // the default for Source::format
  std::string_view description;               // for the error that lists the supported formats
  bool (*recognises)(std::string_view head);  // `head` is the start of the file
  Result<Trace> (*import)(Input& input);
};

std::span<const Importer> importers();

// Runs an importer, then sorts the trace and links its launches, as the analyses require.
Result<Trace> import_with(const Importer& importer, Input& input);

// `bytes` may be compressed with gzip or zstd.
Result<Trace> parse_profile(std::string_view bytes);

// `path` may be a plain or compressed file, "-" for standard input, a folder with one profile for each rank, or the
// log folder of JAX's or TensorFlow's profiler.
Result<Trace> read_profile(const Path& path);

// Whether the file holds the same profile as another one beside it, in a second format.
bool repeats_another_file(const Path& path);

}  // namespace opscope
