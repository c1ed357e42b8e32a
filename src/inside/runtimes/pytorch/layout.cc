#include "inside/runtimes/pytorch/layout.h"

#include <algorithm>

#include "common/graph/torch_operators.h"

namespace opscope::pytorch {
namespace {

// Finds the offset of RecordFunction's inputs. They follow its sequence number, which in a new object is the first word
// that equals -1.
Result<size_t> find_inputs_word(const Library& library, Construct* construct) {
  auto* destroy = library.find<void(void*)>("_ZN2at14RecordFunctionD1Ev");
  if (destroy == nullptr) return fail(ErrorId::unsupported, "it has no RecordFunction");
  alignas(16) std::array<int64_t, 256> object{};
  construct(object.data(), user_scope);
  const auto word = static_cast<size_t>(std::ranges::find(object, -1) - object.begin()) + 1;
  const bool scope_in_place = (object[12] & 0xff) == user_scope;
  destroy(object.data());
  // The offset is 23 words with libstdc++'s old string ABI, and 26 with the new one.
  if (!scope_in_place || (word != 23 && word != 26))
    return fail(ErrorId::unsupported, "its RecordFunction has a layout that we do not know");
  return word;
}

// Finds the offset of TensorImpl's sizes, by searching the undefined tensor for its known rank 1, size 0 and stride 1.
Result<size_t> find_sizes_word() {
  constexpr std::array<int64_t, 7> sizes = {1, 0, 0, 0, 0, 0, 1};
  const auto* undefined = find_anywhere<const int64_t>("_ZN3c1019UndefinedTensorImpl10_singletonE");
  for (size_t word = 4; undefined != nullptr && word < 12; ++word) {
    if (std::ranges::equal(sizes, std::span(undefined + word, sizes.size()))) return word;
  }
  return fail(ErrorId::unsupported, "its tensors have a layout that we do not know");
}

}  // namespace

Tensor TensorFields::tensor() const {
  const ElementType type = torch::element_type(scalar_type);
  if (type == ElementType::unknown || product(sizes()) != elements) return {};
  return {type, {sizes().begin(), sizes().end()}};
}

// The inputs are followed by a std::unordered_map of keyword arguments, and then by the outputs' std::vector. An
// operator's map is empty, so it is known by its pointer to its own last word.
std::span<const Value> Layout::outputs(const RecordFunction& call) const {
  constexpr size_t map_words = 7;
  const auto* map = reinterpret_cast<const uintptr_t*>(&call) + inputs_word_ + 2;
  if (map[0] != reinterpret_cast<uintptr_t>(&map[map_words - 1])) return {};
  return {reinterpret_cast<const Value*>(map[map_words]), reinterpret_cast<const Value*>(map[map_words + 1])};
}

Result<Layout> Layout::find(const Library& library, Construct* construct) {
  Layout layout;
  layout.inputs_word_ = TRY(find_inputs_word(library, construct));
  layout.sizes_word_ = TRY(find_sizes_word());
  return layout;
}

}  // namespace opscope::pytorch
