// Reads the bytes of a profile as a stream, and decompresses gzip and zstd on the way.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "common/base/files.h"
#include "common/base/page_releaser.h"

namespace opscope {

// Limits that stop a decompression bomb: the output may be `free_expansion_bytes` plus `most_expansion` times the
// compressed size. Real profiles expand 10 to 100 times.
inline constexpr uint64_t most_expansion = 500;
inline constexpr uint64_t free_expansion_bytes = uint64_t{64} << 20;

class Input {
 public:
  // Writes bytes to the start of `room` and returns their number, which is 0 at the end of the input.
  using Read = std::function<Result<size_t>(std::span<char> room)>;

  // "-" is standard input.
  static Result<Input> open(const Path& path);
  static Result<Input> of(std::string_view bytes);

  // Returns the next `size` bytes, or all that are left, without consuming them.
  std::string_view peek(size_t size);
  void skip(size_t size) { position_ += size; }  // consumes bytes that peek() has returned

  // Consumes up to `size` bytes and returns their number. It is less than `size` only at the end of the input.
  size_t read(char* into, size_t size);

  // Calls `take` with each remaining line, without its line ending. A line of more than `longest` bytes may lose its
  // beginning. Returns false if the last line had no line ending.
  bool for_each_line(size_t longest, const std::function<void(std::string_view)>& take);

  // Returns the whole input in one piece, aligned like a memory mapping. Call it before consuming any bytes.
  Result<std::string_view> whole();
  // It releases the pages of whole(), if that is a mapped file.
  PageReleaser page_releaser() const { return mapped_ ? PageReleaser(*mapped_) : PageReleaser(); }

  // The error that stopped reading, if there was one.
  const std::optional<Error>& failure() const { return failure_; }
  bool was_truncated() const { return *truncated_; }

 private:
  explicit Input(Read source) : source_(std::move(source)) {}
  static Result<Input> decompressing(Input compressed);
  size_t pull(char* into, size_t size);

  Read source_;
  std::string buffer_;
  size_t position_ = 0;
  bool ended_ = false;
  std::optional<Error> failure_;
  // Whether the compressed stream ended inside a frame.
  std::shared_ptr<bool> truncated_ = std::make_shared<bool>(false);
  std::optional<std::string_view> plain_;  // the whole input, if it is in memory and not compressed
  std::optional<MappedFile> mapped_;
};

}  // namespace opscope
