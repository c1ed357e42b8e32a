#include "inside/allocations/python_origins.h"

#include <pthread.h>

#include "common/base/cpython.h"
#include "common/base/text.h"
#include "common/tracefile/intern.h"
#include "inside/probe/probe.h"

namespace opscope::allocations {
namespace {

constexpr int most_frames = 256;

struct Interpreter {
  int (*is_initialized)();
  uintptr_t (*state_of_this_thread)();
  const cpython::Layout* layout;  // null if its frames cannot be read
  uintptr_t code_type;
  uintptr_t text_type;
};

struct Frame {
  uintptr_t code = 0;
  uint64_t instruction = 0;
};

constinit std::atomic<const Interpreter*> interpreter = nullptr;
constinit std::atomic<bool> was_initialized = false;

template <class T = uintptr_t>
const T& read(uintptr_t address) {
  return *reinterpret_cast<const T*>(address);
}

std::string text_at(const Interpreter& python, uintptr_t address) {
  const auto& text = read<cpython::SizedObject>(address);
  if (text.type != python.text_type || !text.is_plain_text()) return "?";
  std::u32string characters(text.size, 0);
  const uintptr_t start = address + python.layout->characters_in(text);
  for (size_t i = 0; i < characters.size(); ++i) {
    std::memcpy(&characters[i], &read<char>(start + i * text.character_bytes()), text.character_bytes());
    if (characters[i] >= 0xd800 && characters[i] < 0xe000) characters[i] = U'\ufffd';  // a byte that was not UTF-8
  }
  return Path(characters).native();
}

// Whether a file is Python's own or an installed package's. The answer is cached in the lowest bit of its address.
bool is_library(const Interpreter& python, uintptr_t file) {
  static constinit std::array<std::atomic<uintptr_t>, 1021> answers{};
  std::atomic<uintptr_t>& answer = answers[file % answers.size()];
  if (const uintptr_t known = answer.load(std::memory_order_relaxed); (known | 1) == (file | 1))
    return (known & 1) != 0;
  const std::string path = text_at(python, file);
  const bool is_built_in = path.starts_with('<') && !one_of(path, {"<string>", "<stdin>"});
  const bool found = is_built_in || contains(path, "-packages/") || contains(path, "/lib/python3");
  answer.store(file | (found ? 1 : 0), std::memory_order_relaxed);
  return found;
}

// Python frees the states of daemon threads as it shuts down, so what is read from one counts only if Python is still
// running afterwards. Their frames are never freed.
uintptr_t innermost_frame(const Interpreter& python) {
  const uintptr_t state = python.is_initialized() != 0 ? python.state_of_this_thread() : 0;
  if (state == 0 || read<pthread_t>(state + python.layout->pthread) != pthread_self()) return 0;
  uintptr_t frame = read(state + python.layout->frame);
  if (python.layout->frame_in_c_frame && frame != 0 && python.is_initialized() != 0)
    frame = read(frame + *python.layout->frame_in_c_frame);
  return python.is_initialized() != 0 ? frame : 0;
}

AllocationOrigin describe_frames(const Interpreter& python, Frame own, Frame innermost) {
  const cpython::Layout& layout = *python.layout;
  const uintptr_t table = read(own.code + layout.line_table);
  const int line =
      layout.line_of({&read<char>(table + cpython::bytes_data_offset), read<cpython::SizedObject>(table).size},
                     read<int>(own.code + layout.first_line), own.code, own.instruction);
  return {
      .location = {text_at(python, read(own.code + layout.name)), text_at(python, read(own.code + layout.file)), line},
      .is_python = true,
      .library_function = own.code != innermost.code ? text_at(python, read(innermost.code + layout.name)) : ""};
}

// A library that the program does not link might be unloaded again.
bool links_python(const Library& program) {
  return program.exports("Py_IsInitialized") || std::ranges::any_of(program.relocations, [&](const auto& relocations) {
           return std::ranges::any_of(relocations,
                                      [&](const auto& one) { return program.name_in(one).starts_with("Py_"); });
         });
}

}  // namespace

void look_for_python(std::span<const Library> libraries) {
  static constinit bool has_looked = false;
  if (std::exchange(has_looked, true) || !links_python(libraries[0])) return;
  const auto library =
      std::ranges::find_if(libraries, [](const Library& one) { return one.exports("Py_IsInitialized"); });
  if (library == libraries.end()) return;
  // A program may hold the copy of a library's variable that is really used, so the first definition counts.
  const auto address_of = [&](std::string_view name) {
    const auto owner = std::ranges::find_if(libraries, [&](const Library& one) { return one.exports(name); });
    return owner == libraries.end() ? 0 : reinterpret_cast<uintptr_t>(owner->template find<char>(name));
  };
  Interpreter found{.is_initialized = library->find<int()>("Py_IsInitialized"),
                    .state_of_this_thread = library->find<uintptr_t()>("PyGILState_GetThisThreadState"),
                    .code_type = address_of("PyCode_Type"),
                    .text_type = address_of("PyUnicode_Type")};
  // Py_Version came with 3.11, and Py_NewRef with 3.10.
  int minor = library->exports("Py_NewRef") ? 10 : 0;
  if (const auto* version = library->find<const uint64_t>("Py_Version"))
    minor = static_cast<int>(*version >> 16 & 0xff);
  if (const auto runtime = reinterpret_cast<uintptr_t>(library->find<char>("_PyRuntime"));
      runtime != 0 && found.state_of_this_thread != nullptr)
    found.layout = cpython::layout_of(minor, read(runtime + cpython::free_threaded_offset));
  interpreter = new Interpreter(found);
}

uint32_t python_origin() {
  const Interpreter* python = interpreter.load(std::memory_order_acquire);
  if (python == nullptr || python->layout == nullptr) return 0;
  const cpython::Layout& layout = *python->layout;
  Frame innermost;
  Frame own;
  uintptr_t frame = innermost_frame(*python);
  for (int depth = 0; frame != 0 && own.code == 0 && depth < most_frames;
       ++depth, frame = read(frame + layout.caller)) {
    const Frame found{read(frame + layout.code), layout.minor == 10 ? read<uint32_t>(frame + layout.instruction)
                                                                    : read(frame + layout.instruction)};
    if (found.code == 0 || read<cpython::SizedObject>(found.code).type != python->code_type) continue;
    if (innermost.code == 0) innermost = found;
    if (!is_library(*python, read(found.code + layout.file))) own = found;
  }
  if (innermost.code == 0) return 0;
  if (own.code == 0) own = innermost;

  // Another code object may be given the address of one that was freed.
  recorder::Fingerprint fingerprint;
  fingerprint.add(attachment.number)
      .add(own.code)
      .add(own.instruction)
      .add(innermost.code)
      .add(read(innermost.code + layout.name));
  for (const uint64_t member : {layout.name, layout.file, layout.line_table}) fingerprint.add(read(own.code + member));
  return recorder::intern(fingerprint, [&] { return describe_frames(*python, own, innermost); });
}

bool has_python_just_ended() {
  const Interpreter* python = interpreter.load(std::memory_order_acquire);
  if (python == nullptr) return false;
  const bool is_initialized = python->is_initialized() != 0;
  if (is_initialized == was_initialized.load(std::memory_order_relaxed)) return false;
  return was_initialized.exchange(is_initialized) && !is_initialized;
}

}  // namespace opscope::allocations
