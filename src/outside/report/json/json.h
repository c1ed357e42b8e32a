// Results as the documents that `--format json` prints. Scripts depend on them: add fields, and never change one.
#pragma once

#include <span>
#include <string>

#include "outside/jobs/compare/compare.h"
#include "outside/jobs/doctor/doctor.h"
#include "outside/jobs/fleet/fleet.h"
#include "outside/jobs/metrics/metrics.h"
#include "outside/jobs/report/summarise.h"
#include "outside/jobs/run/ranking.h"
#include "outside/jobs/tune/tune.h"
#include "outside/targets/peaks.h"

namespace opscope {

// `rows` and `layers` are those that the user's --by, --level and --top select.
std::string to_json(const Profile& profile, std::span<const Row> rows);
std::string to_json(const Fleet& fleet, const FleetRows& rows);
std::string to_json(const Difference& found, std::span<const LayerChange> layers);

std::string to_json(std::span<const SweptProfile> sweep, const View& view);
std::string to_json(const Ranking& ranking, const View& view);
std::string to_json(const Tuning& tuning);
std::string to_json(const Diagnosis& diagnosis);
std::string to_json(const MeasuredMachine& measured);
std::string to_json(const MetricsAnswer& answer);

// The rows of a fleet that `view` selects, in every output format.
FleetRows rows_in_view(const Fleet& fleet, const View& view);

}  // namespace opscope
