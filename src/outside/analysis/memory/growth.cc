#include "outside/analysis/memory/growth.h"

#include "common/graph/phases.h"

namespace opscope {
namespace {

constexpr size_t stretches = 8;
constexpr int64_t least_growth_bytes = 1 << 20;
constexpr size_t share_for_warm_up = 10;  // one run in so many

// A language model's cache grows with each token, so only the runs that begin a request are alike.
std::vector<int64_t> starts_of_like_runs(const Trace& trace, std::span<const Run* const> runs) {
  std::map<uint32_t, std::vector<int64_t>> by_model;
  for (const Run* run : runs) {
    if (!run->warm_up && trace.work_of(*run).phase != phases::decode) by_model[run->site].push_back(run->start_ns);
  }
  if (by_model.empty()) return {};
  return std::ranges::max_element(by_model, {}, [](const auto& one) { return one.second.size(); })->second;
}

// A pool or a cache that has filled up stops rising, and so does memory that grew only for one large input.
bool is_steady(const std::array<double, stretches>& gains) {
  double sum = 0;
  for (const double gain : gains) sum += gain;
  const auto rises = [&](double gain) { return gain > 0 && gain >= sum / stretches / 4; };
  return sum > 0 && rises(gains.back()) && std::ranges::count_if(gains, rises) >= std::ssize(gains) - 1;
}

}  // namespace

GrowthWatch::GrowthWatch(const Trace& trace, std::span<const Run* const> runs) {
  const std::vector<int64_t> starts = starts_of_like_runs(trace, runs);
  const size_t first = starts.size() / share_for_warm_up;
  if (starts.size() - first <= stretches) return;
  const size_t count = starts.size() - first - 1;
  for (size_t i = 0; i <= stretches; ++i) times_.push_back(starts[first + count * i / stretches]);
  runs_ = static_cast<int64_t>(count);
}

void GrowthWatch::advance(int64_t time_ns, const Ledger& ledger) {
  while (levels_.size() < times_.size() && times_[levels_.size()] <= time_ns) levels_.push_back(ledger.now());
}

std::vector<int64_t> GrowthWatch::gains(const Accounts& accounts) const {
  if (levels_.size() <= stretches) return {};
  const auto level = [&](size_t look, uint32_t account) {
    return account < levels_[look].size() ? levels_[look][account] : 0;
  };
  std::map<uint32_t, std::array<double, stretches>> of_holders;
  std::vector<int64_t> gained(levels_.back().size());
  int64_t gained_in_all = 0;
  for (uint32_t account = Accounts::unused_arena + 1; account < gained.size(); ++account) {
    for (size_t i = 0; i < stretches; ++i)
      of_holders[accounts.holder_of(account)][i] += static_cast<double>(add(level(i + 1, account), -level(i, account)));
    gained[account] = add(level(stretches, account), -level(0, account));
    gained_in_all = add(gained_in_all, gained[account]);
  }
  for (uint32_t account = 0; account < gained.size(); ++account) {
    if (!is_steady(of_holders[accounts.holder_of(account)])) gained[account] = 0;
  }
  const int64_t steady_bytes = total_bytes(accounts.holders(gained));
  // One holder may merely be taking the place of another, as in a cache of a fixed size.
  return steady_bytes >= least_growth_bytes && gained_in_all >= steady_bytes / 2 ? gained : std::vector<int64_t>();
}

}  // namespace opscope
