// What a model's file says about its inputs and outputs, and OpenVINO's C API does not pass on.
#pragma once

#include "common/base/messages.h"

namespace opscope::openvino {

struct DeclaredTensor {
  std::string name;                  // OpenVINO gives a tensor several names, and its C API shows only one of them.
  std::vector<std::string> symbols;  // the names of its dimensions, in an ONNX file
  Dims default_dims;                 // in a .tflite file, as the quantization is
  Quantization quantization;
};

// The lists may hold tensors that OpenVINO takes as constants, or leaves out.
struct DeclaredModel {
  std::vector<DeclaredTensor> inputs;
  std::vector<DeclaredTensor> outputs;
};

// The result is empty if the file cannot be read. OpenVINO then says why.
DeclaredModel read_declared(std::string_view model_bytes);

}  // namespace opscope::openvino
