#include "inside/runtimes/pytorch/compiled_sites.h"

#include "common/base/text.h"
#include "common/graph/inductor_types.h"
#include "common/tracefile/place_sites.h"
#include "inside/runtimes/pytorch/modules.h"

namespace opscope::pytorch {

Site site_of_call(const CallPlace& place, uint32_t model) {
  return {.level = Level::scope,
          .name = place.tag,
          .type = std::string(call_type),
          .parent = place.path ? recorder::named_site(Level::scope, *place.path, path_type) : 0,
          .model = model,
          .dialect = std::string(dialects::plain),
          .layers = place.modules};
}

uint32_t site_of_kernel(const GeneratedKernel& kernel) {
  const ModuleSite call = running_module;
  const auto key = recorder::Fingerprint().add(call.site).add(reinterpret_cast<uintptr_t>(&kernel));
  return recorder::intern(key, [&] {
    const bool is_batch_norm = kernel.kind == Kind::norm && contains(kernel.name, "batch_norm");
    return Site{.name = kernel.name,
                .type = is_batch_norm ? std::string(inductor::batch_norm_type)
                                      : fmt::format("{}{}", inductor::kernel_prefix, name_of(kernel.kind)),
                .parent = call.site,
                .model = call.model,
                .dialect = std::string(inductor::dialect)};
  });
}

void add_integer(Shapes& shapes, IntegerAt integer) {
  if (shapes.arguments.empty() || shapes.arguments.back().position != integer.position)
    shapes.arguments.push_back({integer.position});
  shapes.arguments.back().values.push_back(integer.value);
}

uint32_t shapes_of_call(std::span<const TensorView> tensors, std::span<const IntegerAt> integers) {
  if (tensors.empty() && integers.empty()) return 0;
  auto key = recorder::Fingerprint().add(call_type);
  for (const auto& [type, sizes] : tensors) {
    key.add(sizes.size() << 8 | static_cast<size_t>(type));
    for (const int64_t size : sizes) key.add(size);
  }
  for (const auto& [position, value] : integers) key.add(position).add(value);
  const auto make_shapes = [&] {
    Shapes shapes;
    for (const IntegerAt integer : integers) add_integer(shapes, integer);
    for (const auto& [type, sizes] : tensors) shapes.inputs.push_back({type, {sizes.begin(), sizes.end()}});
    return shapes;
  };
  return remembered_ids(key, [&] { return SpanIds{.shapes = recorder::intern(key, make_shapes)}; }).shapes;
}

uint32_t shapes_of_kernel(const GeneratedKernel& kernel, std::span<TensorView> tensors, std::optional<int64_t> macs) {
  if (macs) return shapes_of_call(tensors, std::array{IntegerAt{0, *macs}});
  if (!has_macs(kernel.kind) && !tensors.empty()) {
    const auto largest = std::ranges::max_element(tensors, {}, [](TensorView tensor) { return product(tensor.sizes); });
    std::rotate(tensors.begin(), largest, largest + 1);
  }
  return shapes_of_call(tensors, {});
}

}  // namespace opscope::pytorch
