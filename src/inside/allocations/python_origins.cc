#include "inside/allocations/python_origins.h"

#include <pthread.h>

#include "common/base/cpython.h"
#include "common/base/text.h"
#include "common/tracefile/intern.h"
#include "inside/probe/probe.h"

namespace opscope::allocations {
namespace {

constexpr int most_frames = 256;
constexpr size_t pool_bytes = 1 << 20;  // CPython calls it an arena.

struct Interpreter {
  int (*is_initialized)();
  uintptr_t (*state_of_this_thread)();
  const cpython::Layout* layout;  // null if its frames cannot be read
  uintptr_t code_type;
  uintptr_t text_type;
  Library library;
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

// `text` is code that has no file. It is the program's own only if the program began in such code, as with python -c.
enum class Source : uint8_t { own, library, text };

// The answer is cached in the lowest bits of a key. Another name may be given the address of one that was freed.
Source source_of(const Interpreter& python, uintptr_t file) {
  constexpr uintptr_t bits = 3;
  static constinit std::array<std::atomic<uintptr_t>, 1021> answers{};
  const auto& name = read<cpython::SizedObject>(file);
  const uintptr_t key = file ^ (name.size ^ name.hash) << 32;
  std::atomic<uintptr_t>& answer = answers[file % answers.size()];
  if (const uintptr_t known = answer.load(std::memory_order_relaxed); (known & ~bits) == key)
    return static_cast<Source>(known & bits);
  const std::string path = text_at(python, file);
  const bool is_library = path.starts_with('<') || contains(path, "-packages/") || contains(path, "/lib/python3");
  Source source = is_library ? Source::library : Source::own;
  if (one_of(path, {"<string>", "<stdin>"})) source = Source::text;
  answer.store(key | static_cast<uintptr_t>(source), std::memory_order_relaxed);
  return source;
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
  const auto text_of = [&](Frame frame, uint64_t member) { return text_at(python, read(frame.code + member)); };
  const uintptr_t table = read(own.code + layout.line_table);
  const std::string_view lines(&read<char>(table + cpython::bytes_data_offset), read<cpython::SizedObject>(table).size);
  const int line = layout.line_of(lines, read<int>(own.code + layout.first_line), own.code, own.instruction);
  AllocationOrigin origin{.location = {text_of(own, layout.name), text_of(own, layout.file), line}, .is_python = true};
  if (own.code != innermost.code)
    origin.library_function =
        text_of(innermost, layout.file).starts_with("<frozen importlib") ? "import" : text_of(innermost, layout.name);
  return origin;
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
                    .text_type = address_of("PyUnicode_Type"),
                    .library = *library};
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
  Frame in_text;
  Source source = Source::library;  // that of the outermost frame so far
  uintptr_t frame = innermost_frame(*python);
  for (int depth = 0; frame != 0 && own.code == 0 && depth < most_frames;
       ++depth, frame = read(frame + layout.caller)) {
    const Frame found{read(frame + layout.code), layout.minor == 10 ? read<uint32_t>(frame + layout.instruction)
                                                                    : read(frame + layout.instruction)};
    if (found.code == 0 || read<cpython::SizedObject>(found.code).type != python->code_type) continue;
    if (innermost.code == 0) innermost = found;
    source = source_of(*python, read(found.code + layout.file));
    if (source == Source::own) own = found;
    if (source == Source::text && in_text.code == 0) in_text = found;
  }
  if (innermost.code == 0) return 0;
  if (own.code == 0) own = source == Source::text ? in_text : innermost;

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

uint32_t pool_origin(size_t mapped_bytes, const void* caller) {
  const Interpreter* python = interpreter.load(std::memory_order_acquire);
  if (mapped_bytes != pool_bytes || python == nullptr || !python->library.is_code(reinterpret_cast<uintptr_t>(caller)))
    return 0;
  return recorder::intern(recorder::Fingerprint().add(attachment.number).add(pools_of_python),
                          [] { return AllocationOrigin{.location = {.file = std::string(pools_of_python)}}; });
}

bool has_python_just_ended() {
  const Interpreter* python = interpreter.load(std::memory_order_acquire);
  if (python == nullptr) return false;
  const bool is_initialized = python->is_initialized() != 0;
  if (is_initialized == was_initialized.load(std::memory_order_relaxed)) return false;
  return was_initialized.exchange(is_initialized) && !is_initialized;
}

}  // namespace opscope::allocations
