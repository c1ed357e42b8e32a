// Finds which values of two tensors correspond, when the runtimes hold the same tensor in different layouts.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "common/base/observed.h"

namespace opscope {

// The tensors of a run have fixed sizes. Any other shape counts as empty.
inline int64_t element_count(const Dims& dims) { return product(dims).value_or(0); }

struct ShownTensor : ObservedTensor {
  std::vector<float> values;
};

// An order in which to visit a tensor's values.
class Walk {
 public:
  // An axis whose index i is at the offset (i / block) × block_stride + (i % block) × stride.
  struct Axis {
    int64_t size;
    int64_t stride;
    int64_t block = INT64_MAX;
    int64_t block_stride = 0;

    int64_t offset(int64_t index) const { return index / block * block_stride + index % block * stride; }
  };

  Walk() = default;  // the order of the memory
  explicit Walk(std::vector<Axis> axes) : axes_(std::move(axes)) {}

  int64_t offset(int64_t step) const;
  // Writes the offsets of the steps from `first` on.
  void fill_offsets(int64_t first, std::span<int64_t> offsets) const;

 private:
  std::vector<Axis> axes_;  // the slowest first
};

// Two walks whose nth steps reach the same element of the tensor.
struct Arrangement {
  std::array<Walk, 2> walks;
  int64_t count = 0;
  double correlation = 0;  // of a sample of the values; 0 if one side is constant

  // Calls `visit(offset_in_a, offset_in_b)` for each element.
  void for_each(auto visit) const {
    constexpr int64_t piece = 1024;
    std::array<std::array<int64_t, piece>, 2> offsets{};
    for (int64_t first = 0; first < count; first += piece) {
      const auto size = static_cast<size_t>(std::min(piece, count - first));
      for (const size_t side : {0, 1}) walks[side].fill_offsets(first, std::span(offsets[side]).first(size));
      for (size_t i = 0; i < size; ++i) visit(offsets[0][i], offsets[1][i]);
    }
  }
};

// Whether tensors of these shapes could be one tensor in two layouts.
bool may_be_same_tensor(const Dims& a, const Dims& b);

// Tries every order of the axes that fits the shapes, and channels that are stored in padded blocks of 8 or 16. Shapes
// alone cannot decide, since axes may have equal sizes, so it takes the layout in which the values correlate best.
std::optional<Arrangement> find_arrangement(const ShownTensor& a, const ShownTensor& b);

}  // namespace opscope
