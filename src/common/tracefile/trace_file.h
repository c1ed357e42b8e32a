// The command's hold on a trace: it creates the file for recorders, then appends and finishes it.
#pragma once

#include <span>
#include <string_view>

#include "common/base/files.h"
#include "common/base/wire.h"
#include "common/tracefile/layout.h"

namespace opscope::tracefile {

inline constexpr uint64_t default_capacity = uint64_t{4} << 30;

class TraceFile {
 public:
  // A sparse file in `folder`, under a new name that begins with `stem`. Unless it is kept, it is
  // removed with its owner.
  static Result<TraceFile> create(const Path& folder, std::string_view stem, uint64_t capacity = default_capacity);
  TraceFile(TraceFile&&) noexcept = default;
  TraceFile& operator=(TraceFile&&) = delete;
  ~TraceFile();

  const Path& path() const { return path_; }
  double share_used() const;

  // The rest may be called only when no recorder is attached any more: shortening the file would
  // kill a process that still writes to it.

  template <class Record>
  void append(const Record& record) {
    append_record(Record::record_type, wire::encode(record));
  }
  Result<> append_spans_ns(uint32_t process, uint32_t thread, std::span<const Span> spans);

  // Writes the appended records and marks the trace complete. More may be appended and finished.
  Result<> finish();
  Result<> keep_as(const Path& destination);

 private:
  TraceFile(Path path, Descriptor file) : path_(std::move(path)), file_(std::move(file)) {}

  Header& header() const { return *reinterpret_cast<Header*>(mapping_.get()); }
  void append_record(uint32_t type, std::string_view payload);
  Result<> append_chunk(ChunkHeader chunk, std::string_view body);
  Result<> shrink();

  Path path_;
  Descriptor file_;  // closed once the file is kept
  Mapping mapping_;  // of the header
  std::string pending_records_;
  bool shrunk_ = false;
};

}  // namespace opscope::tracefile
