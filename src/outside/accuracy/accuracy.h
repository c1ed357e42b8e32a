// What `compare --accuracy` finds.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "outside/diff/alignment.h"
#include "outside/diff/layer_error.h"

namespace opscope {

// Here and below, a side is 0 for A and 1 for B, and a layer is an index in Accuracy::groups.
inline constexpr std::array<std::string_view, 2> side_letters = {"A", "B"};

// The first layer whose output has a NaN or an infinity.
struct FirstNonfinite {
  uint32_t side = 0;
  uint32_t layer = 0;
  bool is_nan = false;
  std::string example;  // the file; empty without --inputs

  void fields(auto& field) { field(1, side), field(2, layer), field(3, is_nan), field(4, example); }
};

// A side that could not be observed in the way that it was timed.
struct UndoneDelegate {
  uint32_t side = 0;
  std::optional<double> output_error;  // of its observed outputs against its real ones; absent if one had a problem
  bool outputs_agree = false;

  void fields(auto& field) { field(1, side), field(2, output_error), field(3, outputs_agree); }
};

struct FloatAdvice {
  uint32_t side = 0;             // the quantized one
  std::vector<uint32_t> layers;  // the most useful first
  double error = 0;              // the outputs' largest relative error now
  double expected_error = 0;     // the same with those layers in float, from a trial and an allowance for luck
  std::string code;              // what to give the quantizer; empty if it is unknown

  void fields(auto& field) {
    field(1, side), field(2, layers), field(3, error), field(4, expected_error), field(5, code);
  }
};

struct Accuracy {
  uint32_t examples = 0;
  std::vector<Counterparts> groups;
  std::vector<LayerError> layers;       // one for each group
  std::optional<uint32_t> worst_layer;  // absent if no layer adds any error
  std::optional<FirstNonfinite> first_nonfinite;
  std::vector<UndoneDelegate> undone_delegates;
  std::optional<FloatAdvice> advice;
  bool found_no_advice = false;  // layers were tried in float, and no few of them help much

  void fields(auto& field) {
    field(1, examples), field(2, layers), field(3, worst_layer), field(4, first_nonfinite), field(5, undone_delegates);
    field(6, advice), field(7, found_no_advice), field(8, groups);
  }
};

}  // namespace opscope
