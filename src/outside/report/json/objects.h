// Builds the JSON objects that several documents share, and whole documents as Json values for the page to embed.
#pragma once

#include "outside/report/json/json.h"
#include "outside/report/json/values.h"

namespace opscope {

Json profile_json(const Profile& profile, std::span<const Row> rows);
Json fleet_json(const Fleet& fleet, const FleetRows& rows);
Json comparison_json(const Difference& found, std::span<const LayerChange> layers);
Json tuning_json(const Tuning& tuning);
Json sweep_json(std::span<const SweptProfile> sweep, const View& view);  // only the list
// `sweep` is the list of the runtimes' profiles, and `blocks` are those of the ranking's blocks that are to be listed.
Json ranking_json(const Ranking& ranking, Json sweep, std::span<const BlockTimes* const> blocks);

Json settings_json(const std::vector<Setting>& settings);
Json output_json(const OutputDifference& output);
Json latency_json(const Latency& latency);
Json model_json(const Measurement& measured);
Json machine_json(const Machine& machine);
Json conditions_json(const RunConditions& conditions);
Json block_json(const Block& block);
Json workload_json(const WorkloadUse& use);
Json generation_json(const Generation& generation);
Json tensor_json(const NamedTensor& named);
Json memory_json(const Profile& profile);
Json code_json(const RowCode& code);
Json outside_json(const SamplingSums& sums);
Json sampling_json(const SamplingSums& sums);
Json device_json(const DeviceUse& use);
Json metric_values_json(const MetricValues& values);

// The ratio's 95% interval as [low, high], with `offset` added to both. Null when it has none.
Json interval_json(const Ratio& ratio, double offset = 0);

// Ends a document with `warnings`, which holds the messages, and `diagnostics`, which holds them with their ids.
Json with_warnings(Json document, const Warnings& warnings);

}  // namespace opscope
