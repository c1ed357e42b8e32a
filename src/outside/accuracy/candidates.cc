#include "outside/accuracy/candidates.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "common/base/text.h"
#include "outside/runtimes/dialect.h"

namespace opscope {
namespace {

constexpr size_t most_results = 4;
constexpr size_t most_rearranged = 2;

// Names each site in a way that is the same in every process that loads the model.
std::vector<std::string> keys_of(const std::vector<Site>& sites, const Observing& observing) {
  std::vector<std::string> keys(sites.size());
  std::unordered_map<std::string, int> uses;
  const auto name_of_site = [&](const Site& site) {
    return observing.stable_name != nullptr ? observing.stable_name(site.name) : std::string_view(site.name);
  };
  for (size_t id = 1; id < sites.size(); ++id) {
    const Site& site = sites[id];
    if (site.level != Level::op) continue;
    const std::string key = fmt::format("{}\n{}\n{}", name_of_site(sites[site.parent]), name_of_site(site), site.type);
    keys[id] = fmt::format("{}\n{}", key, uses[key]++);
  }
  return keys;
}

struct Computed {
  const ObservedTensor* tensor;
  const Site* site;
  bool is_inserted;

  int64_t count() const { return product(tensor->tensor.dims).value_or(0); }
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
  return kind == Kind::layout || kind == Kind::shape || computed.is_inserted;
}

std::vector<ObservedTensor> last_few(std::vector<Computed> all) {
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
      if (computed.bits() <= input->bits()) *input = computed;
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

std::vector<std::vector<ObservedTensor>> candidates_of(const SideToSort& side, std::span<const Counterparts> groups,
                                                       std::vector<int> Counterparts::* layers) {
  std::vector<size_t> group_of(side.model.layers.size());
  for (size_t group = 0; group < groups.size(); ++group) {
    for (const int layer : groups[group].*layers) group_of[layer] = group;
  }
  const std::vector<std::string> timed_keys = keys_of(side.timed.sites, side.observing);
  std::map<std::pair<std::string_view, uint32_t>, int> layer_of_call;
  for (const LayerWork& work : side.model.work)
    layer_of_call.try_emplace({timed_keys[work.site], work.call}, work.layers[0]);
  // A layer that a delegate computed was no operator of its own when it was timed, but its output has a name.
  std::unordered_map<std::string_view, int> layer_of_tensor;
  for (int layer = 0; layer < std::ssize(side.model.layers); ++layer) {
    for (const std::string& output : side.model.layers[layer].outputs) layer_of_tensor.try_emplace(output, layer);
  }

  const std::vector<std::string> keys = keys_of(side.listed.sites, side.observing);
  std::vector<std::vector<Computed>> computed(groups.size());
  for (const ObservedTensor& tensor : side.listed.tensors) {
    if (tensor.id.site >= keys.size()) continue;
    const auto by_call = layer_of_call.find({keys[tensor.id.site], tensor.id.call});
    const auto by_name =
        tensor.name.empty() || tensor.id.call > 0 ? layer_of_tensor.end() : layer_of_tensor.find(tensor.name);
    if (by_call == layer_of_call.end() && by_name == layer_of_tensor.end()) continue;
    const int layer = by_name != layer_of_tensor.end() ? by_name->second : by_call->second;
    computed[group_of[layer]].push_back(
        {&tensor, &side.listed.sites[tensor.id.site], side.model.layers[layer].inserted});
  }
  std::vector<std::vector<ObservedTensor>> candidates;
  for (std::vector<Computed>& of_group : computed) candidates.push_back(last_few(std::move(of_group)));
  return candidates;
}

std::vector<TensorPair> with_later_iterations(std::vector<TensorPair> pairs, const std::array<ListedTensors, 2>& listed,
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
