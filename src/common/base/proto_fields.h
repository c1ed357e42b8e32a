// Reads the fields of another tool's protobuf message. These throw protozero::exception if the message is damaged.
#pragma once

#include <string_view>
#include <vector>

#include "common/base/wire.h"

namespace opscope::proto {

using Field = protozero::pbf_reader;

// Calls `take(number, field)` for each field. It reads the field and returns true, or returns false to skip it.
void for_each_field(std::string_view message, const auto& take) {
  for (Field field(message.data(), message.size()); field.next();) {
    if (!take(field.tag(), field)) field.skip();
  }
}

// These read a field into `into`, and return true for for_each_field().

inline bool read(Field& field, int64_t& into) {
  into = wire::expect(field, protozero::pbf_wire_type::varint).get_int64();
  return true;
}

inline bool read(Field& field, std::string_view& into) {
  into = wire::bytes(field);
  return true;
}

inline bool read(Field& field, std::vector<std::string_view>& into) { return read(field, into.emplace_back()); }

inline bool read(Field& field, std::vector<int64_t>& into) {
  if (field.wire_type() != protozero::pbf_wire_type::length_delimited) return read(field, into.emplace_back());
  for (const int64_t value : field.get_packed_int64()) into.push_back(value);
  return true;
}

// The value of one field of a message, or that type's default if the field is absent.
template <class T>
T field_of(std::string_view message, uint32_t wanted) {
  T value{};
  for_each_field(message, [&](uint32_t number, Field& field) { return number == wanted && read(field, value); });
  return value;
}

}  // namespace opscope::proto
