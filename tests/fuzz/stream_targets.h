// The targets for what lies beneath the importers: decompressing, and cutting text into lines and windows.
#pragma once

#include <sched.h>
#include <zlib.h>
#include <zstd.h>

#include "fuzz/support.h"
#include "outside/import/chrome/event_stream.h"
#include "outside/machine/core_list.h"

namespace opscope::fuzz {

inline bool is_compressed(std::string_view bytes) {
  const bool is_skippable = bytes.size() >= 4 && (bytes[0] & 0xf0) == 0x50 && bytes.substr(1, 3) == "*M\x18";
  return is_skippable || bytes.starts_with("\x1f\x8b") || bytes.starts_with("\x28\xb5\x2f\xfd");
}

// Reads the input once in blocks and once in lines, and checks that the two agree.
inline bool read_input(std::string_view bytes, Choices& choices) {
  const size_t most = choices.one_in(64) ? 4 << 20 : 16 << 10;
  auto blocks = Input::of(bytes);
  if (!blocks) return false;
  std::string text;
  for (size_t size = 1; text.size() < most; size *= 3) {
    const std::string peeked(blocks->peek(size / 2));
    const size_t held = text.size();
    text.resize(held + size);
    text.resize(held + blocks->read(&text[held], size));
    require(std::string_view(text).substr(held).starts_with(peeked));
    if (text.size() < held + size) break;
  }
  if (!is_compressed(bytes)) require(text == bytes || text.size() >= most);
  if (text.size() >= most || blocks->was_truncated()) return false;
  ptrdiff_t lines = 0;
  const bool has_ended = Input::of(bytes)->for_each_line(64, [&](std::string_view) { ++lines; });
  ptrdiff_t endings = 0;
  for (size_t i = 0; i < text.size(); ++i)
    endings += text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n') ? 1 : 0;
  require(lines == endings + (has_ended ? 0 : 1));
  return is_compressed(bytes);
}

inline Seeds compressed(std::string_view sample) {
  std::string plain(sample.substr(0, 500));
  std::string zstd(2 * plain.size() + 256, '\0');
  std::string gzip = zstd;
  zstd.resize(ZSTD_compress(zstd.data(), zstd.size(), plain.data(), plain.size(), 3));
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(plain.data()),
                  .avail_in = static_cast<uInt>(plain.size()),
                  .next_out = reinterpret_cast<Bytef*>(gzip.data()),
                  .avail_out = static_cast<uInt>(gzip.size())};
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  deflate(&stream, Z_FINISH);
  gzip.resize(stream.total_out);
  deflateEnd(&stream);
  return {gzip, zstd, gzip + gzip, zstd + zstd};
}

// Reads events in windows so small that even a short input is split among several threads.
inline bool read_windows(std::string_view bytes, Choices& choices) {
  struct Sink : EventSink {
    uint32_t describe(const json::Value&) override { return descriptions++; }
    void add_untimed(const json::Value&) override {}
    void add(std::span<const TimedEvent> events) override {
      for (const TimedEvent& event : events)
        require(event.description < descriptions && event.start_ns >= 0 && event.duration_ns >= 0);
    }
    uint32_t descriptions = 0;
  } sink;
  auto input = Input::of(bytes);
  if (!input || is_compressed(bytes)) return false;
  // The reader starts a thread for each core that it may use, which takes longer than the reading.
  static const std::vector<int> cores = allowed_cores();
  if (!choices.one_in(16)) confine_to({sched_getcpu()});
  read_events(*input, sink, 256);
  confine_to(cores);
  return sink.descriptions > 0;
}

}  // namespace opscope::fuzz
