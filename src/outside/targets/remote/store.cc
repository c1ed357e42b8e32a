#include "outside/targets/remote/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <tuple>
#include <vector>

#include "common/base/sysfs.h"
#include "common/base/units.h"
#include "common/tracefile/clock.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

// What is left free for a job's trace.
constexpr uint64_t spare_bytes = 16 << 20;

constexpr int most_attempts = 5;

// A folder is in use while some process holds a shared lock on it, and its modification time says when that began.
Descriptor mark_as_used(const Path& folder) {
  Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  flock(lock.get(), LOCK_SH);
  futimens(lock.get(), nullptr);
  // It may have been removed while this waited for the lock.
  return access(folder.c_str(), F_OK) == 0 ? std::move(lock) : Descriptor();
}

// The folder is renamed first, so that no part of a bundle is ever left under the bundle's name.
bool remove_if_unused(const Path& folder) {
  const Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
  const Path renamed = folder.parent_path() / fmt::format("old.{:x}", now_ns());
  std::error_code ignored;
  fs::remove_all(rename(folder.c_str(), renamed.c_str()) == 0 ? renamed : folder, ignored);
  return true;
}

uint64_t bytes_under(const Path& folder) {
  uint64_t bytes = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (struct stat status{}; lstat(entry->path().c_str(), &status) == 0 && S_ISREG(status.st_mode))
      bytes += status.st_size;
  }
  return bytes;
}

uint64_t free_bytes_in(const Path& folder) {
  std::error_code ignored;
  const fs::space_info space = fs::space(folder, ignored);
  return space.capacity == 0 ? UINT64_MAX : space.available;  // Some file systems report no sizes at all.
}

}  // namespace

Result<Path> Store::begin_job(const std::string& kit) {
  kit_ = kit;
  kit_lock_ = mark_as_used(folder_ / bundles_folder / kit);
  for (const Path& earlier : sysfs::entries(folder_ / "jobs")) remove_if_unused(earlier);
  job_ = folder_ / "jobs" / std::to_string(getpid());
  std::error_code error;
  // Until the folder is locked, another job may take it for a leftover.
  for (int attempt = 0; attempt < most_attempts && !job_lock_; ++attempt) {
    fs::create_directories(job_, error);
    job_lock_ = mark_as_used(job_);
  }
  if (!job_lock_) {
    return fail(error == std::errc::no_space_on_device ? ErrorId::no_room : ErrorId::file,
                fmt::format("{}: {}", job_.native(), error.message()), "check that you can write to this folder");
  }
  return job_;
}

bool Store::use(const std::string& hash) {
  Descriptor lock = mark_as_used(folder_ / bundles_folder / hash);
  if (!lock) return false;
  used_[hash] = std::move(lock);
  return true;
}

void Store::shrink(uint64_t most_bytes, uint64_t free_bytes) const {
  struct Entry {
    Path folder;
    uint64_t bytes;
    fs::file_time_type used;
  };
  std::vector<Entry> entries;
  uint64_t total = 0;
  for (const Path& folder : sysfs::entries(folder_ / bundles_folder)) {
    std::error_code ignored;
    const fs::file_time_type used = fs::last_write_time(folder, ignored);
    // A shell takes no lock, so only age tells that it has stopped writing.
    const bool is_recent = used > fs::file_time_type::clock::now() - std::chrono::hours(1);
    if (is_recent && folder.filename().native().starts_with(new_kit_prefix)) continue;
    entries.push_back({folder, bytes_under(folder), used});
    total += entries.back().bytes;
  }
  // A bundle that could never be kept goes first, so that it displaces no other.
  std::ranges::sort(entries, {}, [&](const Entry& entry) { return std::tuple(entry.bytes <= limit_, entry.used); });
  for (const Entry& entry : entries) {
    if (total <= most_bytes && free_bytes_in(folder_) >= free_bytes) return;
    if (remove_if_unused(entry.folder)) total -= entry.bytes;
  }
}

Result<> Store::make_room(uint64_t bytes) {
  const uint64_t needed = bytes + spare_bytes;
  uint64_t removable = 0;
  for (const Path& bundle : sysfs::entries(folder_ / bundles_folder)) {
    if (bundle.filename() != kit_ && !used_.contains(bundle.filename())) removable += bytes_under(bundle);
  }
  // Nothing is removed for a job that would not fit anyway.
  if (free_bytes_in(folder_) >= needed - std::min(removable, needed))
    shrink(bytes <= limit_ ? limit_ - bytes : limit_, needed);
  const uint64_t free_bytes = free_bytes_in(folder_);
  if (free_bytes >= needed) return {};
  return fail(ErrorId::no_room,
              fmt::format("{} has {} free, and the job needs {}", folder_.native(),
                          format_bytes(static_cast<double>(free_bytes)), format_bytes(static_cast<double>(needed))));
}

Result<> Store::keep(const Path& folder, const std::string& hash) {
  const Descriptor lock = mark_as_used(folder);
  std::error_code error;
  // The renaming fails if another job has just kept the same bundle, and that job may then remove it again.
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    fs::rename(folder, folder_ / bundles_folder / hash, error);
    if (!use(hash)) continue;
    fs::remove_all(folder, error);
    return {};
  }
  return fail(ErrorId::file, fmt::format("{}: {}", folder.native(), error.message()));
}

Warnings Store::end_job() {
  std::error_code ignored;
  fs::remove_all(job_, ignored);
  for (auto& [hash, lock] : used_) lock = Descriptor();
  shrink(limit_, 0);
  const auto is_kept = [&](const auto& bundle) { return fs::exists(folder_ / bundles_folder / bundle.first, ignored); };
  if (std::ranges::all_of(used_, is_kept)) return {};
  return {Warning{"not-kept", fmt::format("the target keeps at most {}, so some of these files will be sent again next "
                                          "time; {} raises the limit",
                                          format_bytes(static_cast<double>(limit_)), store_limit_variable)}};
}

}  // namespace opscope
