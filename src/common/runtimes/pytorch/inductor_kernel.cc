#include "common/runtimes/pytorch/inductor_kernel.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "common/base/text.h"
#include "common/base/units.h"

namespace opscope::inductor {
namespace {

constexpr std::string_view exported = "extern \"C\"";

using Parameters = std::vector<std::string_view>;

// The text after the first `start`, up to the next of the characters in `ends`. It is empty if there is no `start`.
std::string_view text_after(std::string_view text, std::string_view start, std::string_view ends) {
  const size_t found = text.find(start);
  if (found == std::string_view::npos) return {};
  text.remove_prefix(found + start.size());
  return text.substr(0, text.find_first_of(ends));
}

std::string_view last_word(std::string_view text) { return text.substr(text.find_last_of(" \n*") + 1); }

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

// Multiplies `product` by an expression such as "static_cast<int64_t>(4L*ks0)". Returns false for any other form.
bool multiply_by(SizeProduct& product, std::string_view expression, const Parameters& parameters) {
  constexpr std::string_view cast = "static_cast<int64_t>";
  std::string text(expression);
  for (size_t at = 0; (at = text.find(cast, at)) != std::string::npos;) text.erase(at, cast.size());
  std::erase_if(text, [](char c) { return contains("()L ", {&c, 1}); });
  for (const std::string_view factor : split(text, '*')) {
    const auto parameter = std::ranges::find(parameters, factor, last_word);
    const auto number = parse_number<int64_t>(factor);
    if (parameter != parameters.end() && factor.starts_with("ks")) {
      product.positions.push_back(static_cast<size_t>(parameter - parameters.begin()));
    } else if (!number || __builtin_mul_overflow(product.constant, *number, &product.constant)) {
      return false;
    }
  }
  return true;
}

// A template for a matrix product declares the sizes M, N and K, and B if it has a batch. One that multiplies by
// several matrices has an accumulator for each.
std::optional<std::vector<SizeProduct>> products_of_template(std::string_view source, const Parameters& parameters) {
  SizeProduct product;
  while (contains(source, fmt::format("local_acc_buf_{}", product.constant))) ++product.constant;
  for (const std::string_view size : {"M", "N", "K", "B"}) {
    const std::string_view value = text_after(source, fmt::format("int64_t {} = ", size), ";");
    if (!(value.empty() && size == "B") && !multiply_by(product, value, parameters)) return std::nullopt;
  }
  return std::vector{product};
}

// Inductor turns a small matrix product into loops that add up the products of two values.
class SummingLoops {
 public:
  SummingLoops(std::string_view source, bool counts_squares) : counts_squares_(counts_squares) {
    for (const std::string_view line : split(source, '\n')) {
      if (const size_t indent = line.find_first_not_of(' '); indent != std::string_view::npos)
        read(line.substr(indent), indent);
    }
  }

  bool has_sums() const { return !sums_.empty(); }

  std::optional<std::vector<SizeProduct>> products(const Parameters& parameters) const {
    std::vector<SizeProduct> products;
    for (const auto& [sum, loops] : sums_) {
      SizeProduct& product = products.emplace_back();
      for (const Loop& loop : loops) {
        const bool starts_at_zero = text_after(loop.head, "=", ";").ends_with("(0L)");
        if (!starts_at_zero ||
            !multiply_by(product, text_after(loop.head.substr(loop.head.find(';')), "<", ";"), parameters))
          return std::nullopt;
      }
    }
    return products;
  }

 private:
  struct Loop {
    std::string_view head;
    size_t indent;
  };

  void read(std::string_view line, size_t indent) {
    if (line == "{") return;
    while (!open_.empty() && open_.back().indent >= indent) open_.pop_back();
    if (line.starts_with("for(int64_t x") && contains(line, ";")) {
      open_.push_back({line, indent});
    } else if (line.starts_with("auto tmp")) {
      read_value(text_after(line, "auto ", " "), text_after(line, " = ", ";"));
    } else if (line.starts_with("tmp_acc") && !open_.empty() && contains_any(line, {" + ", "sum_"})) {
      const auto is_added = [&](std::string_view value) {
        return contains_any(line, {fmt::format(" {};", value), fmt::format(" {},", value)});
      };
      // A loop's last iteration may have code of its own, which adds to the same accumulator.
      const std::pair sum(open_.back().head.data(), text_after(line, "tmp_acc", " _"));
      if (std::ranges::any_of(multiplied_, is_added)) sums_[sum] = open_;
    }
  }

  // Vectors are multiplied as "tmp0 * tmp1", and scalars as "float(tmp0 * tmp1)".
  void read_value(std::string_view name, std::string_view value) {
    if (value.starts_with("float(")) value = text_after(value, "(", ")");
    const auto words = split(value, ' ');
    const bool is_product = words.size() == 3 && words[1] == "*" && (counts_squares_ || words[0] != words[2]);
    is_product ? void(multiplied_.insert(name)) : void(multiplied_.erase(name));
  }

  bool counts_squares_;
  std::vector<Loop> open_;
  std::set<std::string_view> multiplied_;  // the values that are now products of two others
  // The loops around each sum. The key is its innermost loop and the number of its accumulator.
  std::map<std::pair<const char*, std::string_view>, std::vector<Loop>> sums_;
};

// Whether every value that the kernel stores is one that it loaded.
bool only_copies(std::string_view source) {
  return std::ranges::none_of(split(source, '\n'), [](std::string_view line) {
    const std::string_view value = text_after(text_after(line, "auto tmp", "\n"), " = ", "\n");
    return !value.empty() && !contains_any(value, {"_ptr", "loadu"});
  });
}

// A kernel is a sequence of loop nests. Before a convolution, one of them often copies the filters into another layout,
// which can be far more work than the rest.
bool mostly_copies(std::string_view source) {
  constexpr std::string_view outermost = "for(int64_t x0=";
  int64_t copying = 0;
  int64_t computing = 0;
  for (size_t start = source.find(outermost); start != std::string_view::npos;) {
    const size_t next = source.find(outermost, start + 1);
    const std::string_view nest = source.substr(start, next - start);
    SizeProduct iterations;
    for (int depth = 0; depth < 10; ++depth) {
      const std::string_view bound = text_after(nest, fmt::format("; x{}<", depth), ";");
      if (!bound.empty() && !multiply_by(iterations, bound, {})) return only_copies(source);
    }
    int64_t& sum = only_copies(nest) ? copying : computing;
    sum = add(sum, iterations.constant);
    start = next;
  }
  return copying / 2 > computing || only_copies(source);
}

// The kind of a kernel that multiplies no matrices is that of the heaviest operator in it.
Kind light_kind(std::string_view name, std::string_view source, bool reduces) {
  if (reduces && contains(name, "softmax")) return Kind::softmax;
  if ((reduces && contains(name, "norm")) || (contains_any(name, {"norm", "rsqrt"}) && contains(source, "sqrt")))
    return Kind::norm;
  if (contains(name, "pool")) return Kind::pool;
  if (reduces) return Kind::reduce;
  if (contains_any(name, {"embedding", "_gather", "_index_select"})) return Kind::gather;
  return Kind::elementwise;
}

Kind kind_of_triton_kernel(std::string_view name, std::string_view source) {
  const bool reduces = name.starts_with("triton_red") || name.starts_with("triton_per");
  if (contains(source, "tl.dot(")) return contains(name, "attention") ? Kind::attention : Kind::matmul;
  return reduces && contains_any(name, {"_mm_", "_bmm_"}) ? Kind::matmul : light_kind(name, source, reduces);
}

// The position just after the brace that closes the first one in `text`.
size_t end_of_body(std::string_view text) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && --depth == 0) return at + 1;
  }
  return text.size();
}

}  // namespace

GeneratedKernel describe_kernel(std::string_view name, std::string_view source) {
  GeneratedKernel kernel{std::string(name)};
  if (contains(source, "@triton.jit")) {
    kernel.kind = kind_of_triton_kernel(name, source);
    return kernel;
  }
  const size_t start = source.rfind(exported);
  if (start == std::string_view::npos) return kernel;
  const Parameters parameters = split(text_after(source.substr(start), "(", ")"), ',');
  kernel.tensors = std::ranges::count_if(parameters, [](std::string_view one) { return contains(one, "*"); });
  kernel.has_fixed_sizes = kernel.tensors == parameters.size();
  const bool names_product = contains_any(name, {"mm_", "mv_", "_dot_", "_linear_"});
  if (contains(source, "kvSplitSize")) {
    kernel.kind = Kind::attention;  // It skips the blocks that its mask hides, so its MACs are unknown.
  } else if (contains(source, "micro_gemm")) {
    kernel.kind = Kind::matmul;
    kernel.products = products_of_template(source, parameters);
  } else if (const SummingLoops loops(names_product ? source : "",
                                      !contains_any(name, {"norm", "_var", "_std", "_pow"}));
             loops.has_sums()) {
    // The loops may as well come from the model's own multiplication and sum, which have no MACs.
    if (contains(name, "_mul_") && contains_any(name, {"_sum_", "_mean_"})) return kernel;
    kernel.kind = Kind::matmul;
    kernel.products = loops.products(parameters);
  } else if (name.starts_with("cpp_fused")) {
    // Only a descriptive name shows that the kernel has no product.
    kernel.kind = mostly_copies(source) ? Kind::layout : light_kind(name, source, contains(source, "tmp_acc"));
  }
  return kernel;
}

std::map<std::string_view, std::string_view> split_into_kernels(std::string_view file) {
  std::map<std::string_view, std::string_view> kernels;
  for (size_t start = 0; (start = file.find(exported, start)) != std::string_view::npos;) {
    const std::string_view rest = file.substr(start);
    const std::string_view name = last_word(text_after(rest, exported, "({;"));
    const size_t body = rest.find_first_of("{;");
    if (name.starts_with("cpp_") && body != std::string_view::npos && rest[body] == '{') {
      const size_t end = std::exchange(start, 0) + end_of_body(rest);
      kernels[name] = file.substr(0, end);
      file.remove_prefix(end);
    } else {
      start += exported.size();
    }
  }
  return kernels;
}

}  // namespace opscope::inductor
