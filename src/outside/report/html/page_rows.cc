// Limits the rows and the blocks of a page, so that every sum stays right, and links them to each other by index.

#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "common/base/units.h"
#include "outside/analysis/grouping.h"
#include "outside/analysis/models.h"
#include "outside/report/html/page_parts.h"

namespace opscope {
namespace {

std::string text_in(const Json& json, const char* key) {
  const auto found = json.find(key);
  return found != json.end() && found->is_string() ? found->get<std::string>() : "";
}

double number_in(const Json& json, const char* key) {
  const auto found = json.find(key);
  return found != json.end() && found->is_number() ? found->get<double>() : 0;
}

// The public JSON's list of blocks, of which a page keeps those with the most time.
class BlockList {
 public:
  explicit BlockList(const Json& document) {
    if (const auto found = document.find("blocks"); found != document.end()) all_ = *found;
    std::vector<double> weights;
    for (const Json& block : all_) {
      const std::string model = text_in(block, "model");
      const auto parent = find(model, text_in(block, "parent"));
      double weight = 0;
      for (const char* key : {"total_ns", "device_ns", "a_ns", "b_ns"}) weight += number_in(block, key);
      // No block may outweigh its parent, or it could be kept without it.
      weights.push_back(parent ? std::min(weight, weights[*parent]) : weight);
      places_.try_emplace({model, text_in(block, "path")}, parents_.size());
      parents_.push_back(parent);
    }
    ranked_.resize(weights.size());
    std::iota(ranked_.begin(), ranked_.end(), 0);
    std::ranges::stable_sort(ranked_, std::greater(), [&](size_t place) { return weights[place]; });
  }

  size_t size() const { return parents_.size(); }

  std::optional<size_t> find(const std::string& model, const std::string& path, std::string_view phase = "") const {
    if (path.empty()) return std::nullopt;
    auto found = places_.find({std::string(without_phase(model, phase)), path});
    if (found == places_.end()) found = places_.find({"", path});
    return found == places_.end() ? std::nullopt : std::optional(found->second);
  }

  // A block that is not kept counts as a part of its parent.
  void keep(size_t most) {
    std::vector<bool> is_kept(size());
    for (const size_t place : std::span(ranked_).first(std::min(most, size()))) is_kept[place] = true;
    kept_.clear();
    holders_.clear();
    for (size_t place = 0; place < size(); ++place) {
      holders_.push_back(is_kept[place] ? kept_.size() : holder_of(parents_[place]));
      if (is_kept[place]) kept_.push_back(place);
    }
  }

  // The index, among the kept blocks, of the block at `place` or of the nearest one around it.
  std::optional<size_t> holder_of(std::optional<size_t> place) const { return place ? holders_[*place] : std::nullopt; }

  Json json() const {
    return list(kept_, [&](size_t place) {
      Json block = all_[place];
      block["parent_index"] = or_null(holder_of(parents_[place]));
      return block;
    });
  }

  void add_note(std::vector<std::string>& notes) const {
    if (kept_.size() == size()) return;
    notes.push_back(fmt::format("Blocks after the {} with the most time count as parts of the blocks around them.",
                                with_commas(std::ssize(kept_))));
  }

 private:
  Json all_ = Json::array();
  std::map<std::pair<std::string, std::string>, size_t> places_;  // by model and path
  std::vector<std::optional<size_t>> parents_;
  std::vector<size_t> ranked_;  // the places, the most time first
  std::vector<size_t> kept_;
  std::vector<std::optional<size_t>> holders_;
};

using RestKey = std::tuple<Level, Kind, std::optional<size_t>>;

RestKey rest_key(const Row& row, const BlockList& blocks) {
  return {row.level, row.kind, blocks.holder_of(blocks.find(row.model, row.block, row.phase))};
}

// Keeps as many blocks as the merged rows leave room for, because each block needs its own.
void keep_blocks_for(std::span<const Row> rest, size_t most_blocks, BlockList& blocks) {
  for (size_t count = most_blocks;; count /= 2) {
    blocks.keep(count);
    std::set<RestKey> keys;
    for (const Row& row : rest) keys.insert(rest_key(row, blocks));
    if (keys.size() <= most_blocks || count == 0) return;
  }
}

// Keeps the first `most` rows, and merges the rest into one row for each level, kind and block.
PageProfile with_rest_merged(const Profile& profile, std::span<const Row> all, size_t most, BlockList& blocks) {
  const auto first = all.first(std::min(most, all.size()));
  keep_blocks_for(all.subspan(first.size()), std::max<size_t>(most / 3, 1), blocks);
  PageProfile page;
  std::vector<Row> rows;
  std::vector<std::optional<size_t>> holders;
  std::map<RestKey, size_t> rests;
  for (size_t i = 0; i < all.size(); ++i) {
    const RestKey key = rest_key(all[i], blocks);
    const size_t place = i < most ? i : rests.try_emplace(key, rows.size()).first->second;
    page.row_of_site[all[i].site] = place;
    if (place == rows.size()) {
      rows.push_back(all[i]);
      holders.push_back(std::get<2>(key));
      continue;
    }
    rows[place].layers.reset();
    merge(rows[place], all[i]);
    rows[place].name = fmt::format("({} more, merged)", with_commas(rows[place].operators));
    rows[place].inside.clear();
  }

  page.result = profile_json(profile, rows);
  const Breakdown& of_runs = profile.breakdown.of_runs();
  set_fields(page.result, {{"blocks", blocks.json()},
                           {"has_structure", has_structure(profile.blocks, of_runs)},
                           {"blocks_on_device", works_on_device(of_runs)}});
  for (size_t i = 0; i < profile.workloads.size(); ++i)
    set_fields(page.result["workloads"][i],
               {{"id", profile.workloads[i].index}, {"phase", profile.workloads[i].phase}});
  for (size_t i = 0; i < rows.size(); ++i) {
    const Row& row = rows[i];
    Json& fields = page.result["ops"][i];
    if (std::string label = row.label(); label != row.name) fields["label"] = std::move(label);
    if (row.precision != ElementType::unknown) fields["precision"] = name_of(row.precision);
    if (row.operators > 1) fields["operators"] = row.operators;
    if (row.code) fields["main_function"] = row.code->main_function();
    if (holders[i]) fields["in_block"] = *holders[i];
  }
  if (rows.size() < all.size()) {
    page.notes.push_back(fmt::format("Rows after the {} with the most time are merged into one for each kind{}.",
                                     with_commas(static_cast<int64_t>(most)), blocks.size() > 0 ? " and block" : ""));
  }
  blocks.add_note(page.notes);
  return page;
}

// The page divides times by the number of runs, so it leaves out the work outside them. Scopes stay, because one may
// enclose runs.
std::vector<Row> rows_of_runs(const Breakdown& breakdown) {
  if (!breakdown.inside_runs) return breakdown.rows;
  const auto is_scope = [](const Row& row) { return row.level == Level::scope; };
  std::vector<Row> rows = breakdown.inside_runs->rows;
  std::erase_if(rows, is_scope);
  std::ranges::copy_if(breakdown.rows, std::back_inserter(rows), is_scope);
  std::ranges::stable_sort(rows, std::greater(), &Row::self_ns);
  return rows;
}

}  // namespace

PageProfile page_profile(const Profile& profile, size_t most_rows, size_t most_bytes) {
  std::vector<Row> all = rows_of_runs(profile.breakdown);
  // An operator that only launches work is quick on the host, and must not be merged away for that.
  std::ranges::stable_sort(all, std::greater(),
                           [](const Row& row) { return std::max(row.self_ns, row.device_ns.value_or(0)); });
  BlockList blocks(profile_json(profile, {}));
  for (size_t most = most_rows;; most /= 2) {
    PageProfile page = with_rest_merged(profile, all, most, blocks);
    if (profile.between_runs) page.result["most_runs_at_once"] = profile.between_runs->most_at_once;
    const auto sizes = [&] { return std::pair(page.result["ops"].size(), page.result["blocks"].size()); };
    const auto before = sizes();
    std::ranges::move(fit_for_page(page.result, most_bytes), std::back_inserter(page.notes));
    if (sizes() != before && most > 0) continue;  // Rows that were cut off would be missing from the sums.
    if (all.size() < profile.breakdown.rows.size())
      page.notes.emplace_back("The tables leave out work that ran outside the runs.");
    return page;
  }
}

void link_blocks(Json& document, const char* rows, size_t most_blocks, std::vector<std::string>& notes) {
  BlockList blocks(document);
  blocks.keep(most_blocks);
  blocks.add_note(notes);
  document["blocks"] = blocks.json();
  for (Json& row : document[rows]) {
    const auto place = blocks.find(text_in(row, "model"), text_in(row, "block"), text_in(row, "phase"));
    if (const auto holder = blocks.holder_of(place)) row["in_block"] = *holder;
  }
}

}  // namespace opscope
