// Sorting a list that is often one long sorted list and a short one, which is slow to sort as a whole.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace opscope {

// The sort is stable.
template <class T, class Key = std::identity>
void sort_nearly_sorted(std::vector<T>& list, Key key = {}) {
  const auto unsorted = std::ranges::is_sorted_until(list, {}, key);
  std::ranges::stable_sort(unsorted, list.end(), {}, key);
  std::ranges::inplace_merge(list, unsorted, {}, key);
}

}  // namespace opscope
