#include "outside/jobs/destination.h"

namespace opscope {

namespace fs = std::filesystem;

Result<Path> destination_of(const Path& output, const std::vector<std::string>& inputs) {
  std::error_code error;
  Path path = fs::weakly_canonical(fs::absolute(output, error), error);
  if (error)
    return fail(fmt::format("-o {}: {}", output.native(), error.message()), "give the path of a file to write");
  if (!path.has_filename() || (fs::exists(path, error) && !fs::is_regular_file(path, error)))
    return fail(fmt::format("-o {}: it is not a regular file", output.native()), "give the path of a file to write");
  for (const std::string& input : inputs) {
    if (fs::equivalent(path, input, error)) {
      return fail(fmt::format("-o {}: that would replace a file that this run reads", output.native()),
                  "give the trace a name of its own");
    }
  }
  return path;
}

Result<tracefile::TraceFile> create_beside(const Path& destination, uint64_t capacity) {
  return tracefile::TraceFile::create(destination.parent_path(), destination.filename().native().substr(0, 200),
                                      capacity);
}

}  // namespace opscope
