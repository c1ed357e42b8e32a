#include "outside/sampling/python_frames.h"

#include <boost/locale/encoding_utf.hpp>

#include "common/base/text.h"

namespace opscope::sampling {

namespace {

using cpython::Layout;
using cpython::SizedObject;

constexpr size_t most_python_threads = 4096;
constexpr size_t most_codes = 50'000;
constexpr uint64_t longest_line_table = 4 << 20;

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
  const Layout* layout =
      cpython::layout_of(minor, frames.pointer_at(frames.runtime_.address + cpython::free_threaded_offset));
  if (layout == nullptr)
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
       state = pointer_at(state + cpython::next_thread_offset))
    threads.push_back({memory_.read<pid_t>(pointer_at(state + layout_->pthread) + id_in_pthread_), state});
  return threads;
}

std::optional<std::string> PythonFrames::text_at(uint64_t address) const {
  const auto text = memory_.read<SizedObject>(address);
  if (text.type != text_type_ || !text.is_plain_text()) return std::nullopt;
  const uint64_t character_bytes = text.character_bytes();
  const uint64_t start = address + layout_->characters_in(text);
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
  if (!name || !file || !memory_.read_into(identity[2] + cpython::bytes_data_offset, table)) return nullptr;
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
  location.line = layout_->line_of(code->line_table, location.line, code_address, instruction);
  return location;
}

}  // namespace opscope::sampling
