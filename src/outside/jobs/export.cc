#include "outside/jobs/export.h"

#include <fcntl.h>
#include <unistd.h>

#include "outside/formats/etdump.h"
#include "outside/formats/formats.h"
#include "outside/jobs/destination.h"

namespace opscope {
namespace {

struct Exporter {
  std::string_view name;
  Result<std::string> (*write)(const Trace&);
};

constexpr auto exporters = std::to_array<Exporter>({{"etdump", to_etdump}});

Result<> replace_file(const Path& path, std::string_view bytes) {
  const Path partial = path.parent_path() / fmt::format("opscope.{}.partial", getpid());
  const Descriptor file(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file) return fail_errno(path.native(), "give -o a path in a folder that exists and that you can write to");
  if (write_all(file.get(), bytes) && rename(partial.c_str(), path.c_str()) == 0) return {};
  const auto failure = fail_errno(path.native(), "free some disk space");
  unlink(partial.c_str());
  return failure;
}

}  // namespace

std::vector<std::string_view> export_formats() {
  std::vector<std::string_view> names;
  for (const Exporter& exporter : exporters) names.push_back(exporter.name);
  return names;
}

Result<> export_profile(const Path& input, size_t format, const Path& output) {
  const Path destination = TRY(destination_of(output, {input}));
  const Trace trace = TRY(read_profile(input));
  const std::string bytes = TRY(about(input.native(), exporters.at(format).write(trace)));
  return replace_file(destination, bytes);
}

}  // namespace opscope
