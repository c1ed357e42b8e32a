// All that opscope assumes about CPython's private layout, as checked on 3.10.13, 3.11.7, 3.12.1 and 3.13.0. The
// offsets are the same on x86-64 and AArch64.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace opscope::cpython {

inline constexpr uint64_t next_thread_offset = 8;
inline constexpr uint64_t free_threaded_offset = 16;  // in the runtime, from 3.13 on
inline constexpr uint64_t bytes_data_offset = 32;

// The start of a string or of a bytes object.
struct SizedObject {
  uint64_t references, type, size, hash, state;

  // Whether a string is short enough for a name, and has its characters right after it.
  bool is_plain_text() const { return (state >> 5 & 1) != 0 && size <= 4096; }
  bool is_ascii() const { return (state >> 6 & 1) != 0; }
  uint64_t character_bytes() const { return state >> 2 & 7; }
};

struct Layout {
  int minor;
  uint64_t first_interpreter, first_thread;  // From 3.13 on, the runtime holds these two offsets at these places.
  uint64_t pthread, frame;                   // in a thread's state
  std::optional<uint64_t> frame_in_c_frame;  // If it is set, `frame` leads to a _PyCFrame.
  uint64_t code, instruction, caller;        // in a frame
  uint64_t name, file, line_table, first_line, bytecode;  // in a code object
  uint64_t ascii_text, other_text;                        // in a string

  uint64_t characters_in(const SizedObject& text) const { return text.is_ascii() ? ascii_text : other_text; }

  // The line that a frame is in, or 0. `word` is what the frame holds at the offset `instruction`.
  int line_of(std::string_view table, int first, uint64_t code_address, uint64_t word) const;
};

// Returns null for a release that is not known, and for a build without the interpreter's lock. `free_threaded` is what
// the runtime holds at `free_threaded_offset`.
const Layout* layout_of(int minor, uint64_t free_threaded);

}  // namespace opscope::cpython
