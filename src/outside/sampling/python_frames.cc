#include "outside/sampling/python_frames.h"

#include <boost/locale/encoding_utf.hpp>

#include "common/base/text.h"

namespace opscope::sampling {

// Offsets in CPython's structs. They are the same on x86-64 and AArch64.
struct PythonLayout {
  int minor;
  uint64_t first_interpreter, first_thread;  // From 3.13 on, the runtime holds these two offsets at these places.
  uint64_t pthread, frame;                   // in a thread's state
  std::optional<uint64_t> frame_in_c_frame;  // If it is set, `frame` leads to a _PyCFrame.
  uint64_t code, instruction;                // in a frame
  uint64_t name, file, line_table, first_line, bytecode;  // in a code object
  uint64_t ascii_text, other_text;                        // in a string
};

namespace {

constexpr auto python_layouts = std::to_array<PythonLayout>({
    {10, 32, 8, 176, 24, std::nullopt, 32, 96, 112, 104, 120, 40, 0, 48, 72},
    {11, 40, 16, 152, 56, 8, 32, 56, 128, 112, 136, 72, 184, 48, 72},
    {12, 40, 72, 136, 56, 0, 0, 56, 128, 112, 136, 68, 192, 40, 56},
    {13, 40, 72, 152, 72, std::nullopt, 0, 56, 128, 112, 136, 68, 200, 40, 56},
});
constexpr uint64_t next_thread_offset = 8;
constexpr uint64_t free_threaded_offset = 16;  // in the runtime, from 3.13 on
constexpr uint64_t bytes_data_offset = 32;

constexpr size_t most_python_threads = 4096;
constexpr size_t most_codes = 50'000;
constexpr uint64_t longest_text = 4096;
constexpr uint64_t longest_line_table = 4 << 20;

// The start of a string or of a bytes object.
struct SizedObject {
  uint64_t references, type, size, hash, state;
};

// In 3.10, each entry has the length of some bytecode, and the change of line before it.
int line_in_pairs(std::string_view table, int line, int64_t instruction) {
  constexpr int8_t no_line = -128;
  for (int64_t end = 0; table.size() >= 2; table.remove_prefix(2)) {
    const auto change = static_cast<int8_t>(table[1]);
    end += static_cast<uint8_t>(table[0]);
    if (change != no_line) line += change;
    if (2 * instruction < end) return change == no_line ? 0 : line;
  }
  return 0;
}

int signed_varint(std::string_view bytes) {
  uint32_t value = 0;
  for (size_t i = 0; i < std::min<size_t>(bytes.size(), 5); ++i) {
    value |= (static_cast<uint32_t>(bytes[i]) & 63) << (6 * i);
    if ((bytes[i] & 64) == 0) break;
  }
  return static_cast<int>(value >> 1) * ((value & 1) != 0 ? -1 : 1);
}

// From 3.11 on, only the first byte of an entry has its top bit set. It holds the entry's form and its length.
int line_in_locations(std::string_view table, int64_t line, int64_t instruction) {
  constexpr int first_one_line_form = 10;
  constexpr int first_varint_form = 13;
  constexpr int no_line_form = 15;
  int64_t end = 0;
  for (size_t at = 0; at < table.size(); ++at) {
    const auto first = static_cast<uint8_t>(table[at]);
    if (first < 128) continue;
    const int form = first >> 3 & 15;
    if (form >= first_one_line_form && form < no_line_form)
      line += form < first_varint_form ? form - first_one_line_form : signed_varint(table.substr(at + 1));
    end += (first & 7) + 1;
    if (instruction < end) return form == no_line_form ? 0 : static_cast<int>(line);
  }
  return 0;
}

template <class Character>
std::optional<std::string> utf8_at(const ProcessMemory& memory, uint64_t address, uint64_t length) {
  std::vector<Character> stored(length);
  if (!memory.read_into(address, {reinterpret_cast<char*>(stored.data()), length * sizeof(Character)}))
    return std::nullopt;
  return boost::locale::conv::utf_to_utf<char>(std::u32string(stored.begin(), stored.end()));
}

}  // namespace

Result<std::optional<PythonFrames>> PythonFrames::open(pid_t process) {
  auto memory = ProcessMemory::open(process);
  if (!memory && (errno == ENOENT || errno == ESRCH)) return std::nullopt;
  if (!memory) return fail_errno(ErrorId::forbidden, "its memory cannot be read");
  PythonFrames frames(std::move(*memory));
  const std::vector<LoadedImage> images = frames.memory_.images();
  const auto find = [&](std::string_view name) {
    for (const LoadedImage& image : images) {
      const std::string file = Path(image.path).filename();
      if (!contains(file, "python") && !file.starts_with("libc.so") && !file.starts_with("libc-2.")) continue;
      if (const auto symbol = frames.memory_.find_symbol(image, name)) return *symbol;
    }
    return LoadedSymbol();
  };
  frames.runtime_ = find("_PyRuntime");
  // The C library tells debuggers where a thread's id is: this is its size, its count and its offset.
  const uint64_t id_field = find("_thread_db_pthread_tid").address;
  if (frames.runtime_.address == 0 || find("__libc_start_main").address == 0) return std::nullopt;
  if (id_field == 0) return fail(ErrorId::unsupported, "its C library is older than glibc 2.34");
  frames.id_in_pthread_ = frames.memory_.read<std::array<uint32_t, 3>>(id_field)[2];
  frames.code_type_ = find("PyCode_Type").address;
  frames.text_type_ = find("PyUnicode_Type").address;

  // Py_Version came with 3.11, and Py_NewRef with 3.10.
  const uint64_t version = find("Py_Version").address;
  int minor = find("Py_NewRef").address != 0 ? 10 : 0;
  if (version != 0) minor = static_cast<int>(frames.pointer_at(version) >> 16 & 0xff);
  const auto* layout = std::ranges::find(python_layouts, minor, &PythonLayout::minor);
  if (layout == python_layouts.end() ||
      (minor >= 13 && frames.pointer_at(frames.runtime_.address + free_threaded_offset) != 0))
    return fail(ErrorId::unsupported, "only CPython 3.10 to 3.13, with its interpreter lock, can be read");
  frames.layout_ = layout;
  const auto offset = [&](uint64_t at) { return minor >= 13 ? frames.pointer_at(frames.runtime_.address + at) : at; };
  frames.first_interpreter_ = offset(layout->first_interpreter);
  frames.first_thread_ = offset(layout->first_thread);
  return std::optional(std::move(frames));
}

std::vector<PythonFrames::Thread> PythonFrames::threads() const {
  // The main interpreter is next to the newest in the runtime.
  const uint64_t interpreter = pointer_at(runtime_.address + first_interpreter_ + sizeof(uint64_t));
  std::vector<Thread> threads;
  for (uint64_t state = pointer_at(interpreter + first_thread_); state != 0 && threads.size() < most_python_threads;
       state = pointer_at(state + next_thread_offset))
    threads.push_back({memory_.read<pid_t>(pointer_at(state + layout_->pthread) + id_in_pthread_), state});
  return threads;
}

std::optional<std::string> PythonFrames::text_at(uint64_t address) const {
  const auto text = memory_.read<SizedObject>(address);
  const uint64_t character_bytes = text.state >> 2 & 7;
  const bool is_compact = (text.state >> 5 & 1) != 0;
  const bool is_ascii = (text.state >> 6 & 1) != 0;
  if (text.type != text_type_ || !is_compact || text.size > longest_text) return std::nullopt;
  const uint64_t start = address + (is_ascii ? layout_->ascii_text : layout_->other_text);
  if (character_bytes == 1) return utf8_at<uint8_t>(memory_, start, text.size);
  if (character_bytes == 2) return utf8_at<uint16_t>(memory_, start, text.size);
  return utf8_at<uint32_t>(memory_, start, text.size);
}

const PythonFrames::Code* PythonFrames::code_at(uint64_t address) {
  const auto words = memory_.read<std::array<uint64_t, 18>>(address);
  if (words[1] != code_type_) return nullptr;
  const auto word_at = [&](uint64_t offset) { return words[offset / sizeof(uint64_t)]; };
  const std::array identity = {word_at(layout_->name), word_at(layout_->file), word_at(layout_->line_table)};
  const auto first_line = static_cast<int>(word_at(layout_->first_line) >> (layout_->first_line % 8 * 8));
  // Another code object may have been given the address of one that was freed.
  const auto known = codes_.find(address);
  if (known != codes_.end() && known->second.identity == identity && known->second.first_line.line == first_line)
    return &known->second;

  const auto name = text_at(identity[0]);
  const auto file = text_at(identity[1]);
  std::string table(std::min(memory_.read<SizedObject>(identity[2]).size, longest_line_table), '\0');
  if (!name || !file || !memory_.read_into(identity[2] + bytes_data_offset, table)) return nullptr;
  if (codes_.size() >= most_codes) codes_.clear();
  return &(codes_[address] = {identity, {*name, *file, first_line}, std::move(table)});
}

std::optional<CodeLocation> PythonFrames::innermost_frame(const Thread& thread) {
  uint64_t frame = pointer_at(thread.state + layout_->frame);
  if (layout_->frame_in_c_frame) frame = pointer_at(frame + *layout_->frame_in_c_frame);
  // One read gives the code and the place in it as they were at one moment.
  const auto words = memory_.read<std::array<uint64_t, 13>>(frame);
  const uint64_t code_address = words[layout_->code / sizeof(uint64_t)];
  const uint64_t instruction = words[layout_->instruction / sizeof(uint64_t)];
  const Code* code = code_at(code_address);
  if (code == nullptr) return std::nullopt;
  CodeLocation location = code->first_line;
  location.line = layout_->minor == 10
                      ? line_in_pairs(code->line_table, location.line, static_cast<int32_t>(instruction))
                      : line_in_locations(code->line_table, location.line,
                                          static_cast<int64_t>(instruction - code_address - layout_->bytecode) / 2);
  return location;
}

}  // namespace opscope::sampling
