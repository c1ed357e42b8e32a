// The command's handle on a trace file. It creates the file for recorders, then appends to it and finishes it.
#pragma once

#include <span>
#include <string_view>

#include "common/base/files.h"
#include "common/base/wire.h"
#include "common/tracefile/reader.h"

namespace opscope::tracefile {

inline constexpr uint64_t default_capacity = uint64_t{4} << 30;

class TraceFile {
 public:
  // Creates a sparse file in `folder`, under a new name that begins with `stem`. The destructor deletes the file unless
  // keep_as() was called.
  static Result<TraceFile> create(const Path& folder, std::string_view stem, uint64_t capacity = default_capacity);
  // Makes a trace of an empty file that has no name.
  static Result<TraceFile> create_in(Descriptor file, uint64_t capacity);
  TraceFile(TraceFile&&) noexcept = default;
  TraceFile& operator=(TraceFile&&) = delete;
  ~TraceFile();

  const Path& path() const { return path_; }
  // A path that still opens the file after path() has been renamed or deleted.
  Path open_path() const { return fmt::format("/proc/self/fd/{}", file_.get()); }
  int descriptor() const { return file_.get(); }
  // The mapped header. Touching it raises SIGBUS if someone else has truncated the file.
  Header& header() const { return *reinterpret_cast<Header*>(mapping_.get()); }
  double share_used() const;

  void set_enabled(bool on) { publish(header().enabled, on ? 1U : 0U); }
  void let_probes_mark_runs() { header().marks_runs = 1; }

  // Appended records are buffered until flush() or finish(). append_spans_ns() and finish() first close the trace to
  // its recorders, which is safe even while they are still running.
  template <class T>
  void append(const T& record) {
    append(Record{T::record_type, wire::encode(record)});
  }
  void append(const Record& record);
  Result<> append_spans_ns(uint32_t process, uint32_t thread, std::span<const Span> spans);

  Result<> flush();  // Writes the appended records. Call it only before any recorder attaches.

  // Writes the appended records and marks the trace complete. You may append more afterwards and finish again.
  Result<> finish();
  Result<> keep_as(const Path& destination);  // Renames the file and keeps it. It can still be written afterwards.

 private:
  TraceFile(Path path, Descriptor file) : path_(std::move(path)), file_(std::move(file)) {}

  Result<> write_header(uint64_t capacity);
  Result<> append_chunk(ChunkHeader chunk, std::string_view body);
  Result<> close_to_recorders();

  Path path_;
  Descriptor file_;
  Mapping mapping_;  // Maps only the header.
  std::string pending_records_;
  bool closed_ = false;
  bool kept_ = false;
};

}  // namespace opscope::tracefile
