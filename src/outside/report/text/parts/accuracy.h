// What a comparison's text says about error: beside the verdict, and with --accuracy for each layer.
#pragma once

#include "outside/jobs/compare/compare.h"
#include "outside/report/text/base/table.h"
#include "outside/report/text/parts/heading.h"

namespace opscope {

// Such as "its outputs are 15% off". It is empty unless the error is large. The page has the same words.
std::string large_error_in_words(const Difference& found);

// The lines of the heading that follow that of the outputs.
std::vector<Line> accuracy_lines(const Difference& found);

// The layers that add most error, and the advice. It is empty without --accuracy.
std::string render_accuracy(const Difference& found, size_t layers, const Output& output);

}  // namespace opscope
