// The numbers of the fields that opscope reads in an ONNX file, from onnx.proto, and functions that read one field.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "common/base/proto_fields.h"

namespace opscope::onnx_proto {

namespace model_field {
enum : uint8_t { ir_version = 1, graph = 7, functions = 25 };
}
namespace graph_field {
enum : uint8_t { node = 1, initializer = 5, input = 11, output = 12, value_info = 13, sparse_initializer = 15 };
}
namespace function_field {
enum : uint8_t { name = 1, input = 4, output = 5, node = 7, domain = 10, defaults = 11, overload = 13 };
}
namespace node_field {
enum : uint8_t { input = 1, output = 2, name = 3, type = 4, attribute = 5, domain = 7, overload = 8, metadata = 9 };
}
namespace attribute_field {
enum : uint8_t { name = 1, integer = 3, text = 4, tensor = 5, graph = 6, floats = 7, integers = 8, reference = 21 };
// This field is opscope's own. In a skeleton, it holds the number of floats that were dropped.
inline constexpr uint32_t dropped_floats = 1000;
}  // namespace attribute_field
namespace tensor_field {
enum : uint8_t { dims = 1, type = 2, name = 8, external_data = 13, data_location = 14 };
inline constexpr int64_t is_external = 1;  // a value of `data_location`
}  // namespace tensor_field
namespace entry_field {  // of StringStringEntryProto
enum : uint8_t { key = 1, value = 2 };
}
namespace value_info_field {
enum : uint8_t { name = 1, type = 2 };
}
namespace type_field {  // of TypeProto, and of the messages inside it
enum : uint8_t { tensor = 1, element_of_tensor = 1, shape_of_tensor = 2, dim_of_shape = 1, value_of_dim = 1 };
}

using Bytes = std::string_view;

// These throw protozero::exception if the message is damaged.

inline std::vector<Bytes> repeated(Bytes message, uint32_t number) {
  return proto::field_of<std::vector<Bytes>>(message, number);
}

inline Bytes single(Bytes message, uint32_t number) { return proto::field_of<Bytes>(message, number); }

inline std::vector<int64_t> integers(Bytes message, uint32_t number) {
  return proto::field_of<std::vector<int64_t>>(message, number);
}

inline int64_t last_integer(Bytes message, uint32_t number, int64_t absent) {
  const auto found = integers(message, number);
  return found.empty() ? absent : found.back();
}

}  // namespace opscope::onnx_proto
