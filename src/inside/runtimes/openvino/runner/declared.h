// What a model's file says about its inputs and outputs, and OpenVINO's C API does not pass on.
#pragma once

#include <span>

#include "common/base/messages.h"

namespace opscope::openvino {

// Adds the names of an ONNX file's free dimensions, and the default sizes and the quantization of a .tflite file's.
void add_declared_details(std::span<InputSpec> inputs, std::string_view model_bytes);

// For each output of a .tflite file. It is empty for any other model.
std::vector<Quantization> output_quantization(std::string_view model_bytes);

}  // namespace opscope::openvino
