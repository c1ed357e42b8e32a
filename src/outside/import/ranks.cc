#include "outside/import/ranks.h"

#include <set>

#include "common/base/saturating.h"
#include "outside/import/base/builder.h"
#include "outside/import/read_profile.h"
#include "outside/trace/launches.h"

namespace opscope {
namespace {

// Adds one rank's trace to the job under the new id `process`, because ranks on different hosts may share a process id.
void add_rank(TraceBuilder& builder, Trace rank, uint32_t process) {
  Trace& job = builder.trace;
  std::vector<uint32_t> sites(rank.sites.size());
  std::vector<uint32_t> shapes;
  const auto names = display_names(rank);
  for (const Site& site : rank.sites) {
    if (site.id != 0)
      sites[site.id] = builder.site(site.level, names[site.id], site.type, site.dialect, sites[site.parent]);
  }
  for (const Shapes& own : rank.shapes) shapes.push_back(builder.shapes(own));

  for (Lane& lane : rank.lanes) {
    lane.process = process;
    if (lane.device) *lane.device += job.devices.size();
    for (uint32_t& site : lane.site) site = sites[site];
    for (uint32_t& id : lane.shapes) id = shapes[id];
    for (LinkedSpan& span : lane.linked) span.site = sites[span.site];
    for (Launch& launch : lane.launches) launch = {launch.queued_ns, launch.link};
    job.lanes.push_back(std::move(lane));
  }
  for (Device& device : rank.devices) device.process = process;
  std::ranges::move(rank.devices, std::back_inserter(job.devices));
  for (CounterTrack& counter : rank.counter_tracks) counter.process = process;
  std::ranges::move(rank.counter_tracks, std::back_inserter(job.counter_tracks));
  // Each rank has a GPU of its own, so their heaps go by no one name.
  job.allocations.has_only_tensors = true;
  if (!rank.allocations.device.empty()) job.allocations.device = "a rank's device";
  for (AllocationLog& log : rank.allocations.threads) {
    log.process = process;
    if (rank.allocations.has_only_tensors) job.allocations.threads.push_back(std::move(log));
  }
  for (const Run& run : rank.runs)
    job.runs.push_back({.start_ns = run.start_ns,
                        .end_ns = run.end_ns,
                        .warm_up = run.warm_up,
                        .process = process,
                        .thread = run.thread != 0 ? run.thread : UINT32_MAX});
  job.source.format = job.ranks.empty() || job.source.format == rank.source.format ? rank.source.format : "mixed";
  job.source.runtime = job.ranks.empty() || job.source.runtime == rank.source.runtime ? rank.source.runtime : "";
  job.source.complete = job.source.complete && rank.source.complete;
  job.failed_runs = add(job.failed_runs, rank.failed_runs);
  job.failed_ns = add(job.failed_ns, rank.failed_ns);
  job.source.accelerated = job.source.accelerated || rank.source.accelerated;
  job.source.times_only_launches = job.source.times_only_launches || rank.source.times_only_launches;
  job.source.invalid += rank.source.invalid;
  job.source.dropped += rank.source.dropped;
  std::ranges::move(rank.source.open, std::back_inserter(job.source.open));
  job.ranks.push_back({rank.ranks.empty() ? process - 1 : rank.ranks[0].number, process});
}

}  // namespace

std::vector<Path> files_in(const Path& folder) {
  std::vector<Path> files = entries_of(folder);
  std::error_code error;
  std::erase_if(files, [&](const Path& entry) { return !std::filesystem::is_regular_file(entry, error); });
  return files;
}

Result<Trace> read_ranks(const std::vector<Path>& files) {
  TraceBuilder builder;
  Trace& job = builder.trace;
  for (const Path& file : files) {
    auto rank = read_profile(file);
    if (rank && rank->lanes.empty())
      rank = fail(ErrorId::bad_profile, fmt::format("{}: it has no timeline", file.native()));
    rank ? add_rank(builder, std::move(*rank), static_cast<uint32_t>(job.ranks.size() + 1))
         : job.notices.push_back(Warning{"rank-left-out", "left out: " + rank.error().message});
  }
  if (job.ranks.empty())
    return fail(ErrorId::bad_profile, "no file in the folder is a profile with a timeline",
                "give a profile, or a folder with one for each rank");
  std::ranges::stable_sort(job.ranks, {}, &Rank::number);
  put_in_order(job);
  link_launches(job);
  return std::move(job);
}

}  // namespace opscope
