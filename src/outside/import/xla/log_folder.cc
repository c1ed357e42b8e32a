#include "outside/import/xla/log_folder.h"

#include <fmt/format.h>

#include <set>

#include "common/base/text.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

// A host counts once, even if a copy such as "host.xplane.pb.gz" lies beside its file.
std::vector<Path> xspaces_in(const Path& folder) {
  std::vector<Path> files;
  std::set<std::string> hosts;
  for (const Path& entry : entries_of(folder)) {
    const std::string name = entry.filename();
    const size_t suffix = lowercase(name).find(".xplane.pb");
    if (suffix != std::string::npos && hosts.insert(name.substr(0, suffix)).second) files.push_back(entry);
  }
  return files;
}

}  // namespace

ProfilerSession latest_session_in(const Path& folder) {
  if (std::vector<Path> files = xspaces_in(folder); !files.empty()) return {std::move(files)};
  std::error_code error;
  const bool holds_sessions = fs::canonical(folder, error).filename() == "profile";
  // Keras' TensorBoard callback writes to the subfolder "train".
  for (const Path& parent : {folder / "plugins/profile", folder / "train/plugins/profile", folder / "profile",
                             holds_sessions ? folder : Path()}) {
    // A session's folder is named after the time at which it was written.
    std::vector<Path> sessions;
    for (const Path& session : entries_of(parent)) {
      if (!xspaces_in(session).empty()) sessions.push_back(session);
    }
    if (sessions.empty()) continue;
    ProfilerSession latest{xspaces_in(sessions.back())};
    if (sessions.size() > 1) {
      latest.warnings.push_back(
          Warning{"several-sessions", fmt::format("the folder holds {} sessions, and this is the latest: {}",
                                                  sessions.size(), sessions.back().native())});
    }
    return latest;
  }
  return {};
}

std::optional<Path> original_of(const Path& file) {
  const std::string name = lowercase(file.filename().native());
  if (name.starts_with("perfetto_trace.json")) {
    const std::vector<Path> files = xspaces_in(file.has_parent_path() ? file.parent_path() : ".");
    return files.size() == 1 ? std::optional(files[0]) : std::nullopt;
  }
  const size_t suffix = name.rfind(".trace.json");
  if (suffix == std::string::npos) return std::nullopt;
  const Path original = file.parent_path() / (file.filename().native().substr(0, suffix) + ".xplane.pb");
  std::error_code error;
  return fs::is_regular_file(original, error) ? std::optional(original) : std::nullopt;
}

}  // namespace opscope
