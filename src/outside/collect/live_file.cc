#include "outside/collect/live_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "outside/collect/spool.h"
#include "outside/targets/finish_trace.h"

namespace opscope {

Result<LiveFile> LiveFile::create(const Path& destination, const Path& spool, uint32_t version) {
  LiveFile live;
  live.file_ = std::make_unique<tracefile::TraceFile>(TRY(create_beside(destination, tracefile::header_bytes)));
  live.written_ = live.file_->header();
  live.destination_ = destination;
  live.spool_ = spool;
  live.version_ = version;
  return live;
}

Result<> LiveFile::move_into_place(const std::function<Result<>()>& start) {
  namespace fs = std::filesystem;
  const Path aside = file_->path().native() + ".old";
  std::error_code not_moved;
  fs::rename(destination_, aside, not_moved);  // This fails when there is no earlier file.
  const Result<> started = file_->keep_as(destination_).and_then(start);
  std::error_code ignored;
  if (started) {
    const Descriptor replaced(open(aside.c_str(), O_RDONLY | O_CLOEXEC));
    fs::remove(aside, ignored);
    remove_abandoned_spool(replaced);
  } else {
    fs::remove(file_->path(), ignored);
    if (!not_moved) fs::rename(aside, destination_, ignored);
  }
  return started;
}

bool LiveFile::is_changed() const {
  // Only the start of the header is compared, because this is asked before every write.
  std::array<char, offsetof(tracefile::Header, finished)> start{};
  return !read_at(descriptor(), 0, start) || !bytes_of(written_).starts_with(bytes_of(start));
}

bool LiveFile::begin_again_if_changed() {
  const auto size = [&] { return static_cast<uint64_t>(lseek(descriptor(), 0, SEEK_END)); };
  if (size() >= size_ && !is_changed()) return false;

  // A truncated file is used again. One with other contents is the user's now, and overwriting begins by truncating.
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  const Path changed = file_->path();
  std::array<char, 8> start{};
  read_at(descriptor(), 0, start);
  const bool is_empty = size() == 0 || (size() >= start.size() && start == decltype(start)());
  if (!is_empty) {
    Path other = destination_;
    std::error_code ignored;
    for (int number = 2; std::filesystem::exists(other, ignored); ++number)
      other = fmt::format("{}.{}", destination_.native(), number);
    auto created = create_beside(other, tracefile::header_bytes);
    if (!created || !created->keep_as(other)) return false;
    file_ = std::make_unique<tracefile::TraceFile>(std::move(*created));
  }
  std::ignore = ftruncate(descriptor(), 0);
  size_ = 0;
  written_.end = written_.capacity = tracefile::header_bytes;
  std::ignore = write_at(descriptor(), 0, bytes_of(written_));
  warnings_ = {
      Warning{"trace-restarted",
              fmt::format("{} was {} while it was recorded, so only what ran afterwards is in {}", changed.native(),
                          is_empty ? "truncated" : "overwritten", file_->path().filename().native())}};
  return true;
}

void LiveFile::write_header(tracefile::Header header, uint64_t end) {
  header.version = version_;
  header.end = header.capacity = end;
  header.room = header.laps = header.sessions = 0;
  header.presence = {};
  if (header.finished == 0) spool_.native().copy(header.spool.data(), header.spool.size() - 1);
  if (bytes_of(header) != bytes_of(written_) && !is_changed() && write(0, bytes_of(header))) written_ = header;
}

bool LiveFile::reserve(uint64_t size) {
  if (size <= size_ || is_changed()) return true;
  if (posix_fallocate(descriptor(), static_cast<off_t>(size_), static_cast<off_t>(size - size_)) != 0) return false;
  size_ = size;
  return true;
}

Result<> LiveFile::write(uint64_t offset, std::string_view bytes) {
  if (is_changed()) return {};
  TRY(write_at(descriptor(), offset, bytes));
  size_ = std::max<uint64_t>(size_, offset + bytes.size());
  return {};
}

}  // namespace opscope
