// All that the probe assumes about PyTorch's private layout. It was checked on 2.4 to 2.15, on x86-64 and AArch64. The
// offsets that differ between builds are found at run time, by inspecting objects that the library has made.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include "common/base/result.h"
#include "common/base/tensor.h"
#include "inside/probe/library.h"

namespace opscope::pytorch {

struct RecordFunction;
using Construct = void(void* record_function, uint8_t scope);

// at::ObserverContext, which a start callback passes to its end callback.
struct Context {
  virtual ~Context() = default;
};

// at::RecordScope
inline constexpr size_t scope_count = 10;
inline constexpr size_t torchscript_scope = 2;
inline constexpr size_t user_scope = 7;

// at::RecordFunctionCallback
struct Callback {
  std::unique_ptr<Context> (*start)(const RecordFunction&);
  void (*end)(const RecordFunction&, Context*);
  double probability = 1;
  std::array<bool, scope_count> scopes{};
  bool needs_inputs = false;
  bool needs_outputs = false;
  bool needs_ids = false;
  // This is passed by value. If a release adds members, it reads zeros for them and not the rest of the stack.
  std::array<bool, 256> room_to_grow{};
};

// std::optional<at::StepCallbacks>. Its non-trivial destructor makes the ABI return it in memory, as the real one is.
struct StepCallbacks {
  struct Pair {
    decltype(Callback::start) start;
    decltype(Callback::end) end;
  };

  const Pair* first;
  uint32_t count;
  uint32_t capacity;
  std::array<Pair, 4> own_pairs;
  uint64_t thread;
  uint64_t scope_and_needs;
  bool has_value;
  std::array<uintptr_t, 51> room_to_grow;

  ~StepCallbacks() {}  // NOLINT(modernize-use-equals-default): a defaulted one would be trivial

  // If this is true, clearing `has_value` drops the callback and leaks nothing.
  bool holds_only(decltype(Callback::start) start) const {
    return has_value && first == own_pairs.data() && count == 1 && capacity == own_pairs.size() &&
           first->start == start;
  }
};

// A c10::SymInt holds either an integer or, as a very negative number, the address of an expression.
inline bool is_symbolic(int64_t symbolic_integer) { return symbolic_integer < -(int64_t{1} << 62); }

// c10::IValue
struct Value {
  int64_t payload;
  uint32_t tag;

  bool is_tensor() const { return tag == 1; }
  bool is_integer() const { return tag == 5; }
  // PyTorch 2.9 renumbered the tags of booleans and lists, so is_flag() and is_list() accept both the old and the new
  // number. They can therefore also match a symbolic boolean, a tuple, a blob or a dictionary. Use them only on
  // arguments that cannot have those types.
  bool is_flag() const { return tag == 9 || tag == 10; }
  bool is_list() const { return tag == 13 || tag == 14; }

  std::span<const Value> elements() const {
    // A ListImpl has a vtable, reference counts and then a std::vector.
    const auto* list = reinterpret_cast<const Value* const*>(payload);
    return {list[2], list[3]};
  }
};

// The members of c10::TensorImpl, starting at its sizes.
struct TensorFields {
  static constexpr size_t inline_rank = 5;

  size_t rank;
  // If the rank exceeds inline_rank, the first word is instead a pointer to the sizes and strides.
  std::array<int64_t, 2 * inline_rank> sizes_and_strides;
  int64_t storage_offset;
  int64_t elements;
  uint16_t scalar_type;

  std::span<const int64_t> sizes() const {
    return {rank <= inline_rank ? sizes_and_strides.data() : reinterpret_cast<const int64_t*>(sizes_and_strides[0]),
            rank};
  }
  std::span<const int64_t> strides() const { return {sizes().data() + std::max(rank, inline_rank), rank}; }
  // Returns the element type and sizes. Both are unknown for an undefined tensor, and for one that keeps its sizes
  // elsewhere, as nested and symbolic tensors do.
  Tensor tensor() const;
};

// Reads calls and tensors directly from memory. PyTorch's own getters are slower, and they log to standard error for
// nested and symbolic tensors.
class Layout {
 public:
  // Call this only after the library's constructors have run. `construct` is RecordFunction's real constructor.
  static Result<Layout> find(const Library& library, Construct* construct);

  std::span<const Value> inputs(const RecordFunction& call) const {
    const auto* words = reinterpret_cast<const uintptr_t*>(&call) + inputs_word_;
    return {reinterpret_cast<const Value*>(words[0]), words[1]};
  }
  // The values that a call has returned. Only an end callback with `needs_outputs` may ask. It is empty if this
  // release keeps them elsewhere.
  std::span<const Value> outputs(const RecordFunction& call) const;
  // A tensor and all its views have one storage. A TensorImpl points to it after its vtable and reference counts.
  static const void* storage_of(const Value& tensor) { return reinterpret_cast<const void* const*>(tensor.payload)[2]; }
  const TensorFields& fields(const Value& tensor) const {
    return *reinterpret_cast<const TensorFields*>(reinterpret_cast<const uintptr_t*>(tensor.payload) + sizes_word_);
  }

 private:
  size_t inputs_word_ = 0;
  size_t sizes_word_ = 0;
};

// The layout of the loaded PyTorch. It is null until the probe has recorded an operator, and if the probe refused.
const Layout* found_layout();

}  // namespace opscope::pytorch
