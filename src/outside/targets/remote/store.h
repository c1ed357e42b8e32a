// The folder in which a target keeps bundles from one job to the next, within a limit. Several jobs may use it at once.
#pragma once

#include <map>
#include <string>

#include "common/base/files.h"
#include "common/base/warning.h"

namespace opscope {

inline constexpr const char* bundles_folder = "bundles";    // In the store. It has a folder for each bundle.
inline constexpr std::string_view new_kit_prefix = "new.";  // Of a folder in it to which a shell is writing a kit.
inline constexpr const char* store_limit_variable = "OPSCOPE_TARGET_LIMIT";
inline constexpr uint64_t default_store_limit = uint64_t{4} << 30;

class Store {
 public:
  Store(Path folder, uint64_t limit) : folder_(std::move(folder)), limit_(limit) {}

  // Removes the folders of jobs that were killed, and returns an empty one for this job. `kit` is the hash of the
  // bundle that this process runs from.
  Result<Path> begin_job(const std::string& kit);

  // Whether the store has this bundle. If so, no other job can remove it until this one ends.
  bool use(const std::string& hash);

  // Removes the bundles that were used longest ago, until this many bytes fit on the disk and within the limit.
  Result<> make_room(uint64_t bytes);

  // Moves a folder into the store as a bundle, and uses it.
  Result<> keep(const Path& folder, const std::string& hash);

  // Removes the job's folder, and whatever is over the limit. Warns if that includes a bundle of this job.
  Warnings end_job();

 private:
  // Removes bundles that are not in use, the oldest first, until they take at most `most_bytes` in all, and the disk
  // has `free_bytes` left.
  void shrink(uint64_t most_bytes, uint64_t free_bytes) const;

  Path folder_;
  uint64_t limit_;
  Path job_;
  Descriptor job_lock_;
  std::string kit_;
  Descriptor kit_lock_;
  std::map<std::string, Descriptor> used_;  // a lock on each bundle, by its hash
};

}  // namespace opscope
