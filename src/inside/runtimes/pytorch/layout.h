// All that we assume of PyTorch's private layout. Checked on 2.4 to 2.15, on x86-64 and AArch64.
// The offsets that move between builds are found in objects that the library itself has made.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include "common/base/result.h"
#include "common/base/tensor.h"
#include "inside/probe/library.h"

namespace opscope::pytorch {

struct RecordFunction;

// at::ObserverContext: what a start callback hands to its end callback.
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
};

// std::optional<at::StepCallbacks>. We never read it. It comes back through a hidden reference.
struct StepCallbacks {
  std::array<uintptr_t, 64> more_than_its_size;
  ~StepCallbacks() {}  // NOLINT(modernize-use-equals-default): a defaulted one would be trivial
};

// c10::IValue
struct Value {
  int64_t payload;
  uint32_t tag;

  bool is_tensor() const { return tag == 1; }
  bool is_integer() const { return tag == 5; }
  // A tag was inserted before these two at 2.9, so each has two numbers. That is safe only among
  // arguments that cannot be their neighbours: symbolic flags, tuples, blobs and dictionaries.
  bool is_flag() const { return tag == 9 || tag == 10; }
  bool is_list() const { return tag == 13 || tag == 14; }

  std::span<const Value> elements() const {
    const auto* list = reinterpret_cast<const Value* const*>(payload);  // vtable, counts, then a std::vector
    return {list[2], list[3]};
  }
};

// c10::TensorImpl, from its sizes on.
struct TensorFields {
  static constexpr size_t inline_rank = 5;

  size_t rank;
  std::array<int64_t, 2 * inline_rank> sizes_and_strides;  // or a pointer to them
  int64_t storage_offset;
  int64_t elements;
  uint16_t scalar_type;

  std::span<const int64_t> sizes() const {
    return {rank <= inline_rank ? sizes_and_strides.data() : reinterpret_cast<const int64_t*>(sizes_and_strides[0]),
            rank};
  }
  // Unknown when it is undefined, or keeps its sizes elsewhere as nested and symbolic tensors do.
  Tensor tensor() const;
};

// The library's own getters would be slower, and log to standard error when they meet such a tensor.
class Layout {
 public:
  // The library's constructors must have run.
  static Result<Layout> find(const Library& library);

  std::span<const Value> inputs(const RecordFunction& call) const {
    const auto* words = reinterpret_cast<const uintptr_t*>(&call) + inputs_word_;
    return {reinterpret_cast<const Value*>(words[0]), words[1]};
  }
  const TensorFields& fields(const Value& tensor) const {
    return *reinterpret_cast<const TensorFields*>(reinterpret_cast<const uintptr_t*>(tensor.payload) + sizes_word_);
  }

 private:
  size_t inputs_word_ = 0;
  size_t sizes_word_ = 0;
};

}  // namespace opscope::pytorch
