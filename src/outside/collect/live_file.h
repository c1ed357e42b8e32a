// The trace while it is being recorded. Anyone may truncate or overwrite it, so its mapped header is
// not touched until recording has ended.
#pragma once

#include <functional>
#include <memory>

#include "common/base/warning.h"
#include "common/tracefile/trace_file.h"

namespace opscope {

class LiveFile {
 public:
  // The file is beside `destination` until move_into_place(). `spool` is the path that readers find the spool under.
  static Result<LiveFile> create(const Path& destination, const Path& spool, uint32_t version);

  // Moves the file to its destination, and calls `start`. If that fails, the file that was there before is put back.
  Result<> move_into_place(const std::function<Result<>()>& start);

  // Checks that the file is as we left it. If it is not, this begins an empty one, warns and returns true.
  bool begin_again_if_changed();

  // The next three do nothing to a file that someone else has changed.

  // Writes the spool's header as the file's own. `end` is the offset after its last chunk.
  void write_header(tracefile::Header header, uint64_t end);
  // Allocates the file's disk blocks up to `size`. Returns false if the disk is full.
  bool reserve(uint64_t size);
  Result<> write(uint64_t offset, std::string_view bytes);

  tracefile::TraceFile& trace_file() { return *file_; }
  int descriptor() const { return file_->descriptor(); }
  const Warnings& warnings() const { return warnings_; }

 private:
  LiveFile() = default;
  bool is_changed() const;

  std::unique_ptr<tracefile::TraceFile> file_;
  Path destination_;
  Path spool_;
  uint32_t version_ = 0;
  tracefile::Header written_{};
  uint64_t size_ = 0;
  Warnings warnings_;
};

}  // namespace opscope
