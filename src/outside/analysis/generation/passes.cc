#include "outside/analysis/generation/passes.h"

#include <algorithm>
#include <array>
#include <map>

#include "common/base/saturating.h"
#include "common/graph/phases.h"
#include "outside/analysis/generation/sightings.h"
#include "outside/runtimes/dialect.h"

namespace opscope {
namespace {

using Sightings = std::span<const Sighting>;

bool is_attention(const Sighting& sighting) { return sighting.as<clues::Attention>() != nullptr; }

bool projects_onto(const clues::Product& product, const clues::Lookup& table) {
  return product.columns == table.rows && table.rows != table.width &&
         (product.inner == table.width || table.is_packed);
}

struct TokenTable {
  clues::Lookup lookup;
  bool has_head = false;
};

// Tokens are looked up in the table that a last product projects onto, or else in the largest one. Other tables hold
// positions or biases.
TokenTable token_table(Sightings sightings) {
  const auto size = [](const clues::Lookup& table) {
    return static_cast<double>(table.rows) * static_cast<double>(table.width);
  };
  std::map<int64_t, clues::Lookup> by_rows;
  TokenTable best;
  const clues::Product* last = nullptr;
  const auto try_last_product = [&] {
    const auto table = last != nullptr ? by_rows.find(last->columns) : by_rows.end();
    if (table != by_rows.end() && projects_onto(*last, table->second) &&
        (!best.has_head || size(table->second) > size(best.lookup)))
      best = {table->second, true};
  };
  bool has_attended = false;
  for (const Sighting& sighting : sightings) {
    if (const auto* lookup = sighting.as<clues::Lookup>()) {
      try_last_product();
      by_rows.try_emplace(lookup->rows, *lookup);
      if (!best.has_head && size(*lookup) > size(best.lookup)) best.lookup = *lookup;
    } else {
      has_attended |= is_attention(sighting);
      last = has_attended ? sighting.as<clues::Product>() : nullptr;
    }
  }
  try_last_product();
  return best;
}

const clues::Lookup* lookup_of_tokens(const Sighting& sighting, const TokenTable& table) {
  const auto* lookup = sighting.as<clues::Lookup>();
  return lookup != nullptr && lookup->rows == table.lookup.rows && lookup->width == table.lookup.width ? lookup
                                                                                                       : nullptr;
}

// Each part has an attention. A new one starts where tokens are looked up again.
std::vector<Sightings> split_into_passes(Sightings sightings, const TokenTable& table) {
  std::vector<Sightings> parts;
  size_t first = 0;
  bool has_attended = false;
  for (size_t i = 0; i < sightings.size(); ++i) {
    if (has_attended && table.has_head && lookup_of_tokens(sightings[i], table) != nullptr) {
      parts.push_back(sightings.subspan(first, i - first));
      first = i;
      has_attended = false;
    }
    has_attended |= is_attention(sightings[i]);
  }
  if (has_attended) parts.push_back(sightings.subspan(first));
  return parts;
}

std::optional<int64_t> times(std::optional<int64_t> bytes, int64_t count) {
  return bytes ? product(std::array{*bytes, count}) : std::nullopt;
}

// Where several heads share their keys, a model may fold those heads into the queries.
bool has_folded_heads(const clues::Attention& layer, int64_t tokens) {
  return layer.queries > tokens && layer.queries % tokens == 0 && layer.queries != layer.keys;
}

// Sums the layers that attend for the pass's `tokens`. Others belong to something else, such as a vision tower.
void add_layers(Pass& pass, Sightings sightings, int64_t tokens, const clues::Attention& last) {
  Step& step = pass.step;
  step.cache_bytes = step.read_bytes = 0;
  for (const Sighting& sighting : sightings) {
    if (const auto* factors = sighting.as<clues::Product>()) step.read_bytes = add(step.read_bytes, factors->bytes);
    const auto* layer = sighting.as<clues::Attention>();
    if (layer == nullptr) continue;
    if (layer->queries != last.queries && layer->queries != tokens && !has_folded_heads(*layer, tokens)) {
      pass.is_plausible &= tokens > 1;  // One query after layers of several pools them into a summary.
      continue;
    }
    if (pass.first_keys == 0) pass.first_keys = layer->keys;
    pass.most_keys = std::max(pass.most_keys, layer->keys);
    step.cache_bytes = add(step.cache_bytes, times(layer->bytes_per_key, layer->capacity));
    step.read_bytes = add(add(step.read_bytes, layer->weight_bytes), times(layer->bytes_per_key, layer->keys));
  }
  pass.last_keys = last.keys;
}

// The ids may be [batch, tokens], [tokens, batch] or flat, so the attention has the last word on the tokens.
void add_tokens(Pass& pass, Sightings sightings, const clues::Attention& last, const TokenTable& table) {
  clues::Lookup ids;
  const clues::Attention* first = nullptr;
  for (const Sighting& sighting : sightings) {
    if (const auto* lookup = lookup_of_tokens(sighting, table); lookup != nullptr && lookup->ids > ids.ids)
      ids = *lookup;
    const auto* layer = sighting.as<clues::Attention>();
    if (first == nullptr && layer != nullptr && layer->queries == last.queries) first = layer;
  }
  Step& step = pass.step;
  step.tokens = last.queries;
  pass.vocabulary = ids.rows;
  if (ids.ids == 0 || first == nullptr) return;
  const bool has_too_few_ids = ids.last_axis == 1 && ids.ids % last.queries != 0;
  if (has_too_few_ids || has_folded_heads(*first, ids.last_axis)) step.tokens = ids.last_axis;
  // A model may put an image's features among the tokens that it looked up.
  step.sequences = ids.ids % step.tokens == 0 ? ids.ids / step.tokens : ids.ids / ids.last_axis;
  pass.is_plausible &= last.groups % step.sequences == 0;
}

void add_head(Pass& pass, Sightings after_attention, const TokenTable& table) {
  std::vector<const clues::Product*> products;
  for (const Sighting& sighting : after_attention) {
    if (const auto* factors = sighting.as<clues::Product>()) products.push_back(factors);
  }
  if (products.empty()) return;
  pass.output_width = products.back()->columns;
  const clues::Product& last = *products.back();
  pass.hidden_width = last.inner;
  // Without ids, the last product shows the batch. Its input is [batch, tokens, width], or has only the last token.
  const bool shows_batch = last.rows == pass.step.tokens || (last.rows == 1 && last.groups != pass.step.tokens);
  if (pass.vocabulary == 0 && shows_batch) pass.step.sequences = std::max<int64_t>(last.groups, 1);
  pass.has_head = pass.vocabulary > 0 && projects_onto(*products.back(), table.lookup);
  // A layer ends with the product that narrows its MLP again. A causal model's head follows that directly.
  const clues::Product* third_last = products.size() >= 3 ? products.end()[-3] : nullptr;
  pass.has_masked_head = third_last != nullptr && third_last->inner > third_last->columns &&
                         third_last->columns == products.end()[-2]->inner &&
                         products.end()[-2]->inner >= products.end()[-2]->columns;
}

// `sightings` must have an attention.
Pass describe_pass(Sightings sightings, const TokenTable& table) {
  const auto last = std::ranges::find_if(sightings.rbegin(), sightings.rend(), is_attention);
  Pass pass;
  add_tokens(pass, sightings, *last->as<clues::Attention>(), table);
  add_layers(pass, sightings, pass.step.tokens, *last->as<clues::Attention>());
  add_head(pass, {last.base(), sightings.end()}, table);
  return pass;
}

// The runs that a lane's spans may belong to.
class RunsByThread {
 public:
  explicit RunsByThread(const Trace& trace) : trace_(trace) {
    for (uint32_t i = 0; i < trace.runs.size(); ++i) {
      const Run& run = trace.runs[i];
      runs_[{run.thread == 0 ? 0 : run.process, run.thread}].push_back(i);
    }
  }

  // The runs of one rank of a distributed job cover all the threads of its process.
  std::span<const uint32_t> of(const Lane& lane) const {
    using Key = std::pair<uint32_t, uint32_t>;
    for (const Key& key : {Key{lane.process, lane.thread}, Key{lane.process, UINT32_MAX}, Key{0, 0}}) {
      if (const auto found = runs_.find(key); found != runs_.end()) return found->second;
    }
    return {};
  }

  // Step::no_run if none of `runs` was running then.
  size_t at(std::span<const uint32_t> runs, int64_t time) const {
    const auto after = std::ranges::upper_bound(runs, time, {}, [&](size_t run) { return trace_.runs[run].start_ns; });
    return after != runs.begin() && time < trace_.runs[after[-1]].end_ns ? after[-1] : Step::no_run;
  }

 private:
  const Trace& trace_;
  std::map<std::pair<uint32_t, uint32_t>, std::vector<uint32_t>> runs_;
};

class PassFinder {
 public:
  explicit PassFinder(const Trace& trace) : trace_(trace), reader_(trace), runs_(trace) {
    for (const Site& site : trace.sites) {
      const bool is_step = site.level == Level::scope && !site.phase.empty() && is_language_model_step(site);
      marked_phases_.push_back(!is_step ? "" : (site.phase == phases::decode ? phases::decode : phases::prefill));
      has_marks_ |= is_step;
      starts_reading_.push_back(reader_.may_give_clue(site.id) && dialect_of(site).step_type.empty());
    }
  }

  std::vector<Pass> find() {
    // `opscope run` repeats its inputs, so it never generates unless the runtime says so. A recording without runs
    // would have to guess where each step begins, and can be made again with them.
    const bool goes_by_shapes =
        reader_.may_find_attention() && !trace_.measurement && !(trace_.recording && trace_.runs.empty());
    for (const Lane& lane : trace_.lanes) {
      if (lane.device || !(has_marks_ || goes_by_shapes)) continue;
      read_lane(lane, goes_by_shapes);
    }
    std::ranges::stable_sort(passes_, {}, [](const Pass& pass) { return pass.step.start_ns; });
    return std::move(passes_);
  }

 private:
  void read_lane(const Lane& lane, bool goes_by_shapes) {
    const auto runs = runs_.of(lane);
    if (runs.empty() && !trace_.runs.empty()) return;
    headless_.reset();
    size_t unread = 0;
    for (size_t next = 0; next < lane.size();) {
      const uint32_t site = lane.site[next];
      const bool is_marked = !marked_phases_[site].empty();
      const bool is_clue = goes_by_shapes && starts_reading_[site];
      const size_t run = is_marked || is_clue ? runs_.at(runs, lane.start_ns[next]) : Step::no_run;
      if (!(is_marked || is_clue) || (run == Step::no_run && !runs.empty())) {
        ++next;
        continue;
      }
      if (is_marked) {
        read_marked_step(lane, next, run);
      } else {
        read_run(lane, unread, next, run);
      }
      unread = next;
    }
  }

  void read_marked_step(const Lane& lane, size_t& next, size_t run) {
    const size_t mark = next++;
    const Sightings sightings = reader_.read(lane, next, lane.end_ns(mark));
    const Shapes& batch = trace_.shapes[lane.shapes[mark]];
    Pass pass{.process = lane.process, .thread = lane.thread, .fills_run = !trace_.measurement};
    // A long prompt is computed in parts, of which the last has the most keys.
    if (const auto last = std::ranges::find_if(sightings.rbegin(), sightings.rend(), is_attention);
        last != sightings.rend())
      add_layers(pass, sightings, last->as<clues::Attention>()->queries, *last->as<clues::Attention>());
    Step& step = pass.step;
    step.run = run;
    step.phase = marked_phases_[lane.site[mark]];
    step.start_ns = lane.start_ns[mark];
    step.end_ns = lane.end_ns(mark);
    step.tokens = batch.inputs.empty() ? 0 : product(batch.inputs[0].dims).value_or(0);
    if (step.phase == phases::prefill) step.cache_bytes.reset();
    if (run != Step::no_run && trace_.sites[trace_.runs[run].site].model == 0) pass.fills_run = false;
    passes_.push_back(pass);
  }

  void read_run(const Lane& lane, size_t unread, size_t& next, size_t run) {
    const Sightings sightings = reader_.read(lane, next, run == Step::no_run ? INT64_MAX : trace_.runs[run].end_ns);
    if (add_separate_head(sightings, run)) return;
    if (std::ranges::none_of(sightings, is_attention)) return;
    const TokenTable table = token_table(sightings);
    const std::vector<Sightings> parts = split_into_passes(sightings, table);
    const size_t first = passes_.size();
    for (size_t i = 0; i < parts.size(); ++i) {
      Pass& pass = passes_.emplace_back(describe_pass(parts[i], table));
      pass.process = lane.process;
      pass.thread = lane.thread;
      pass.step.run = run;
      const int64_t earliest_ns =
          i > 0 ? passes_[first + i - 1].step.end_ns : (run == Step::no_run ? 0 : trace_.runs[run].start_ns);
      const int64_t latest_ns = i + 1 < parts.size() ? lane.start_ns[parts[i + 1][0].span] : INT64_MAX;
      place(pass.step, lane, parts[i], unread, {earliest_ns, latest_ns});
      unread = parts[i].back().span;
    }
    const std::span found = std::span(passes_).subspan(first);
    if (run == Step::no_run || std::ranges::any_of(found.first(found.size() - 1), &Pass::has_head)) return;
    divide_run(found, trace_.runs[run]);
    if (!found.back().has_head) headless_ = {passes_.size() - 1, table.lookup};
  }

  // A pass lasts from its first clue to its last. It also covers the outermost scope around its first clue that lies
  // within `limits`, which is usually a call of the model.
  void place(Step& step, const Lane& lane, Sightings sightings, size_t unread, std::array<int64_t, 2> limits) const {
    step.start_ns = lane.start_ns[sightings[0].span];
    step.end_ns = sightings.back().end_ns;
    for (size_t i = unread; i < sightings[0].span; ++i) {
      if (trace_.sites[lane.site[i]].level != Level::scope || lane.start_ns[i] < limits[0] ||
          lane.end_ns(i) < sightings[0].end_ns || lane.end_ns(i) > limits[1])
        continue;
      step.start_ns = lane.start_ns[i];
      step.end_ns = std::max(step.end_ns, lane.end_ns(i));
      return;
    }
  }

  // Gives the passes all the time of a run that predicts only once.
  static void divide_run(std::span<Pass> passes, const Run& run) {
    passes.front().step.start_ns = run.start_ns;
    for (size_t i = 0; i + 1 < passes.size(); ++i) {
      passes[i].step.end_ns = passes[i + 1].step.start_ns;
      passes[i].is_nested_encoder = true;
    }
    passes.back().step.end_ns = run.end_ns;
    passes.back().fills_run = true;
  }

  // A program may call a model's body and then its head, which makes two runs.
  bool add_separate_head(Sightings sightings, size_t run) {
    const auto body = std::exchange(headless_, std::nullopt);
    const auto* head = sightings.size() == 1 ? sightings[0].as<clues::Product>() : nullptr;
    if (!body || head == nullptr || run == Step::no_run || !projects_onto(*head, body->table)) return false;
    Pass& pass = passes_[body->pass];
    pass.head_run = run;
    pass.has_head = true;
    pass.step.end_ns = trace_.runs[run].end_ns;
    pass.step.read_bytes = add(pass.step.read_bytes, head->bytes);
    return true;
  }

  struct Headless {
    size_t pass;
    clues::Lookup table;
  };

  const Trace& trace_;
  ClueReader reader_;
  const RunsByThread runs_;
  std::vector<std::string_view> marked_phases_;  // by site; empty unless the site marks steps
  std::vector<bool> starts_reading_;             // by site: whether it may give a clue, and its runtime marks no steps
  bool has_marks_ = false;
  std::vector<Pass> passes_;
  std::optional<Headless> headless_;  // the lane's last run, if its pass had no head
};

}  // namespace

std::vector<Pass> find_passes(const Trace& trace) { return PassFinder(trace).find(); }

}  // namespace opscope
