#include "outside/collect/spool.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include "common/tracefile/spool_reader.h"
#include "outside/collect/shared_files.h"
#include "outside/targets/finish_trace.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view owners_folder = "owner";

}  // namespace

Spool::Spool(std::optional<ScratchFolder> folder, tracefile::TraceFile file, SpoolSize size)
    : folder_(std::move(folder)), file_(std::move(file)), size_(size) {
  // The limits of the process may have lowered the capacity. A ring needs far more of it than its backlog.
  size_.capacity = header().capacity;
  size_.backlog = std::min(size.backlog, size.is_ring ? size_.capacity / 8 : size_.capacity);
  header().room = static_cast<int64_t>(size_.backlog);
  header().is_ring = size.is_ring ? 1 : 0;
  file_.let_probes_mark_runs();
  flock(file_.descriptor(), LOCK_EX | LOCK_NB);  // It shows that the spool is not abandoned.
}

Result<Spool> Spool::create(SpoolSize size) {
  ScratchFolder folder = TRY(ScratchFolder::create(folder_for_programs()));
  const Path top = folder.path();
  size.backlog = within_free_space(top, size.backlog);
  mkdir((top / owners_folder).c_str(), 0700);
  Spool spool(std::move(folder), TRY(tracefile::TraceFile::create(top / owners_folder, "spool", size.capacity)), size);
  if (size.is_ring &&
      !tracefile::free_extent(spool.file_.descriptor(), {spool.size_.capacity / 2, spool.size_.capacity}))
    return fail_errno(ErrorId::file,
                      fmt::format("--last cannot make holes in a file in {}", top.parent_path().native()),
                      "set TMPDIR to a folder on a local file system");
  spool.for_programs_ = spool.for_readers_ = spool.file_.path();
  if (!programs_may_change_user()) return spool;

  // Any user may write to it who knows its second name. Only the programs do, and the folder cannot be listed.
  std::random_device random;
  const Path secret = top / fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
  if (link(spool.for_readers_.c_str(), secret.c_str()) == 0 && chmod(secret.c_str(), 0666) == 0 &&
      chmod(top.c_str(), 0711) == 0)
    spool.for_programs_ = secret;
  return spool;
}

Result<Spool> Spool::create_in(Descriptor memory, SpoolSize size) {
  Spool spool(std::nullopt, TRY(tracefile::TraceFile::create_in(std::move(memory), size.capacity)), size);
  spool.for_readers_ = fmt::format("/proc/{}/fd/{}", getpid(), spool.file_.descriptor());
  return spool;
}

void remove_abandoned_spool(const Descriptor& trace) {
  tracefile::Header header{};
  tracefile::Header spools_header{};
  if (!read_at(trace.get(), 0, header)) return;
  header.spool.back() = 0;
  const Path path = header.spool.data();
  if (header.magic != tracefile::magic || path.parent_path().filename() != owners_folder) return;
  const Descriptor spool(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW));
  if (!read_at(spool.get(), 0, spools_header) || spools_header.magic != tracefile::magic ||
      spools_header.calibration[0].ticks != header.calibration[0].ticks || flock(spool.get(), LOCK_EX | LOCK_NB) != 0)
    return;
  // The path came from a file, so nothing is removed but the spool's own names and then its empty folders.
  std::error_code ignored;
  const Path top = path.parent_path().parent_path();
  for (const fs::directory_entry& entry : fs::directory_iterator(top, ignored)) {
    if (fs::equivalent(entry, path, ignored)) fs::remove(entry, ignored);
  }
  for (const Path& own : {path, path.parent_path(), top}) fs::remove(own, ignored);
}

}  // namespace opscope
