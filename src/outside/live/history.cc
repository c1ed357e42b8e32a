#include "outside/live/history.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace opscope::flight {
namespace {

constexpr int precision_bits = 7;
constexpr uint32_t bucket_count = 64 << precision_bits;

// Durations below 256 have a bucket each. From there on, each doubling is divided into 128.
uint32_t bucket_of(uint64_t duration) {
  const int shift = std::max(static_cast<int>(std::bit_width(duration)) - precision_bits - 1, 0);
  return static_cast<uint32_t>((static_cast<uint64_t>(shift) << precision_bits) + (duration >> shift));
}

double middle_of(uint32_t bucket) {
  const int shift = std::max(static_cast<int>(bucket >> precision_bits) - 1, 0);
  return std::ldexp(bucket - (shift << precision_bits) + 0.5, shift) - 0.5;
}

void add_to_bucket(Histogram& histogram, uint32_t bucket, int64_t count) {
  if (histogram.buckets.empty()) histogram.first_bucket = bucket;
  if (bucket < histogram.first_bucket)
    histogram.buckets.insert(histogram.buckets.begin(), std::exchange(histogram.first_bucket, bucket) - bucket, 0);
  const size_t place = bucket - histogram.first_bucket;
  if (place >= histogram.buckets.size()) histogram.buckets.resize(place + 1);
  histogram.buckets[place] += count;
}

ModelHistory& model_of(std::vector<ModelHistory>& models, uint32_t site) {
  const auto found = std::ranges::lower_bound(models, site, {}, &ModelHistory::site);
  if (found != models.end() && found->site == site) return *found;
  if (models.size() >= most_models && site != 0) return model_of(models, 0);
  return *models.insert(found, ModelHistory{site});
}

auto find_open(std::vector<KeptRun>& open, const KeptRun& run) {
  return std::ranges::find_if(open, [&](const KeptRun& one) { return one.lane == run.lane && one.start == run.start; });
}

}  // namespace

void Histogram::add(uint64_t duration) {
  min = count++ == 0 ? duration : std::min(min, duration);
  max = std::max(max, duration);
  sum += static_cast<double>(duration);
  add_to_bucket(*this, bucket_of(duration), 1);
}

void Histogram::add(const Histogram& other) {
  if (other.count == 0) return;
  min = count == 0 ? other.min : std::min(min, other.min);
  max = std::max(max, other.max);
  count += other.count;
  sum += other.sum;
  for (uint32_t i = 0; i < other.buckets.size(); ++i) add_to_bucket(*this, other.first_bucket + i, other.buckets[i]);
}

double Histogram::quantile(double fraction) const {
  const double rank = fraction * static_cast<double>(count - 1);
  // Like the exact quantile, this interpolates between the two nearest durations.
  const auto duration_at = [&](double place) {
    uint32_t bucket = first_bucket;
    for (const int64_t in_bucket : buckets) {
      place -= static_cast<double>(in_bucket);
      if (place < 0) break;
      ++bucket;
    }
    return std::min(std::max(middle_of(bucket), static_cast<double>(min)), static_cast<double>(max));
  };
  return std::lerp(duration_at(std::floor(rank)), duration_at(std::ceil(rank)), rank - std::floor(rank));
}

void Evictions::add(uint32_t lane, bool makes_runs, uint64_t last_start, uint64_t last_end) {
  latest_start = std::max(latest_start, last_start);
  if (!makes_runs) {
    others_until = std::max(others_until, last_end);
  } else if (const auto known = std::ranges::find(lanes, lane, &Lane::lane); known != lanes.end()) {
    known->until = std::max(known->until, last_end);
  } else if (lanes.size() < most_evicted_lanes) {
    lanes.push_back({lane, last_end});
  } else {
    Lane& oldest = *std::ranges::min_element(lanes, {}, &Lane::until);
    others_until = std::max(others_until, std::exchange(oldest, {lane, last_end}).until);
  }
}

uint64_t Evictions::until(uint32_t lane) const {
  const auto known = std::ranges::find(lanes, lane, &Lane::lane);
  return known != lanes.end() ? known->until : others_until;
}

void History::add(KeptRun run, bool failed, const tracefile::Header& header) {
  bool is_whole = evictions.spare(run);
  if (const auto begun = find_open(open, run); begun != open.end()) {
    run.chunks = std::move(begun->chunks);
    is_whole = true;
    open.erase(begun);
  }
  if (run.start < header.resumed || (header.stopped != 0 && run.end() > header.stopped)) is_whole = false;

  ModelHistory& model = model_of(models, run.site);
  if (failed) return void(++model.failed_runs);
  model.durations.add(run.duration);
  std::vector<KeptRun>& slowest = model.slowest;
  if (!is_whole || (slowest.size() == slowest_runs_kept && run.duration <= slowest.back().duration)) return;
  const auto place = std::ranges::upper_bound(slowest, run.duration, std::greater(), &KeptRun::duration);
  slowest.insert(place, std::move(run));
  if (slowest.size() > slowest_runs_kept) slowest.pop_back();
}

void History::add_open(KeptRun run) {
  if (const auto known = find_open(open, run); known != open.end()) {
    known->duration = run.duration;
  } else if (evictions.spare(run)) {
    open.push_back(std::move(run));
  }
}

bool is_sound(const History& history) {
  const auto is_count = [](int64_t count) { return count >= 0 && count < int64_t{1} << 50; };
  return is_count(history.spans) && history.evictions.lanes.size() <= most_evicted_lanes &&
         history.models.size() <= most_models + 1 &&
         std::ranges::all_of(history.models, [&](const ModelHistory& model) {
           const Histogram& durations = model.durations;
           return is_count(model.failed_runs) && is_count(durations.count) &&
                  model.slowest.size() <= slowest_runs_kept &&
                  durations.first_bucket + durations.buckets.size() <= bucket_count &&
                  std::ranges::all_of(durations.buckets, is_count);
         });
}

LifetimeRuns summarise(const Histogram& durations, int64_t failed_runs, const tracefile::TickConverter& to_ns) {
  if (durations.count <= 0) return {.failed_runs = failed_runs};
  const auto in_ns = [&](double ticks) { return between_ns(to_ns, 0, static_cast<uint64_t>(std::llround(ticks))); };
  return {.runs = durations.count,
          .failed_runs = failed_runs,
          .min_ns = in_ns(static_cast<double>(durations.min)),
          .mean_ns = in_ns(durations.sum / static_cast<double>(durations.count)),
          .median_ns = in_ns(durations.quantile(0.5)),
          .p90_ns = in_ns(durations.quantile(0.9)),
          .p99_ns = in_ns(durations.quantile(0.99)),
          .max_ns = in_ns(static_cast<double>(durations.max))};
}

}  // namespace opscope::flight
