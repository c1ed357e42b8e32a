#include "inside/runtimes/onnxruntime/kernels.h"

#include <algorithm>
#include <utility>

namespace opscope::onnxruntime {
namespace {

constexpr std::string_view kernel_class = "N11onnxruntime8OpKernelE";
constexpr std::string_view arena_class = "N11onnxruntime8BFCArenaE";

// Searches a library's RELRO segment for a class and its subclasses.
//
// In the Itanium C++ ABI, a type_info begins with {vtable, name}. If the class has one public base at offset 0, a
// pointer to the base's type_info follows. Otherwise there follow {flags and number of bases}, and then {type_info,
// offset << 8} for each base.
class Rtti {
 public:
  explicit Rtti(const Library& library) : library_(library), words_(library.relro()) {
    for (size_t i = 0; i < words_.size(); ++i) {
      if (is_word(words_[i])) references_.emplace_back(words_[i], i);
    }
    std::ranges::sort(references_);
  }

  std::vector<uintptr_t*> vtables_of(std::string_view base) {
    for (size_t i = 1; i < words_.size(); ++i) {
      // Following every pointer would read many pages into memory. A name in a type_info comes after a pointer to data,
      // so testing the previous word first rules most of them out.
      const bool after_data = words_[i - 1] > 4096 && !is_code(words_[i - 1]);
      if (after_data && is_name(words_[i], base)) visit(i - 1, 0);
    }
    std::ranges::sort(vtables_);
    vtables_.erase(std::ranges::unique(vtables_).begin(), vtables_.end());
    return vtables_;
  }

 private:
  using Reference = std::pair<uintptr_t, size_t>;  // The address that a word points to, and that word's index.

  bool is_word(uintptr_t address) const {
    return address - reinterpret_cast<uintptr_t>(words_.data()) < words_.size_bytes();
  }

  bool is_code(uintptr_t address) const { return library_.is_code(address); }
  bool is_name(uintptr_t address, std::string_view start) const { return library_.holds_text(address, start); }

  // The mangled name of a class in a namespace begins with 'N', and all kernels are in one. GCC puts '*' before the
  // name of a class in an unnamed namespace.
  bool is_type_info(size_t at) const { return is_name(words_[at + 1], "N") || is_name(words_[at + 1], "*N"); }

  // Collects the vtables of the class whose type_info is at index `type`, and of its subclasses. `offset` is the
  // position of the base within an object of that class.
  void visit(size_t type, intptr_t offset) {
    const auto address = reinterpret_cast<uintptr_t>(&words_[type]);
    for (const auto& [target, at] : std::ranges::equal_range(references_, address, {}, &Reference::first)) {
      if (at < 2 || at + 1 + compute_slot >= words_.size()) continue;
      // A vtable is preceded by {offset to the object's start, type_info}.
      if (static_cast<intptr_t>(words_[at - 1]) == -offset && is_code(words_[at + 1 + delete_slot]) &&
          is_code(words_[at + 1 + compute_slot])) {
        vtables_.push_back(&words_[at + 1]);
      } else if (is_type_info(at - 2)) {
        visit(at - 2, offset);
      } else {
        visit_class_with_several_bases(at, offset);
      }
    }
  }

  // Visits a subclass that has several bases, such as Gemm. `base` is the index of one entry in its list of bases.
  void visit_class_with_several_bases(size_t base, intptr_t offset) {
    constexpr size_t most_bases = 8;
    for (size_t position = 0; position < most_bases && base >= 3 + 2 * position; ++position) {
      const size_t type = base - 3 - 2 * position;
      const size_t bases = words_[type + 2] >> 32;
      if (bases > position && bases <= most_bases && is_type_info(type)) {
        const bool is_virtual = (words_[base + 1] & 1) != 0;
        if (!is_virtual) visit(type, offset + (static_cast<intptr_t>(words_[base + 1]) >> 8));
        return;
      }
    }
  }

  const Library& library_;
  std::span<uintptr_t> words_;
  std::vector<Reference> references_;
  std::vector<uintptr_t*> vtables_;
};

std::string_view class_name(const uintptr_t* vtable) { return reinterpret_cast<const char* const*>(vtable[-1])[1]; }

}  // namespace

std::vector<uintptr_t*> find_kernel_vtables(const Library& library) { return Rtti(library).vtables_of(kernel_class); }

// The arena of GPUs is a subclass. It overrides the two functions between Alloc and Free, which confirms their places.
uintptr_t* find_arena_vtable(const Library& library) {
  std::vector<uintptr_t*> found = Rtti(library).vtables_of(arena_class);
  if (found.size() != 2) return nullptr;
  if (class_name(found[0]) != arena_class) std::swap(found[0], found[1]);
  const auto differs = [&](size_t slot) { return found[0][slot] != found[1][slot]; };
  return differs(arena_take_slot + 1) && differs(arena_return_slot - 1) && !differs(arena_return_slot + 1) ? found[0]
                                                                                                           : nullptr;
}

bool computes_on_cpu(const Kernel* kernel) {
  const std::string_view name = class_name(kernel->vtable);
  return !contains(name, "FunctionKernel") && !contains(name, "PluginEp") && !contains(name, "webgpu");
}

// Before it loads a provider, the runtime gives libonnxruntime_providers_shared.so a pointer to one of its own objects.
const void* host_of_providers() {
  auto* get_host = find_anywhere<const void*()>("Provider_GetHost");
  return get_host != nullptr ? get_host() : nullptr;
}

}  // namespace opscope::onnxruntime
