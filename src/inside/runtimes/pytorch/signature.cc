#include "inside/runtimes/pytorch/signature.h"

#include <cxxabi.h>

#include <algorithm>
#include <memory>

#include "common/base/text.h"
#include "inside/probe/opaque_call.h"

namespace opscope::pytorch {
namespace {

enum class Passing : uint8_t { one_word, two_words, floating, up_to_three_words };

struct PassedType {
  Passing passing;
  ParameterType type = ParameterType::other;
};

// A class that cannot be copied bit by bit, such as c10::SymInt, is passed as the address of a copy.
std::optional<PassedType> classify(std::string_view type) {
  using enum Passing;
  if (one_of(type, {"at::Tensor const&", "at::Tensor&"})) return PassedType{one_word, ParameterType::tensor};
  if (type == "std::optional<at::Tensor> const&") return PassedType{one_word, ParameterType::optional_tensor};
  if (type == "long") return PassedType{one_word, ParameterType::integer};
  if (type == "bool") return PassedType{one_word, ParameterType::flag};
  if (type == "c10::SymInt") return PassedType{one_word, ParameterType::symbolic_integer};
  if (one_of(type, {"c10::ArrayRef<long>", "c10::ArrayRef<c10::SymInt>"}))
    return PassedType{two_words, ParameterType::integer_list};
  if (type == "double") return PassedType{floating};
  if (type.ends_with('&') ||
      one_of(type, {"c10::ScalarType", "c10::MemoryFormat", "c10::Device", "std::optional<bool>",
                    "std::optional<c10::ScalarType>", "std::optional<c10::Layout>", "std::optional<c10::Device>",
                    "std::optional<c10::MemoryFormat>", "std::optional<c10::SymInt>"}))
    return PassedType{one_word};
  if (type.starts_with("c10::ArrayRef<") || type.starts_with("std::basic_string_view<") ||
      type == "std::optional<long>")
    return PassedType{two_words};
  if (type.starts_with("c10::OptionalArrayRef<") || type == "std::optional<double>")
    return PassedType{up_to_three_words};
  return std::nullopt;
}

std::vector<std::string_view> parameter_types(std::string_view function) {
  std::vector<std::string_view> types;
  size_t start = function.find('(') + 1;
  int depth = 0;
  for (size_t at = start; at < function.size(); ++at) {
    depth += static_cast<int>(function[at] == '<') - static_cast<int>(function[at] == '>');
    if (depth != 0 || (function[at] != ',' && function[at] != ')')) continue;
    types.push_back(function.substr(start, at - start));
    start = at + std::string_view(", ").size();
  }
  return types;
}

// Hands out registers and words of the stack, in the order of the parameters.
class WordCounter {
 public:
  explicit WordCounter(size_t taken_registers) : registers_(taken_registers) {}

  // A value is never split between the registers and the stack.
  size_t take(size_t words) {
    if (registers_ + words <= integer_registers) return std::exchange(registers_, registers_ + words);
#ifdef __aarch64__
    registers_ = integer_registers;  // On x86-64, a later and smaller value may still get a register.
#endif
    return integer_registers + std::exchange(stack_words_, stack_words_ + words);
  }

  void assume_no_register_is_left() { registers_ = integer_registers; }
  size_t stack_words() const { return stack_words_; }

 private:
  size_t registers_;
  size_t stack_words_ = 0;
};

}  // namespace

std::optional<Signature> read_signature(std::string_view symbol, bool has_result_address) {
  const std::unique_ptr<char, void (*)(void*)> function(
      abi::__cxa_demangle(std::string(symbol).c_str(), nullptr, nullptr, nullptr), free);
  if (function == nullptr) return std::nullopt;
  Signature signature;
  WordCounter counter(has_result_address ? 1 : 0);
  size_t floats = 0;
  bool knows_places = true;
  for (const std::string_view name : parameter_types(function.get())) {
    const auto passed = classify(name);
    if (!passed || (!knows_places && passed->type <= ParameterType::optional_tensor)) return std::nullopt;
    size_t word = 0;
    switch (passed->passing) {
      case Passing::one_word: word = counter.take(1); break;
      case Passing::two_words: word = counter.take(2); break;
      case Passing::floating: ++floats; break;
      case Passing::up_to_three_words:
        knows_places = false;
        ++floats;
        counter.assume_no_register_is_left();
        counter.take(3);
    }
    if (floats > float_registers) return std::nullopt;
    signature.parameters.push_back({knows_places ? passed->type : ParameterType::other,
                                    static_cast<uint8_t>(signature.parameters.size()), static_cast<uint8_t>(word)});
  }
  signature.stack_words = counter.stack_words();
  return signature;
}

}  // namespace opscope::pytorch
