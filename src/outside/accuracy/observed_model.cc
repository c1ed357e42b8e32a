#include "outside/accuracy/observed_model.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace opscope {
namespace {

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

class LayerFinder {
 public:
  LayerFinder(const Trace& timed, const TimedModel& model, const Observing& observing, const std::vector<Site>& sites)
      : keys_(keys_of(sites, observing)) {
    const std::vector<std::string> timed_keys = keys_of(timed.sites, observing);
    for (const LayerWork& work : model.work) by_call_.try_emplace({timed_keys[work.site], work.call}, work.layers[0]);
    for (int layer = 0; layer < std::ssize(model.layers); ++layer) {
      for (const std::string& output : model.layers[layer].outputs) by_tensor_.try_emplace(output, layer);
    }
  }

  int of_call(const TensorId& id) const {
    const auto found = id.site < keys_.size() ? by_call_.find({keys_[id.site], id.call}) : by_call_.end();
    return found == by_call_.end() ? none : found->second;
  }

  // A layer that a delegate computed was no operator of its own when it was timed, but its output has a name.
  int of_tensor(const ObservedTensor& tensor) const {
    const bool has_name = !tensor.name.empty() && tensor.id.call == 0 && tensor.id.site < keys_.size();
    const auto found = has_name ? by_tensor_.find(tensor.name) : by_tensor_.end();
    return found == by_tensor_.end() ? of_call(tensor.id) : found->second;
  }

 private:
  std::vector<std::string> keys_;
  std::map<std::pair<std::string, uint32_t>, int> by_call_;
  std::unordered_map<std::string, int> by_tensor_;
};

// A call that is no layer of its own is a part of the one that called it.
void add_edges(TimedModel& model, std::span<const ObservedCall> calls, const LayerFinder& finder) {
  std::vector<int> layers;
  for (const ObservedCall& call : calls) {
    const int own = finder.of_call(call.id);
    const int layer = own == none && call.caller ? layers.at(*call.caller) : own;
    layers.push_back(layer);
    for (const uint32_t producer : call.producers) {
      const int earlier = layers.at(producer);
      if (layer == none || earlier == none || earlier >= layer) continue;
      std::vector<int>& producers = model.layers[layer].producers;
      if (std::ranges::count(producers, earlier) == 0) producers.push_back(earlier);
      model.has_edges = true;
    }
  }
}

}  // namespace

ObservedModel observed_model(const Trace& timed, TimedModel model, const Observing& observing, Reply listing,
                             std::vector<Site> sites) {
  const LayerFinder finder(timed, model, observing, sites);
  if (!model.has_edges) add_edges(model, listing.calls, finder);
  std::vector<int> layers;
  for (const ObservedTensor& tensor : listing.listed) layers.push_back(finder.of_tensor(tensor));
  return {std::move(model), std::move(listing.listed), std::move(layers), std::move(sites)};
}

}  // namespace opscope
