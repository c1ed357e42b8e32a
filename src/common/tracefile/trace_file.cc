#include "common/tracefile/trace_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "common/tracefile/clock.h"
#include "common/tracefile/spool_reader.h"

namespace opscope::tracefile {
namespace {

constexpr const char* disk_hint = "free some disk space, or put the trace elsewhere with -o or TMPDIR";

// Lowers `capacity` to fit the process's limits. It takes at most half of RLIMIT_FSIZE, because more is appended later
// and exceeding that limit kills the process. It takes at most an eighth of RLIMIT_AS, so that the command can read it.
uint64_t within_limits(uint64_t capacity) {
  rlimit size{};
  rlimit address_space{};
  getrlimit(RLIMIT_FSIZE, &size);
  getrlimit(RLIMIT_AS, &address_space);
  const auto allowed = std::min<uint64_t>({capacity, size.rlim_cur / 2, address_space.rlim_cur / 8});
  return std::max(allowed / chunk_unit * chunk_unit, header_bytes);
}

}  // namespace

Result<TraceFile> TraceFile::create(const Path& folder, std::string_view stem, uint64_t capacity) {
  const Path path = std::filesystem::absolute(folder / fmt::format("{}.{:x}.partial", stem, now_ns()));
  TraceFile trace(path, Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)));
  if (!trace.file_) {
    return fail_errno(ErrorId::file, fmt::format("cannot write a trace in {}", path.parent_path().native()),
                      "give -o a path in a folder that exists and that you can write to");
  }
  TRY(trace.write_header(capacity));
  return trace;
}

Result<TraceFile> TraceFile::create_in(Descriptor file, uint64_t capacity) {
  TraceFile trace({}, std::move(file));
  TRY(trace.write_header(capacity));
  return trace;
}

Result<> TraceFile::write_header(uint64_t capacity) {
  const int fd = file_.get();
  Header header{.magic = magic, .version = format_version, .clock = best_clock(), .capacity = within_limits(capacity)};
  header.enabled = 1;
  header.end = header_bytes;
  header.room = INT64_MAX / 2;
  header.calibration[0] = calibrate(header.clock);
  // Even if the command is killed at once, the trace needs two calibration points that are far enough apart.
  do header.calibration[1] = calibrate(header.clock);
  while (header.calibration[1].ns - header.calibration[0].ns < 500'000);

  std::string page(bytes_of(header));
  // A store to the header needs disk blocks for its whole page, which may be larger than the header. On a full disk it
  // would raise SIGBUS, so the whole page is written now.
  page.resize(std::clamp<uint64_t>(sysconf(_SC_PAGESIZE), header_bytes, header.capacity));
  if (!write_all(fd, page) || ftruncate(fd, static_cast<off_t>(header.capacity)) != 0) {
    return fail_errno(ErrorId::no_room, path_.native(), disk_hint);
  }
  void* address = mmap(nullptr, header_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (address == MAP_FAILED) return fail_errno(ErrorId::system, path_.native());
  mapping_ = Mapping(static_cast<char*>(address), Unmap{header_bytes});
  return {};
}

TraceFile::~TraceFile() {
  if (file_ && !kept_) unlink(path_.c_str());
}

double TraceFile::share_used() const {
  if (observe(header().full) != 0) return 1;
  return static_cast<double>(observe(header().end)) / static_cast<double>(header().capacity);
}

// Truncates the file after the last chunk. Truncating inside a chunk would kill a process that still writes to it.
Result<> TraceFile::close_to_recorders() {
  if (std::exchange(closed_, true)) return {};
  set_enabled(false);
  stop(header(), ticks(header().clock));
  const uint64_t end = std::atomic_ref(header().end).fetch_add(chunk_unit);
  if (ftruncate(file_.get(), static_cast<off_t>(end + chunk_unit)) != 0)
    return fail_errno(ErrorId::file, path_.native());
  // If the disk filled up, `capacity` marks the first hole, which readers must not touch. Try to allocate the hole, and
  // leave `capacity` in place if that fails.
  const uint64_t backed = std::min(observe(header().capacity), end);
  errno = posix_fallocate(file_.get(), static_cast<off_t>(backed), static_cast<off_t>(end + chunk_unit - backed));
  if (errno != 0) {
    publish(header().capacity, backed);
    return fail_errno(ErrorId::no_room, path_.native(), disk_hint);
  }
  publish(header().capacity, UINT64_MAX);
  return {};
}

Result<> TraceFile::append_chunk(ChunkHeader chunk, std::string_view body) {
  chunk.closed = 1;
  const std::string bytes = make_chunk(chunk, body);
  if (!write_at(file_.get(), header().end, bytes)) return fail_errno(ErrorId::no_room, path_.native(), disk_hint);
  header().end += bytes.size();
  return {};
}

void TraceFile::append(const Record& record) { append_record(pending_records_, record.type, record.payload); }

Result<> TraceFile::append_spans_ns(uint32_t process, uint32_t thread, std::span<const Span> spans) {
  constexpr size_t spans_per_chunk = 1 << 16;
  TRY(close_to_recorders());
  const ChunkHeader chunk{
      .kind = ChunkKind::spans_ns, .lane = ++header().last_lane, .process = process, .thread = thread};
  for (size_t done = 0; done < spans.size(); done += spans_per_chunk) {
    TRY(append_chunk(chunk, bytes_of(spans.subspan(done, std::min(spans_per_chunk, spans.size() - done)))));
  }
  return {};
}

Result<> TraceFile::flush() {
  if (pending_records_.empty()) return {};
  return append_chunk({.kind = ChunkKind::records}, std::exchange(pending_records_, {}));
}

Result<> TraceFile::finish() {
  TRY(close_to_recorders());
  TRY(flush());
  if (header().finished == 0) header().calibration[1] = calibrate(header().clock);
  header().finished = 1;
  return {};
}

Result<> TraceFile::keep_as(const Path& destination) {
  if (rename(path_.c_str(), destination.c_str()) != 0) return fail_errno(ErrorId::file, destination.native());
  path_ = destination;
  kept_ = true;
  return {};
}

}  // namespace opscope::tracefile
