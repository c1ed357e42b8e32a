#include "inside/runtimes/pytorch/package_places.h"

#include <algorithm>

namespace opscope::pytorch {

void PackagePlaces::add_weight(std::string_view name, const TensorAt& weight) {
  const size_t dot = name.rfind('.');
  weights_[weight.data] = {std::string(name.substr(0, dot == std::string_view::npos ? 0 : dot)), weight.tensor};
}

const Tensor* PackagePlaces::tensor_of_weight(uintptr_t address) const {
  const Weight* weight = weight_at(address);
  return weight != nullptr ? &weight->tensor : nullptr;
}

const PackagePlaces::Weight* PackagePlaces::weight_at(uintptr_t address) const {
  const auto next = weights_.upper_bound(address);
  if (next == weights_.begin()) return nullptr;
  const auto& [start, weight] = *std::prev(next);
  return std::cmp_less(address - start, weight.tensor.bytes().value_or(0)) ? &weight : nullptr;
}

// A weight of the outermost module has no path. Nor has one that the compiler made, such as a packed copy.
CallPlace PackagePlaces::place_among(std::vector<std::string> modules) {
  CallPlace place{std::to_string(++calls_)};
  for (std::string& module : modules) {
    if (!module.empty() && std::ranges::count(place.modules, module) == 0) place.modules.push_back(std::move(module));
  }
  if (!place.modules.empty()) place.path = place.modules[0];
  return place;
}

// The copy of a filter is the next tensor of its shape that is no weight. A kernel counts for a convolution only if
// copying is most of its work.
CallPlace PackagePlaces::place_of_kernel(Kind kind, std::span<const TensorAt> tensors) {
  std::vector<std::string> modules;
  std::vector<std::string> convolutions;
  std::vector<const Weight*> filters;
  for (const auto& [data, tensor] : tensors) {
    const auto copied = std::ranges::find(filters, tensor, &Weight::tensor);
    if (const Weight* weight = weight_at(data); weight != nullptr && tensor.dims.size() >= 4) {
      filters.push_back(weight);
    } else if (weight != nullptr) {
      modules.push_back(weight->module);
    } else if (copied != filters.end()) {
      convolutions.push_back((copies_[data] = **copied).module);
      filters.erase(copied);
    }
  }
  for (const Weight* uncopied : filters) modules.push_back(uncopied->module);
  const bool has_main_module = !modules.empty() || kind == Kind::layout;
  modules.insert(kind == Kind::layout ? modules.begin() : modules.end(), convolutions.begin(), convolutions.end());
  CallPlace place = place_among(std::move(modules));
  if (!has_main_module) place.path.reset();
  return place;
}

// Layers may share a matrix, which then has the name of only one of them. So a bias, which is smaller, comes first.
CallPlace PackagePlaces::place_of_operator(std::span<const TensorAt> tensors) {
  std::vector<std::string> modules;
  for (const auto& [data, tensor] : tensors) {
    if (const Weight* weight = weight_at(data))
      modules.insert(tensor.dims.size() == 1 ? modules.begin() : modules.end(), weight->module);
    if (const auto copy = copies_.extract(data); copy && copy.mapped().tensor == tensor)
      modules.push_back(copy.mapped().module);
  }
  return place_among(std::move(modules));
}

}  // namespace opscope::pytorch
