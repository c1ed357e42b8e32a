// Chooses which of the stages behind a reader run for one input. They cost far more than reading, so the fuzzer spreads
// them over its inputs. The choice follows from the input's bytes, so an input that fails does so again.
#pragma once

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <random>
#include <string_view>
#include <vector>

#include "fuzz/readers.h"

namespace opscope::fuzz {

class Choices {
 public:
  Choices(std::string_view input, Stages stages)
      : takes_all_(stages == Stages::all), input_bytes_(input.size()), random_(std::hash<std::string_view>()(input)) {}

  bool one_in(size_t inputs) { return takes_all_ || random_() % inputs == 0; }

  // Whether to run a stage whose time grows with the input. An input of up to `bytes` always gets it, and a larger one
  // so much more rarely that it takes the same time on average.
  bool affords(size_t bytes) { return one_in(1 + input_bytes_ / bytes); }

  // Returns one of the options, or all of them.
  template <class T>
  std::vector<T> among(std::initializer_list<T> options) {
    if (takes_all_) return options;
    return {options.begin()[random_() % options.size()]};
  }

 private:
  bool takes_all_;
  size_t input_bytes_;
  std::minstd_rand random_;
};

}  // namespace opscope::fuzz
