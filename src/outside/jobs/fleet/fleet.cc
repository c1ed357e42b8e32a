#include "outside/jobs/fleet/fleet.h"

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/base/wire.h"
#include "outside/machine/machine.h"
#include "outside/measure/installation.h"
#include "outside/measure/script.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

constexpr ScriptSpec dask = {"fleet_on_dask.py", "fleet", "distributed", "pip install 'dask[distributed]'"};

// The script's answer is normally a worker's encoded sum. If a file crashed its reader, the answer is instead a zero
// byte, the file's name, another zero byte, and a description of the crash.
Result<FleetSum> decode_answer(std::string_view answer) {
  if (!answer.starts_with('\0')) return wire::decode<FleetSum>(answer);
  const auto parts = split(answer.substr(1), '\0');
  return FleetSum{.unreadable = {{std::string(parts.front()), {ErrorId::bad_profile, std::string(parts.back())}}}};
}

Result<FleetSum> sum_on_dask(FleetFiles files, const FleetOptions& options, const Progress& progress) {
  const ScratchFolder scratch = TRY(ScratchFolder::create());
  const size_t workers = std::min<size_t>(
      options.workers != 0 ? options.workers : usable_core_count(describe_machine()), files.batches.size());
  progress("starting", std::nullopt);
  Script script =
      TRY(Script::start(dask, {command_path(), options.scheduler, std::to_string(workers), scratch.path()}));
  TRY(script.send(wire::encode(options.reading)));
  for (const auto& batch : files.batches) TRY(script.send(fmt::format("{}", fmt::join(batch, std::string(1, '\0')))));
  TRY(script.send(""));

  FleetSum sum{.unreadable = std::move(files.unreadable_folders)};
  for (size_t done = 0; done < files.count;) {
    FleetSum more = TRY(script.receive().and_then(decode_answer));
    done += more.files.size() + more.unreadable.size();
    sum.add(std::move(more), options.reading);
    progress("reading", static_cast<double>(done) / static_cast<double>(files.count));
  }
  return sum;
}

FleetRows sorted_rows(const SummedRows& summed, std::span<const std::string> counters) {
  std::vector<const SummedRow*> order;
  for (const SummedRow& row : summed.rows()) order.push_back(&row);
  std::ranges::stable_sort(order, std::greater(), [](const SummedRow* row) { return row->sums.self_ns; });
  FleetRows table;
  for (const SummedRow* row : order) {
    table.rows.push_back(row->row(counters));
    table.call_ns.push_back(row->call_ns.percentiles());
  }
  return table;
}

Breakdown totals_of(const FleetSum& sum) {
  Breakdown totals{.runs = sum.runs,
                   .profiled_ns = sum.profiled_ns,
                   .unattributed_ns = sum.unattributed_ns,
                   .failed_runs = sum.failed_runs,
                   .macs_per_run = sum.macs_per_run,
                   .known_macs_per_run = sum.known_macs_per_run};
  std::copy_n(sum.whole_ns.begin(), std::min(sum.whole_ns.size(), totals.whole_ns.size()), totals.whole_ns.begin());
  std::set<std::string> counters;
  for (const SummedRow& row : sum.operators.rows()) {
    for (const SummedRow::Count& count : row.counts) counters.insert(count.counter);
  }
  totals.counters.assign(counters.begin(), counters.end());
  return totals;
}

void add_latency(Fleet& fleet, const FleetSum& sum) {
  Spread medians;
  for (const FileDigest& file : sum.files) {
    if (file.latency_ns) medians.add(static_cast<double>(*file.latency_ns));
  }
  if (medians.files() == 0) return;
  fleet.latency_ns = medians.percentiles();
  fleet.profile.latency = {
      .runs = sum.timed_runs,
      .profiled = sum.profiled,
      .median_ns = std::llround(fleet.latency_ns->p50),
      .mean_ns = std::llround(sum.timed_ns / static_cast<double>(std::max<int64_t>(sum.timed_runs, 1))),
      .min_ns = sum.run_times.min_ns,
      .max_ns = sum.run_times.max_ns};
}

// The repeats are folded again, because a file may hold only some of a model's operators.
void add_blocks(Fleet& fleet) {
  Breakdown all{.rows = std::move(fleet.operators.rows)};
  fold_repeats(all.rows);
  fleet.profile.blocks = blocks_of(all);
  fleet.operators.rows = std::move(all.rows);
}

void add_slowest(Fleet& fleet, const FleetSum& sum) {
  fleet.profile.slowest.emplace();
  for (const FleetRun& slow : sum.slowest) {
    fleet.profile.slowest->push_back(slow.run);
    fleet.slowest_files.push_back(slow.file);
  }
}

Warnings warnings_of(const FleetSum& sum) {
  Warnings warnings;
  for (const Unreadable& file : sum.unreadable)
    warnings.push_back(Warning{"unreadable-file", fmt::format("left out: {}: {}", file.file, file.error.message)});
  if (sum.incomplete > 0) {
    warnings.push_back(Warning{
        "incomplete", fmt::format("{} of {}: truncated, or written by a program that was killed or is still running",
                                  plural(sum.incomplete, "incomplete file"), with_commas(std::ssize(sum.files)))});
  }
  if (sum.failed_runs > 0) {
    warnings.push_back(Warning{
        "failed-runs", fmt::format("{} of a model returned an error or raised", plural(sum.failed_runs, "call"))});
  }
  const int64_t explained = sum.source.dropped_with_notice;
  if (const int64_t dropped = sum.source.dropped - explained; dropped > 0)
    warnings.push_back(Warning{"trace-full", fmt::format("{} did not fit in the traces", plural(dropped, "event"))});
  if (explained > 0) {
    warnings.push_back(
        Warning{"events-left-out", fmt::format("the sums lack {}; opscope report on a file says why it has lost some",
                                               plural(explained, "event"))});
  }
  if (sum.source.invalid > 0)
    warnings.push_back(
        Warning{"invalid-events", fmt::format("{} could not be read", plural(sum.source.invalid, "event"))});
  return warnings;
}

}  // namespace

Result<Fleet> summarise_fleet(FleetFiles files, FleetOptions options, const Progress& progress) {
  Fleet fleet{.folder = options.reading.folder};
  // Paths must be absolute, because a cluster's workers have their own working directories.
  options.reading.folder = fs::absolute(fleet.folder);
  if (std::string& model = options.reading.model; !model.empty()) {
    TRY(MappedFile::open(model));
    model = fs::absolute(model);
  }
  const FleetSum sum = TRY(sum_on_dask(std::move(files), options, progress));
  if (sum.files.empty()) {
    const Unreadable& first = sum.unreadable.front();
    return fail(ErrorId::bad_profile,
                fmt::format("{}: no file in it can be read; {}: {}", fleet.folder, first.file, first.error.message),
                options.scheduler.empty() ? "give a folder of traces"
                                          : "give a folder of traces that each worker sees at the same path");
  }
  fleet.files = std::ssize(sum.files);
  fleet.unreadable = sum.unreadable;
  fleet.profile = {.source = sum.source, .breakdown = totals_of(sum), .warnings = warnings_of(sum)};
  fleet.operators = sorted_rows(sum.operators, fleet.profile.breakdown.counters);
  add_blocks(fleet);
  fleet.groups = sorted_rows(sum.groups, fleet.profile.breakdown.counters);
  fleet.outliers = find_outliers(sum.files, sum.operators);
  add_latency(fleet, sum);
  if (options.reading.slowest > 0) add_slowest(fleet, sum);
  return fleet;
}

}  // namespace opscope
