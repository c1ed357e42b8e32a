#include "outside/accuracy/candidates.h"

#include <algorithm>
#include <map>

#include "common/base/text.h"
#include "outside/runtimes/dialect.h"

namespace opscope {
namespace {

constexpr size_t most_results = 4;
constexpr size_t most_rearranged = 2;

struct Computed {
  const ObservedTensor* tensor;
  const Site* site;
  bool is_inserted;

  int64_t count() const { return element_count(tensor->tensor.dims); }
  int bits() const { return bits_of(tensor->tensor.type); }
};

bool is_conversion(const Site& site) {
  return kind_of_site(site) == Kind::quantize ||
         one_of(dialect_of(site).comparable_type(site.type), {"cast", "to", "tocopy", "typeas"});
}

// Whether the operator only rearranges one tensor. Its input is the better candidate, since all readers get that.
// But its output may have the axes that the other side's layout can be found from.
bool only_rearranges(const Computed& computed) {
  const Kind kind = kind_of_site(*computed.site);
  return kind == Kind::layout || kind == Kind::shape || computed.is_inserted || !computed.tensor->is_writable;
}

std::vector<ObservedTensor> last_few(std::vector<Computed> all) {
  // The runtime's own conversions may be of weights, or of tensors of other layers.
  std::erase_if(all, [&, others = all](const Computed& computed) {
    return computed.is_inserted && std::ranges::none_of(others, [&](const Computed& other) {
             return !other.is_inserted && may_be_same_tensor(other.tensor->tensor.dims, computed.tensor->tensor.dims);
           });
  });
  std::ranges::sort(all, {}, [](const Computed& computed) { return computed.tensor->order; });
  const auto is_result = [](const Computed& computed) {
    return computed.tensor->is_real() && kind_of_site(*computed.site) != Kind::shape;
  };
  if (std::ranges::any_of(all, is_result)) std::erase_if(all, std::not_fn(is_result));
  std::vector<Computed> results;
  std::vector<Computed> rearranged;
  for (const Computed& computed : all) {
    const auto input = std::ranges::find(results.rbegin(), results.rend(), computed.count(), &Computed::count);
    if (input != results.rend() && is_conversion(*computed.site)) {
      // A conversion to the type that a tensor has already returns that tensor, and is not writable.
      if (computed.bits() <= input->bits() && computed.tensor->is_writable) *input = computed;
    } else {
      (input != results.rend() && only_rearranges(computed) ? rearranged : results).push_back(computed);
    }
  }
  std::vector<ObservedTensor> tensors;
  for (const auto& [list, most] : {std::pair(&results, most_results), {&rearranged, most_rearranged}}) {
    // The last operator comes first, but of its own outputs the first does.
    std::ranges::stable_sort(*list, std::greater(), [](const Computed& computed) {
      const int64_t output = computed.tensor->id.output;
      return std::pair(computed.tensor->order - output, -output);
    });
    for (const Computed& computed : std::span(*list).first(std::min(list->size(), most)))
      tensors.push_back(*computed.tensor);
  }
  return tensors;
}

}  // namespace

std::vector<std::vector<ObservedTensor>> candidates_of(const ObservedModel& side, std::span<const Counterparts> groups,
                                                       std::vector<int> Counterparts::* layers) {
  std::vector<size_t> group_of(side.model.layers.size());
  for (size_t group = 0; group < groups.size(); ++group) {
    for (const int layer : groups[group].*layers) group_of[layer] = group;
  }
  std::vector<std::vector<Computed>> computed(groups.size());
  for (size_t i = 0; i < side.tensors.size(); ++i) {
    const ObservedTensor& tensor = side.tensors[i];
    if (const int layer = side.layers[i]; layer != none)
      computed[group_of[layer]].push_back({&tensor, &side.sites[tensor.id.site], side.model.layers[layer].inserted});
  }
  std::vector<std::vector<ObservedTensor>> candidates;
  for (std::vector<Computed>& of_group : computed) candidates.push_back(last_few(std::move(of_group)));
  return candidates;
}

std::vector<TensorPair> with_later_iterations(std::vector<TensorPair> pairs, const std::array<ObservedModel, 2>& listed,
                                              size_t reference) {
  std::array<std::map<TensorId, const ObservedTensor*>, 2> repeated;
  for (const size_t side : {0, 1}) {
    for (const ObservedTensor& tensor : listed[side].tensors) {
      if (tensor.id.call > 0 && tensor.id.site < listed[side].sites.size() &&
          !is_shared_site(listed[side].sites[tensor.id.site]))
        repeated[side][tensor.id] = &tensor;
    }
  }
  for (size_t i = 0; i < pairs.size(); ++i) {
    const auto next_on = [&](size_t side) {
      const auto [site, call, output] = pairs[i].tensors[side].id;
      const auto found = repeated[side].find({site, call + 1, output});
      return found == repeated[side].end() ? nullptr : found->second;
    };
    if (next_on(0) != nullptr && next_on(1) != nullptr)
      pairs.push_back({pairs[i].layer, {*next_on(0), *next_on(1)}, pairs[i].is_main});
  }
  std::ranges::stable_sort(pairs, {}, [&](const TensorPair& pair) { return pair.tensors[reference].order; });
  return pairs;
}

}  // namespace opscope
