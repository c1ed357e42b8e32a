#include "outside/measure/statistics.h"

#include <cmath>

#include "common/base/quantile.h"

namespace opscope {
namespace {

// How many values of the signed-rank statistic, from 0 up, have `tail` or less of the probability.
size_t values_in_tail(size_t observations, double tail) {
  std::vector<double> chance(observations * (observations + 1) / 2 + 1);
  chance[0] = 1;
  for (size_t rank = 1; rank <= observations; ++rank) {
    for (size_t sum = chance.size(); sum-- > 0;)
      chance[sum] = (chance[sum] + (sum >= rank ? chance[sum - rank] : 0)) / 2;
  }
  size_t count = 0;
  for (double total = chance[0]; total <= tail; total += chance[count]) ++count;
  return count;
}

}  // namespace

Ratio estimate_ratio(std::span<const double> log_ratios, double error) {
  std::vector<double> averages;
  for (size_t i = 0; i < log_ratios.size(); ++i) {
    for (size_t j = i; j < log_ratios.size(); ++j) averages.push_back((log_ratios[i] + log_ratios[j]) / 2);
  }
  std::ranges::sort(averages);
  Ratio ratio{std::exp(median(averages))};
  if (const size_t outside = values_in_tail(log_ratios.size(), error / 2); outside > 0) {
    ratio.low = std::exp(averages[outside - 1]);
    ratio.high = std::exp(averages[averages.size() - outside]);
  }
  return ratio;
}

Ratio estimate_ratio_in_blocks(std::span<const double> log_ratios, double error) {
  const size_t blocks = std::min<size_t>(log_ratios.size(), 32);
  std::vector<double> medians;
  for (size_t block = 0; block < blocks; ++block) {
    const size_t first = block * log_ratios.size() / blocks;
    const auto members = log_ratios.subspan(first, (block + 1) * log_ratios.size() / blocks - first);
    medians.push_back(median({members.begin(), members.end()}));
  }
  return estimate_ratio(medians, error);
}

}  // namespace opscope
