#include "outside/diff/timed_model.h"

#include <map>
#include <numeric>
#include <unordered_map>

#include "common/base/quantile.h"
#include "outside/analysis/breakdown.h"
#include "outside/analysis/counted_time.h"
#include "outside/analysis/latency.h"

namespace opscope {
namespace {

// If a run has more calls than this, as when it generates text, all calls of a site are summed into one unit.
constexpr size_t most_calls = 20'000;

// The smallest piece of a run that is timed. In a graph, a unit is one site. In an eager framework, one site stands for
// many layers, so a unit is the nth call of that site in each run.
struct Unit {
  const Row* row;
  Kind kind;
  std::vector<double> times;  // one for each run in which it was called
  double macs = 0;            // summed over those runs
  uint32_t call = 0;          // see LayerWork::call
  ElementType narrowest = ElementType::unknown;
};

// Whether the row is an eager framework's operator, whose calls may each belong to a different layer. A runtime with
// delegates may run the same operators, but as the nodes of a graph.
bool is_eager(const Row& row) { return dialect_of(row).shares_sites(row.type) && !row.delegated.has_value(); }

// Whether the operator and everything that it calls make up one layer. A convolution does, but a fused transformer
// block does not.
bool is_one_layer(const Row& row) {
  if (!is_eager(row) || row.kind == Kind::other || row.kind == Kind::control || row.kind == Kind::compiled)
    return false;
  return !dialect_of(row).holds_several_layers(row.type);
}

// Some libraries convert quantized weights in a call of its own, before they multiply in float.
ElementType narrowest_type(const Row& row) {
  if (has_macs(row.kind)) return narrower(row.precision, row.stored_as);
  const auto is_quantized_matrix = [](const NamedTensor& input) {
    return input.tensor.type == ElementType::int8 && input.tensor.dims.size() > 1;
  };
  return is_eager(row) && std::ranges::any_of(row.inputs, is_quantized_matrix) ? ElementType::int8
                                                                               : ElementType::unknown;
}

// Walks the spans of the counted runs, and sums their times into units.
class UnitCounter {
 public:
  UnitCounter(const Trace& trace, const Breakdown& breakdown)
      : trace_(trace), sites_(trace.sites.size()), calls_(trace.sites.size()) {
    int64_t calls = 0;
    for (const Row& row : breakdown.rows) {
      if (row.level != Level::op) continue;
      sites_[row.site] = {&row, is_eager(row), is_one_layer(row), narrowest_type(row)};
      calls = add(calls, row.calls);
    }
    by_call_ = breakdown.runs > 0 && calls / breakdown.runs <= static_cast<int64_t>(most_calls);
    const CountedTime counted(trace, Counting::steady_runs);
    for (const Lane& lane : trace.lanes) add_lane(lane, counted.runs_of(counted.owner_of(lane)));
  }

  // In the order of their first calls.
  std::vector<Unit> units() && {
    std::vector<Unit> ordered;
    for (const auto& [start_ns, unit] : starts_) ordered.push_back(std::move(units_[unit]));
    return ordered;
  }

 private:
  // What the loop over spans needs to know about a site. It is worked out once, because asking a dialect is slow.
  struct SiteFacts {
    const Row* row = nullptr;  // null unless the site is an operator that was called
    bool is_eager = false;
    bool is_one_layer = false;
    ElementType narrowest = ElementType::unknown;
  };

  struct Open {
    int64_t end_ns;
    size_t unit;
  };

  // A site's calls in the last run that called it.
  struct SiteCalls {
    size_t run = 0;
    uint64_t units = 0;  // those that are not a part of another layer
    uint32_t outer = 0;  // those that are not inside another of its calls
    int64_t outer_end_ns = INT64_MIN;
  };

  struct CallWork {
    double macs = 0;
    bool is_depthwise = false;
  };

  void count_call(uint32_t site, int64_t start_ns, int64_t end_ns) {
    SiteCalls& calls = calls_[site];
    if (calls.run != run_) calls = {.run = run_};
    if (start_ns < calls.outer_end_ns) return;
    ++calls.outer;
    calls.outer_end_ns = end_ns;
  }

  // The unit of the call that was last counted for the row's site.
  size_t unit_of(const Row& row, int64_t start_ns) {
    SiteCalls& calls = calls_[row.site];
    const uint64_t nth = by_call_ && sites_[row.site].is_eager ? calls.units++ : 0;
    const auto [place, is_new] = places_.try_emplace(nth << 32 | row.site, units_.size());
    if (is_new) {
      starts_.emplace(start_ns, units_.size());
      units_.push_back({.row = &row, .kind = row.kind, .call = calls.outer - 1});
      last_run_.push_back(0);
    }
    if (std::exchange(last_run_[place->second], run_) != run_) units_[place->second].times.push_back(0);
    return place->second;
  }

  // An eager operator's row sums the calls of many layers, so the cost of one call must come from its own shapes.
  CallWork work_of_call(const Row& row, const Shapes& shapes) const {
    if (!is_eager(row)) return {static_cast<double>(row.macs.value_or(0)) / static_cast<double>(row.calls)};
    const Site& site = trace_.sites[row.site];
    const Costing costing = dialect_of(site).costing_of(site, trace_.sites[site.parent], shapes);
    const ShapeCost cost = costing.cost_of_call != nullptr ? costing.cost_of_call(site, shapes) : ShapeCost();
    return {static_cast<double>(cost.macs.value_or(0)), cost.kind == Kind::depthwise_conv};
  }

  // Returns whether the call had any MACs.
  bool add_macs(Unit& unit, const Row& row, uint32_t shapes_id) {
    const auto [known, is_new] = work_by_site_and_shapes_.try_emplace({row.site, shapes_id});
    CallWork& work = known->second;
    if (is_new) work = work_of_call(row, trace_.shapes[shapes_id]);
    unit.macs += work.macs;
    if (work.is_depthwise) unit.kind = Kind::depthwise_conv;
    return work.macs > 0;
  }

  void add_lane(const Lane& lane, const RunIntervals& runs) {
    auto run = runs.begin();
    for (size_t next = 0; next < lane.size();) {
      run = first_ending_from(runs, run, lane.start_ns[next] + 1);
      if (run == runs.end()) return;
      add_run(lane, *run, next);
    }
  }

  void add_run(const Lane& lane, Interval run, size_t& next) {
    ++run_;
    std::vector<Open> stack;
    // An eager operator may pass its operands on to nested operators. Their MACs must not be counted again.
    int64_t macs_counted_until_ns = INT64_MIN;
    for (; next < lane.size() && lane.start_ns[next] < run.end; ++next) {
      const SiteFacts& site = sites_[lane.site[next]];
      const Row* row = site.row;
      if (row == nullptr || lane.start_ns[next] < run.start) continue;
      while (!stack.empty() && stack.back().end_ns <= lane.start_ns[next]) stack.pop_back();
      const bool is_part = !stack.empty() && sites_[units_[stack.back().unit].row->site].is_one_layer;
      count_call(row->site, lane.start_ns[next], lane.end_ns(next));
      const size_t index = is_part ? stack.back().unit : unit_of(*row, lane.start_ns[next]);
      Unit& unit = units_[index];
      if (site.narrowest != unit.narrowest) unit.narrowest = narrower(unit.narrowest, site.narrowest);
      if (lane.start_ns[next] >= macs_counted_until_ns && add_macs(unit, *row, lane.shapes[next]) && site.is_eager)
        macs_counted_until_ns = lane.end_ns(next);
      if (is_part) continue;
      const auto duration = static_cast<double>(lane.duration_ns[next]);
      unit.times.back() += duration;
      if (!stack.empty()) units_[stack.back().unit].times.back() -= duration;
      stack.push_back({lane.end_ns(next), index});
    }
  }

  const Trace& trace_;
  std::vector<SiteFacts> sites_;
  std::vector<SiteCalls> calls_;  // for each site
  std::map<std::pair<uint32_t, uint32_t>, CallWork> work_by_site_and_shapes_;
  bool by_call_ = false;
  std::vector<Unit> units_;
  std::vector<size_t> last_run_;  // for each unit, the last run that called it
  std::unordered_map<uint64_t, size_t> places_;
  std::multimap<int64_t, size_t> starts_;
  size_t run_ = 0;
};

// Makes one unit of each row. This serves for a profile without a timeline, for a log that has only kernels, and for a
// model on a device, where an operator's time is that of the work that it launched, unless it fell back to the CPU.
std::vector<Unit> summed_units(const Trace& trace, const Breakdown& breakdown) {
  std::vector<Unit> units;
  for (const Level level : {Level::op, Level::kernel, Level::scope}) {
    for (const Row& row : breakdown.rows) {
      const bool is_on_host = trace.sites[row.site].placement == Placement::host;
      const int64_t ns = is_on_host ? row.self_ns : row.device_ns.value_or(row.self_ns);
      if (row.level == level && ns > 0)
        units.push_back({&row, row.kind, {static_cast<double>(ns)}, static_cast<double>(row.macs.value_or(0))});
    }
    if (!units.empty()) break;
  }
  std::ranges::sort(units, {}, [](const Unit& unit) { return unit.row->site; });
  return units;
}

// A unit's time per run is its median, which one preempted run does not affect. If many runs lack the unit, the mean is
// used instead, as it is with `takes_means`.
double time_in_a_run(const Unit& unit, double runs, bool takes_means) {
  const double share = static_cast<double>(unit.times.size()) / runs;
  return share >= 0.9 && !takes_means ? median(unit.times) * share
                                      : std::accumulate(unit.times.begin(), unit.times.end(), 0.0) / runs;
}

// Fills the model's list of layers. It leaves out any source layer that no operator computes, and connects that layer's
// consumers to its last producer.
class LayerLister {
 public:
  LayerLister(TimedModel& model, const Trace& trace, const std::vector<Unit>& units) : model_(model) {
    if (!trace.model) return;
    for (const ResolvedOperator& op : trace.model->operators) resolved_[op.site] = &op;
    std::vector<bool> computed(trace.model->layers.size());
    for (const Unit& unit : units) {
      for (const uint32_t layer : source_layers(unit)) computed[layer] = true;
    }
    for (size_t i = 0; i < computed.size(); ++i) {
      const SourceLayer& layer = trace.model->layers[i];
      std::vector<int> producers = producers_of(layer.inputs);
      places_.push_back(computed[i] ? static_cast<int>(model.layers.size()) : none);
      if (computed[i])
        model.layers.push_back(
            {layer.name, "", layer.type, layer.kind, false, {}, producers, layer.dialect, {}, layer.outputs});
      const int stand_in = producers.empty() ? none : std::ranges::max(producers);
      for (const std::string& output : layer.outputs) producer_[output] = computed[i] ? places_.back() : stand_in;
    }
    model.has_edges = !model.layers.empty();
  }

  std::vector<int> layers_of(const Unit& unit) {
    std::vector<int> layers;
    for (const uint32_t layer : source_layers(unit)) layers.push_back(places_[layer]);
    if (!layers.empty()) return layers;
    const Row& row = *unit.row;
    const std::string name = is_eager(row) ? row.type : row.name;
    model_.layers.push_back({.name = row.phase.empty() ? name : fmt::format("{} ({})", name, row.phase),
                             .module = row.is_in_module() ? row.inside : "",
                             .type = row.type,
                             .kind = unit.kind,
                             .inserted = row.inserted > 0,
                             .dialect = row.dialect});
    return {static_cast<int>(model_.layers.size()) - 1};
  }

 private:
  std::span<const uint32_t> source_layers(const Unit& unit) const {
    const auto found = resolved_.find(unit.row->site);
    // The self time of a delegate's call is overhead, and belongs to none of the layers inside it.
    return found == resolved_.end() || is_delegate_call(*unit.row) ? std::span<const uint32_t>()
                                                                   : found->second->layers;
  }

  std::vector<int> producers_of(const std::vector<std::string>& inputs) const {
    std::vector<int> producers;
    for (const std::string& input : inputs) {
      const auto found = producer_.find(input);
      if (!input.empty() && found != producer_.end() && found->second != none) producers.push_back(found->second);
    }
    return producers;
  }

  TimedModel& model_;
  std::unordered_map<uint32_t, const ResolvedOperator*> resolved_;
  std::unordered_map<std::string_view, int> producer_;
  std::vector<int> places_;  // for each source layer, its index in the model's list, or `none`
};

// The duration of a run in which every operator takes its median time. On a noisy machine the median run is longer than
// this, and using it would wrongly show the difference as time between operators.
double run_of_medians(const TimedModel& model, const Breakdown& breakdown) {
  double medians_ns = 0;
  double sums_ns = 0;
  for (const LayerWork& work : model.work) medians_ns += work.ns;
  for (const Row& row : breakdown.rows) sums_ns += row.level == Level::op ? static_cast<double>(row.self_ns) : 0;
  return sums_ns > 0 ? medians_ns / sums_ns * static_cast<double>(breakdown.profiled_ns) : model.run_ns;
}

OperatorPlace place_of(const Unit& unit, const Breakdown& breakdown) {
  OperatorPlace place = operator_place(*unit.row);
  place.kind = unit.kind;
  place.multiplies |= unit.macs > 0;                     // A unit includes the nested calls that multiply for it.
  if (breakdown.models.size() < 2) place.model.clear();  // The other side's model may have another name.
  return place;
}

// A layer takes its module's name if the module has at most one call, not counting shape operators. Otherwise the layer
// is named "TYPE in MODULE".
void name_after_modules(std::vector<ModelLayer>& layers) {
  std::unordered_map<std::string, int> calls;
  for (const ModelLayer& layer : layers) calls[layer.module] += layer.kind == Kind::shape ? 0 : 1;
  for (ModelLayer& layer : layers) {
    if (!layer.module.empty())
      layer.name = calls[layer.module] <= 1 ? layer.module : fmt::format("{} in {}", layer.name, layer.module);
  }
}

TimedModel timed_model(const Trace& trace, const Breakdown& breakdown) {
  const auto runs = static_cast<double>(std::max<int64_t>(breakdown.runs, 1));
  const auto latency = latency_of_runs(trace, indices_of_all_runs(trace), Counting::steady_runs);
  TimedModel model{
      .runtime = trace.measurement ? trace.measurement->runtime : trace.source.format,
      .runs = breakdown.runs,
      .run_ns = latency ? static_cast<double>(*latency->median_ns) : static_cast<double>(breakdown.profiled_ns) / runs};

  std::vector<Unit> units;
  if (trace.devices.empty() && trace.summaries.empty()) units = UnitCounter(trace, breakdown).units();
  model.has_order = trace.model || trace.measurement || trace.lanes.empty() || (!units.empty() && breakdown.runs > 0);
  if (units.empty()) units = summed_units(trace, breakdown);
  const bool takes_means = trace.measurement && ran_on_several_shapes(*trace.measurement);
  LayerLister lister(model, trace, units);
  for (const Unit& unit : units) {
    const LayerWork& work = model.work.emplace_back(LayerWork{
        lister.layers_of(unit), time_in_a_run(unit, runs, takes_means), unit.row->site, unit.call, unit.narrowest});
    model.layers[work.layers[0]].place = place_of(unit, breakdown);
    if (const int layer = model.only_product(work.layers); layer != none && unit.macs > 0)
      model.layers[layer].macs = unit.macs / runs;
  }
  if (takes_means) {
    model.run_ns = static_cast<double>(breakdown.profiled_ns) / runs;
  } else if (trace.measurement && trace.devices.empty()) {
    model.run_ns = run_of_medians(model, breakdown);
  }
  name_after_modules(model.layers);
  return model;
}

}  // namespace

int TimedModel::only_product(std::span<const int> among) const {
  const auto multiplies = [&](int layer) { return has_macs(layers[layer].kind); };
  return std::ranges::count_if(among, multiplies) == 1 ? *std::ranges::find_if(among, multiplies) : none;
}

std::array<TimedModel, 2> timed_models(const Trace& a, const Trace& b) {
  const std::array traces = {&a, &b};
  std::array<TimedModel, 2> models;
  std::array<bool, 2> has_operators{};
  for (const size_t side : {0, 1}) {
    const Breakdown breakdown = break_down(*traces[side], Counting::steady_runs);
    models[side] = timed_model(*traces[side], breakdown);
    has_operators[side] = std::ranges::count(breakdown.rows, Level::op, &Row::level) != 0;
  }
  for (const size_t side : {0, 1}) {
    if (has_operators[side] || !has_operators[1 - side] || traces[side]->devices.empty()) continue;
    models[side].layers.clear();
    models[side].work.clear();
  }
  return models;
}

}  // namespace opscope
