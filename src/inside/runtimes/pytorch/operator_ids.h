// The site and the shapes of a call of a PyTorch operator, which are the same whichever way the probe sees the call.
#pragma once

#include "common/base/dialect_names.h"
#include "common/base/text.h"
#include "inside/probe/remembered_ids.h"
#include "inside/runtimes/pytorch/compiled_sites.h"
#include "inside/runtimes/pytorch/layout.h"
#include "inside/runtimes/pytorch/modules.h"

namespace opscope::pytorch {

// Each module that calls an operator has a site of its own for it.
uint32_t site_of_operator(std::string_view name);

// Whether an operator's MACs or bytes depend on its integers, if it is called with at least two tensors.
bool cost_depends_on_integers(std::string_view name, size_t arguments);

// The functions below take any `inputs` with these members:
//   for_each_tensor(take)    calls take(position, const TensorFields&)
//   for_each_integer(take)   calls take(position, int64_t) for each integer or flag, alone or in a list
//   need_integers()          says whether the cost depends on those

// The inputs as PyTorch shows them to a callback.
struct BoxedInputs {
  const Layout& layout;
  std::string_view name;
  std::span<const Value> values;

  void for_each_tensor(auto take) const {
    for (uint32_t position = 0; position < values.size(); ++position) {
      if (values[position].is_tensor()) take(position, layout.fields(values[position]));
    }
  }
  void for_each_integer(auto take) const {
    for (uint32_t position = 0; position < values.size(); ++position) {
      const Value& input = values[position];
      if (input.is_flag()) take(position, input.payload & 1);
      for (const Value& value : input.is_list() ? input.elements() : std::span(&input, 1)) {
        if (value.is_integer()) take(position, value.payload);
      }
    }
  }
  bool need_integers() const { return cost_depends_on_integers(name, values.size()); }
};

struct InputsKey {
  recorder::Fingerprint fingerprint;
  size_t tensors = 0;
  bool has_integers = false;
};

InputsKey key_of(const auto& inputs) {
  InputsKey key;
  inputs.for_each_tensor([&](uint64_t position, const TensorFields& fields) {
    key.fingerprint.add(position << 32 | fields.rank << 16 | fields.scalar_type);
    for (const int64_t size : fields.sizes()) key.fingerprint.add(size);
    if (const int64_t repeats = repeats_of(fields.sizes(), fields.strides()); repeats > 1)
      key.fingerprint.add(-repeats);
    ++key.tensors;
  });
  key.has_integers = key.tensors >= 2 && inputs.need_integers();
  if (key.has_integers)
    inputs.for_each_integer([&](uint32_t position, int64_t value) { key.fingerprint.add(position).add(value); });
  return key;
}

void add_tensor(Shapes& shapes, size_t position, const TensorFields& fields);

[[gnu::noinline]] Shapes describe(const auto& inputs, bool with_integers) {
  Shapes shapes;
  inputs.for_each_tensor([&](size_t position, const TensorFields& fields) { add_tensor(shapes, position, fields); });
  if (with_integers)
    inputs.for_each_integer([&](uint32_t position, int64_t value) { add_integer(shapes, {position, value}); });
  return shapes;
}

// `look_up_site` is called only if the running module has not remembered this call. `name` is the fingerprint of the
// operator's name.
SpanIds ids_of_operator(recorder::Fingerprint name, const auto& inputs, const auto& look_up_site) {
  const InputsKey key = key_of(inputs);
  return remembered_ids(name.add(running_module.site).add(key.fingerprint.value()), [&] {
    const auto make_shapes = [&] { return describe(inputs, key.has_integers); };
    return SpanIds{look_up_site(), key.tensors != 0 ? recorder::intern(key.fingerprint, make_shapes) : 0};
  });
}

// The same as site_of_operator(name), for a caller that has the name's fingerprint. `on_new` is called when the site is
// first defined.
uint32_t site_of_operator(std::string_view name, recorder::Fingerprint fingerprint,
                          void (*on_new)(std::string_view name) = nullptr);

}  // namespace opscope::pytorch
