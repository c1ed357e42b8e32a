// Reads the kind and the MACs of a kernel that Inductor generated from the kernel's source. Its name is not enough:
// that lists the operators which its values came from, so it may name a product that ran before it, or omit its own.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/saturating.h"
#include "common/base/vocabulary.h"

namespace opscope::inductor {

// A constant multiplied by some of a kernel's integer arguments.
struct SizeProduct {
  int64_t constant = 1;
  std::vector<size_t> positions;
};

struct GeneratedKernel {
  std::string name;
  Kind kind = Kind::compiled;    // That is the kind of a kernel whose source is missing or ambiguous.
  size_t tensors = 0;            // How many of its first parameters are pointers. It is known only for C++.
  bool has_fixed_sizes = false;  // It has no other parameters.
  std::optional<std::vector<SizeProduct>> products;  // Their sum is its MACs. It is absent if those are unknown.

  // `argument(position)` returns one of the call's integer arguments.
  std::optional<int64_t> macs(auto argument) const {
    if (!products) return std::nullopt;
    int64_t sum = 0;
    for (auto [product, positions] : *products) {
      for (const size_t position : positions) {
        if (__builtin_mul_overflow(product, argument(position), &product)) return std::nullopt;
      }
      sum = add(sum, product);
    }
    return sum;
  }
};

// `source` is in C++ or Triton. It is empty if it is missing.
GeneratedKernel describe_kernel(std::string_view name, std::string_view source);

// Cuts a package's C++ file into its kernels, by name. Each part includes the functions that only its kernel calls.
std::map<std::string_view, std::string_view> split_into_kernels(std::string_view file);

}  // namespace opscope::inductor
