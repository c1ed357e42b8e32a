// The JSON of `run --runtime all`, which is a sweep with more fields.

#include "outside/analysis/grouping.h"
#include "outside/report/json/objects.h"

namespace opscope {

Json ranking_json(const Ranking& ranking, Json sweep, std::span<const BlockTimes* const> blocks) {
  for (size_t i = 0; i < ranking.standings.size(); ++i) {
    const Standing& standing = ranking.standings[i];
    set_fields(sweep[i], {{"rank", or_null(standing.rank)},
                          {"ratio", standing.ratio ? Json(standing.ratio->estimate) : Json()},
                          {"interval", standing.ratio ? interval_json(*standing.ratio) : Json()},
                          {"outputs", list(standing.outputs, output_json)}});
  }
  const auto block_times_json = [&](const BlockTimes* block) {
    Json times = Json::object();
    for (size_t i = 0; i < block->times_ns.size(); ++i)
      times[ranking.standings[i].runtime] = or_null(block->times_ns[i]);
    return object({{"path", block->path},
                   {"parent", or_null(block->parent)},
                   {"repeats", block->repeats},
                   {"times_ns", times},
                   {"fastest", block->winner ? Json(ranking.standings[*block->winner].runtime) : Json()}});
  };
  const auto left_out_json = [](const LeftOutRuntime& one) {
    return object({{"runtime", one.runtime}, {"id", name_of(one.error.id)}, {"message", one.error.message}});
  };
  Json json = object({{"schema", json_schema}});
  json["sweep"] = std::move(sweep);
  json["ranking"] = object({{"fastest", ranking.fastest()},
                            {"pairs", ranking.pairs},
                            {"reference", ranking.reference},
                            {"made_up_inputs", ranking.inputs_are_made_up},
                            {"blocks", list(blocks, block_times_json)},
                            {"left_out", list(ranking.left_out, left_out_json)}});
  return with_warnings(std::move(json), ranking.warnings_with_precision());
}

std::string to_json(const Ranking& ranking, const View& view) {
  std::vector<const BlockTimes*> blocks;
  for (const BlockTimes& block : ranking.blocks) blocks.push_back(&block);
  return dump(ranking_json(ranking, sweep_json(ranking.sweep, view), blocks));
}

}  // namespace opscope
