#include "outside/accuracy/arrangement.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace opscope {
namespace {

using Axes = std::vector<Walk::Axis>;

constexpr size_t most_permuted_axes = 5;
constexpr std::array<int64_t, 2> channel_blocks = {8, 16};

// The axes of a plain tensor, without those of size 1.
Axes plain_axes(const Dims& dims) {
  Axes axes;
  int64_t stride = element_count(dims);
  for (const int64_t size : dims) {
    stride /= size;
    if (size > 1) axes.push_back({size, stride});
  }
  return axes;
}

// Reads `dims` as N × C/block × H × W × block, whose channels are padded. It is absent unless `count` values remain.
std::optional<Axes> blocked_axes(const Dims& dims, int64_t block, int64_t count) {
  if (dims.size() != 4 || dims[1] % block != 0) return std::nullopt;
  const int64_t area = dims[2] * dims[3];
  const int64_t channels = count / (dims[0] * area);
  if (channels * dims[0] * area != count || channels > dims[1] || channels <= dims[1] - block) return std::nullopt;
  return Axes{
      {dims[0], dims[1] * area}, {channels, 1, block, area * block}, {dims[2], dims[3] * block}, {dims[3], block}};
}

// Whether one list of axes only splits some axes of the other, as a reshape does.
bool is_reshaped(const Axes& a, const Axes& b) {
  const auto running_products = [](const Axes& axes) {
    Dims products = {1};
    for (const Walk::Axis& axis : axes) {
      if (axis.size > 1) products.push_back(products.back() * axis.size);
    }
    return products;
  };
  const Dims ours = running_products(a);
  const Dims theirs = running_products(b);
  return std::ranges::includes(ours, theirs) || std::ranges::includes(theirs, ours);
}

// Each order of the axes of the plain tensor `dims` that fits `target`.
std::vector<Axes> orders_that_fit(const Dims& dims, const Axes& target) {
  Axes axes = plain_axes(dims);
  std::vector<Axes> orders;
  do {
    if (is_reshaped(axes, target)) orders.push_back(axes);
  } while (axes.size() <= most_permuted_axes &&
           std::ranges::next_permutation(axes, std::greater(), &Walk::Axis::stride).found);
  return orders;
}

// The likeliest comes first.
std::vector<Arrangement> possible_arrangements(const std::array<const Dims*, 2>& dims) {
  const int64_t count = std::min(element_count(*dims[0]), element_count(*dims[1]));
  const bool is_same_count = element_count(*dims[0]) == element_count(*dims[1]);
  std::vector<Arrangement> all;
  const auto add_against = [&](size_t side, const Axes& fixed) {
    for (Axes& order : orders_that_fit(*dims[1 - side], fixed)) {
      Arrangement& added = all.emplace_back(Arrangement{.count = count});
      added.walks[side] = Walk(fixed);
      added.walks[1 - side] = Walk(std::move(order));
    }
  };
  for (const size_t side : {0, 1}) {
    if (is_same_count) add_against(side, plain_axes(*dims[side]));
  }
  for (const size_t side : {0, 1}) {
    for (const int64_t block : channel_blocks) {
      if (const auto axes = blocked_axes(*dims[side], block, element_count(*dims[1 - side]))) add_against(side, *axes);
    }
  }
  if (is_same_count) all.push_back({.count = count});
  return all;
}

// Pearson's correlation on a sample of the values. Unlike the error, it does not depend on a wrong scale.
double sampled_correlation(const Arrangement& arrangement, const ShownTensor& a, const ShownTensor& b) {
  constexpr int64_t most_samples = 4096;
  constexpr double largest_ordinary_value = 1e30;  // A mask's values would drown all others.
  double count = 0, a_sum = 0, b_sum = 0, a_squares = 0, b_squares = 0, products = 0;
  for (int64_t i = 0; i < std::min(most_samples, arrangement.count); ++i) {
    const auto scattered = static_cast<int64_t>((static_cast<uint64_t>(i) * 0x9e3779b97f4a7c15) >> 1);
    const int64_t step = arrangement.count <= most_samples ? i : scattered % arrangement.count;
    const double x = a.values[arrangement.walks[0].offset(step)];
    const double y = b.values[arrangement.walks[1].offset(step)];
    if (!(std::abs(x) < largest_ordinary_value && std::abs(y) < largest_ordinary_value)) continue;
    count += 1, a_sum += x, b_sum += y, a_squares += x * x, b_squares += y * y, products += x * y;
  }
  const double spread = std::sqrt((count * a_squares - a_sum * a_sum) * (count * b_squares - b_sum * b_sum));
  return spread > 0 ? (count * products - a_sum * b_sum) / spread : 0;
}

}  // namespace

int64_t Walk::offset(int64_t step) const {
  if (axes_.empty()) return step;
  int64_t offset = 0;
  for (size_t i = axes_.size(); i-- > 0; step /= axes_[i].size) offset += axes_[i].offset(step % axes_[i].size);
  return offset;
}

void Walk::fill_offsets(int64_t first, std::span<int64_t> offsets) const {
  if (axes_.empty()) return std::iota(offsets.begin(), offsets.end(), first);
  const Axis& last = axes_.back();  // It is never one that is stored in blocks.
  for (int64_t done = 0; done < std::ssize(offsets);) {
    const int64_t start = offset(first + done);
    const int64_t steps = std::min(last.size - (first + done) % last.size, std::ssize(offsets) - done);
    for (int64_t i = 0; i < steps; ++i) offsets[done++] = start + i * last.stride;
  }
}

bool may_be_same_tensor(const Dims& a, const Dims& b) {
  return element_count(a) == element_count(b) || !possible_arrangements({&a, &b}).empty();
}

std::optional<Arrangement> find_arrangement(const ShownTensor& a, const ShownTensor& b) {
  constexpr double sure_correlation = 0.9999;
  // A later layout must leave at most this share of what the best one so far leaves unexplained.
  constexpr double clear_gain = 0.8;
  if (Arrangement same_order{.count = std::ssize(a.values)}; a.values.size() == b.values.size()) {
    same_order.correlation = sampled_correlation(same_order, a, b);
    if (same_order.correlation > sure_correlation) return same_order;
  }
  std::optional<Arrangement> best;
  for (Arrangement& arrangement : possible_arrangements({&a.tensor.dims, &b.tensor.dims})) {
    arrangement.correlation = sampled_correlation(arrangement, a, b);
    if (!best || 1 - arrangement.correlation < clear_gain * (1 - best->correlation)) best = std::move(arrangement);
  }
  return best;
}

}  // namespace opscope
