#include "inside/runtimes/pytorch/direct_calls.h"

#include <deque>
#include <map>
#include <set>

#include "inside/probe/call_wrappers.h"
#include "inside/probe/opaque_call.h"
#include "inside/probe/patch.h"
#include "inside/runtimes/pytorch/signature.h"

namespace opscope::pytorch {
namespace {

enum class Trust : uint8_t { unchecked, trusted, refused };

// One overload of an operator. The probes' lock guards it, and nothing changes once it is trusted.
struct alignas(64) WrappedOperator {
  // A call needs only these members, which fill one cache line.
  std::atomic<Trust> trust = Trust::unchecked;
  bool need_integers = false;
  uint8_t read_count = 0;
  std::array<Parameter, 13> read{};
  recorder::Fingerprint fingerprint;  // of its name
  const Layout* layout = nullptr;

  std::string name;
  std::vector<Signature> candidates;  // with and without the address of a result
  int checks_left = 8;
  CallWrapper* wrapper = nullptr;

  std::span<const Parameter> read_parameters() const { return {read.data(), read_count}; }
};

// A word of a library's table of imports that holds the address of a function at::_ops::CLASS::call.
struct OperatorImport {
  std::string_view class_name;
  std::string_view symbol;
  uintptr_t* slot;
  const Library* caller;
};

// The probes' lock guards it.
struct DirectCalls {
  std::deque<Library> callers;
  std::vector<OperatorImport> imports;
  std::set<std::string, std::less<>> wrapped_names;
  std::deque<WrappedOperator> operators;
  std::map<uintptr_t, CallWrapper*> by_function;
  bool are_on = false;
};

DirectCalls& direct_calls() {
  static auto* all = new DirectCalls;
  return *all;
}

struct DirectInputs {
  const WrappedOperator& wrapped;
  std::span<const Parameter> parameters;
  const EnteredCall& call;

  template <class T>
  const T* address(const Parameter& parameter) const {
    return reinterpret_cast<const T*>(call.integer(parameter.word));
  }
  // The address of the TensorImpl, or 0 if the parameter holds no tensor.
  int64_t tensor(const Parameter& parameter) const {
    const bool is_present = parameter.type == ParameterType::tensor ||
                            (parameter.type == ParameterType::optional_tensor && address<uint8_t>(parameter)[8] != 0);
    return is_present ? *address<int64_t>(parameter) : 0;
  }

  void for_each_tensor(auto take) const {
    for (const Parameter& parameter : parameters) {
      if (const int64_t found = tensor(parameter)) take(parameter.position, wrapped.layout->fields({.payload = found}));
    }
  }
  void for_each_integer(auto take) const {
    for (const Parameter& parameter : parameters) {
      const auto word = static_cast<int64_t>(call.integer(parameter.word));
      if (parameter.type == ParameterType::integer) take(parameter.position, word);
      if (parameter.type == ParameterType::flag) take(parameter.position, word & 1);
      size_t count = parameter.type == ParameterType::symbolic_integer ? 1 : 0;
      if (parameter.type == ParameterType::integer_list) count = call.integer(parameter.word + 1);
      for (const int64_t value : std::span(address<int64_t>(parameter), count)) {
        if (!is_symbolic(value)) take(parameter.position, value);
      }
    }
  }
  bool need_integers() const { return wrapped.need_integers; }
};

struct DirectCall;

// The call that has entered a wrapper, and for which PyTorch has yet to ask for callbacks.
[[gnu::tls_model("initial-exec")]] constinit thread_local DirectCall* entered_call = nullptr;
// The call whose wrapper the probe's callback is about to check.
[[gnu::tls_model("initial-exec")]] constinit thread_local DirectCall* unchecked_call = nullptr;

struct DirectCall {
  explicit DirectCall(const WrappedCall& wrapped_call) : call(wrapped_call) { entered_call = this; }
  DirectCall(const DirectCall&) = delete;
  DirectCall& operator=(const DirectCall&) = delete;
  ~DirectCall() {
    span.end();
    entered_call = unchecked_call = nullptr;
  }

  WrappedOperator& wrapped() const { return *static_cast<WrappedOperator*>(call.wrapper.data); }

  const WrappedCall& call;
  recorder::OpenSpan span;
};

void call_operator(const WrappedCall& call) {
  const DirectCall direct(call);
  call.forward();
}

// The signature may be the wrong one of the two, so a word is not followed until it is known to be an address.
bool has_same_tensors(const DirectInputs& direct, const BoxedInputs& boxed) {
  if (direct.parameters.size() != boxed.values.size()) return false;
  return std::ranges::all_of(direct.parameters, [&](const Parameter& parameter) {
    const Value& value = boxed.values[parameter.position];
    if (parameter.type > ParameterType::optional_tensor) return !value.is_tensor();
    const auto* words = direct.address<uintptr_t>(parameter);
    return is_readable(words) && (parameter.type == ParameterType::tensor || is_readable(words + 1)) &&
           direct.tensor(parameter) == (value.is_tensor() ? value.payload : 0);
  });
}

Trust check_against(const BoxedInputs& boxed, WrappedOperator& wrapped, const EnteredCall& call) {
  wrapped.layout = &boxed.layout;
  wrapped.name = boxed.name;
  wrapped.fingerprint = recorder::Fingerprint().add(boxed.name);
  wrapped.need_integers = boxed.need_integers();
  const auto is_tensor = [](const Parameter& parameter) { return parameter.type <= ParameterType::optional_tensor; };
  std::vector<const Signature*> fitting;
  for (const Signature& signature : wrapped.candidates) {
    if (has_same_tensors({wrapped, signature.parameters, call}, boxed)) fitting.push_back(&signature);
  }
  if (fitting.empty()) return Trust::refused;
  // Both fit if a tensor is passed twice, or if an earlier call has left it in the result's memory.
  if (fitting.size() > 1 && std::ranges::any_of(fitting[0]->parameters, is_tensor))
    return --wrapped.checks_left > 0 ? Trust::unchecked : Trust::refused;
  std::vector<Parameter> read = fitting[0]->parameters;
  if (!wrapped.need_integers) std::erase_if(read, std::not_fn(is_tensor));
  // A parameter of another type, such as a Scalar, may hold an integer in some later call.
  if (read.size() > wrapped.read.size() || std::ranges::count(read, ParameterType::other, &Parameter::type) != 0)
    return Trust::refused;
  std::ranges::copy(read, wrapped.read.begin());
  wrapped.read_count = static_cast<uint8_t>(read.size());
  const InputsKey key = key_of(DirectInputs{wrapped, read, call});
  return key.fingerprint.value() == key_of(boxed).fingerprint.value() ? Trust::trusted : Trust::refused;
}

void switch_wrapper(const WrappedOperator& wrapped) {
  if (wrapped.wrapper != nullptr) wrapped.wrapper->switch_to(direct_calls().are_on && wrapped.trust != Trust::refused);
}

// Returns null if the function cannot be wrapped.
CallWrapper* wrapper_of(uintptr_t function, std::string_view symbol) {
  const auto [entry, is_new] = direct_calls().by_function.try_emplace(function);
  if (!is_new) return entry->second;
  std::vector<Signature> candidates;
  size_t stack_words = 0;
  for (size_t taken = 0; taken <= registers_for_result_address; ++taken) {
    auto signature = read_signature(symbol, taken != 0);
    if (!signature) return nullptr;
    stack_words = std::max(stack_words, signature->stack_words);
    candidates.push_back(std::move(*signature));
  }
  WrappedOperator& wrapped = direct_calls().operators.emplace_back();
  wrapped.candidates = std::move(candidates);
  wrapped.wrapper = entry->second = add_call_wrapper(function, stack_words, call_operator, &wrapped);
  switch_wrapper(wrapped);
  return wrapped.wrapper;
}

// The class of aten::add.Tensor is add_Tensor, and that of aten::add_.Tensor is add__Tensor. An operator with a longer
// name may match too. That does no harm, because a wrapper learns its operator's name from the callback.
bool may_be_overload(std::string_view class_name, std::string_view name) {
  return class_name.starts_with(name) && (class_name.size() == name.size() || class_name[name.size()] == '_');
}

}  // namespace

void add_caller_of_operators(const Library& caller) {
  constexpr std::string_view before_class = "_ZN2at4_ops";
  DirectCalls& all = direct_calls();
  const Library& kept = all.callers.emplace_back(caller);
  for (const auto& relocations : kept.relocations) {
    for (const auto& relocation : relocations) {
      const std::string_view symbol = kept.name_in(relocation);
      const size_t end = symbol.starts_with(before_class) ? symbol.find("4callE") : std::string_view::npos;
      if (end == std::string_view::npos) continue;
      const size_t start = symbol.find_first_not_of("0123456789", before_class.size());
      all.imports.push_back({symbol.substr(start, end - start), symbol,
                             reinterpret_cast<uintptr_t*>(kept.base + relocation.r_offset), &kept});
    }
  }
}

void wrap_operator(const Library& torch, std::string_view name) {
  constexpr std::string_view prefix = "aten::";
  if (!name.starts_with(prefix)) return;
  const auto lock = lock_probes();
  DirectCalls& all = direct_calls();
  if (!all.wrapped_names.emplace(name).second) return;
  for (const OperatorImport& import : all.imports) {
    if (!may_be_overload(import.class_name, name.substr(prefix.size()))) continue;
    const auto function = reinterpret_cast<uintptr_t>(torch.find<void>(import.symbol));
    if (function == 0 || *import.slot != function) continue;  // It is not bound yet, or leads to another definition.
    // If the word cannot be written, the callback goes on recording the operator.
    if (const CallWrapper* wrapper = wrapper_of(function, import.symbol))
      static_cast<void>(overwrite(*import.caller, std::array{import.slot}, wrapper->entry()));
  }
}

void switch_wrappers(bool on) {
  const auto lock = lock_probes();
  direct_calls().are_on = on;
  for (const WrappedOperator& wrapped : direct_calls().operators) switch_wrapper(wrapped);
}

bool record_directly(bool may_record) {
  DirectCall* direct = std::exchange(entered_call, nullptr);
  unchecked_call = nullptr;
  if (direct == nullptr || !may_record) return false;
  const WrappedOperator& wrapped = direct->wrapped();
  if (wrapped.trust.load(std::memory_order_acquire) != Trust::trusted) [[unlikely]] {
    unchecked_call = direct;
    return false;
  }
  if (!recorder::enabled() || hides_operators) return true;
  const SpanIds ids =
      ids_of_operator(wrapped.fingerprint, DirectInputs{wrapped, wrapped.read_parameters(), direct->call},
                      [&] { return site_of_operator(wrapped.name, wrapped.fingerprint); });
  direct->span = recorder::OpenSpan(ids.site, ids.shapes);
  return true;
}

void check_wrapper(const BoxedInputs& inputs) {
  const DirectCall* direct = std::exchange(unchecked_call, nullptr);
  if (direct == nullptr) return;
  const auto lock = lock_probes();
  WrappedOperator& wrapped = direct->wrapped();
  if (wrapped.trust != Trust::unchecked) return;
  wrapped.trust = check_against(inputs, wrapped, direct->call);
  switch_wrapper(wrapped);
}

}  // namespace opscope::pytorch
