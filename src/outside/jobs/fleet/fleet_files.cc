#include "outside/jobs/fleet/fleet_files.h"

#include <set>

#include "outside/import/read_profile.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

// A batch must be large enough to hide the few milliseconds of overhead of each Dask task.
constexpr size_t files_per_batch = 32;
constexpr uintmax_t bytes_per_batch = 64 << 20;
constexpr uintmax_t enough_batches = 128;

class Lister {
 public:
  void add_folder(const Path& folder, const std::string& prefix) {
    std::error_code error;
    if (!entered_.insert(fs::canonical(folder, error)).second) return;  // a symbolic link led to a visited folder
    std::set<fs::directory_entry> entries;
    for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator(); at.increment(error))
      entries.insert(*at);
    if (error) files.unreadable_folders.push_back({prefix.empty() ? "." : prefix, {ErrorId::file, error.message()}});
    for (const fs::directory_entry& entry : entries) {
      const std::string name = entry.path().filename();
      if (name.starts_with('.')) continue;
      if (entry.is_directory(error)) {
        add_folder(entry.path(), fmt::format("{}{}/", prefix, name));
      } else if (!entry.is_other(error) && !repeats_another_file(entry.path())) {
        const uintmax_t bytes = entry.file_size(error);
        add_file(prefix + name, error ? 0 : bytes);
      }
    }
  }

  // Each batch costs some milliseconds in Dask and in starting a process, so a large fleet gets larger batches.
  void make_batches() {
    const uintmax_t most_bytes = std::max(bytes_per_batch, total_bytes_ / enough_batches);
    uintmax_t filled = 0;
    for (auto& [name, bytes] : found_) {
      if (files.batches.empty() || files.batches.back().size() == files_per_batch || filled + bytes > most_bytes) {
        files.batches.emplace_back();
        filled = 0;
      }
      files.batches.back().push_back(std::move(name));
      filled += bytes;
    }
  }

  FleetFiles files;

 private:
  void add_file(std::string name, uintmax_t bytes) {
    found_.emplace_back(std::move(name), bytes);
    total_bytes_ += bytes;
    ++files.count;
  }

  std::set<Path> entered_;
  std::vector<std::pair<std::string, uintmax_t>> found_;
  uintmax_t total_bytes_ = 0;
};

}  // namespace

Result<FleetFiles> list_fleet(const Path& folder) {
  if (std::error_code error; !fs::is_directory(folder, error)) {
    return fail(ErrorId::file, fmt::format("{}: {}", folder.native(), error ? error.message() : "it is not a folder"),
                "give a folder of traces; for one file, use opscope report");
  }
  Lister lister;
  lister.add_folder(folder, "");
  lister.make_batches();
  if (lister.files.count > 0) return std::move(lister.files);
  const auto& unreadable = lister.files.unreadable_folders;
  return fail(
      ErrorId::file,
      fmt::format("{}: {}", folder.native(), unreadable.empty() ? "it holds no file" : unreadable[0].error.message),
      "give a folder of traces");
}

}  // namespace opscope
