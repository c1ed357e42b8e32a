// The events that --memory writes for each allocation, and their encoding in a chunk. See docs/trace-format.md.
#pragma once

#include <cstdint>
#include <optional>
#include <protozero/varint.hpp>
#include <string_view>

#include "common/tracefile/layout.h"

namespace opscope::tracefile {

// The values are part of the file format.
enum class HeapAction : uint8_t {
  allocate,         // from the C allocator, or with operator new
  allocate_tensor,  // from a framework's allocator
  grow_arena,       // A runtime's arena got this block, to hand out in parts.
  take_from_arena,
  map,    // anonymous memory
  remap,  // The new place of the mapping that the thread has just unmapped, which need not be anonymous.
  unmap,
  free,
  return_to_arena,
  start_program,  // The process has executed a program, so it holds nothing that it held before.
  end_python,     // The interpreter has begun to shut down, and will free whatever the program still holds.
};

constexpr bool has_origin(HeapAction action) { return action <= HeapAction::remap; }
constexpr bool has_size(HeapAction action) { return action <= HeapAction::unmap; }

struct HeapEvent {
  HeapAction action{};
  uint64_t time = 0;
  uint64_t address = 0;
  uint64_t bytes = 0;
  uint32_t origin = 0;  // The id of an AllocationOrigin, or 0.
};

// Times and addresses are stored as differences, so each chunk needs a new coder.
class HeapEventCoder {
 public:
  static constexpr uint32_t largest_bytes = 40;

  // Returns the number of bytes written. The first holds that number and is written last, which makes the event valid.
  uint32_t write(const HeapEvent& event, char* to) {
    char* next = to + 1;
    const auto put = [&](uint64_t value) { next += protozero::add_varint_to_buffer(next, value); };
    *next++ = static_cast<char>(event.action);
    put(protozero::encode_zigzag64(static_cast<int64_t>(event.time - time_)));
    put(protozero::encode_zigzag64(static_cast<int64_t>(event.address - address_)));
    if (has_size(event.action)) put(event.bytes);
    if (has_origin(event.action)) put(event.origin);
    time_ = event.time;
    address_ = event.address;
    publish(*to, static_cast<char>(next - to));
    return static_cast<uint32_t>(next - to);
  }

  // Removes the first event from `bytes`. Returns nothing at their end, and if the event is damaged.
  std::optional<HeapEvent> read(std::string_view& bytes) {
    const size_t size = size_of_first(bytes);
    if (size == 0) return std::nullopt;
    const char* next = bytes.data() + 2;
    const auto take = [&] { return protozero::decode_varint(&next, bytes.data() + size); };
    HeapEvent event{static_cast<HeapAction>(bytes[1])};
    try {
      event.time = time_ += static_cast<uint64_t>(protozero::decode_zigzag64(take()));
      event.address = address_ += static_cast<uint64_t>(protozero::decode_zigzag64(take()));
      if (has_size(event.action)) event.bytes = take();
      if (has_origin(event.action)) event.origin = static_cast<uint32_t>(take());
    } catch (const protozero::exception&) {
      return std::nullopt;
    }
    bytes.remove_prefix(size);
    return event;
  }

  // The whole events at the start of a chunk's body.
  static std::string_view used_part(std::string_view body) {
    size_t used = 0;
    while (const size_t size = size_of_first(body.substr(used))) used += size;
    return body.substr(0, used);
  }

 private:
  static size_t size_of_first(std::string_view bytes) {
    const size_t size = bytes.empty() ? 0 : static_cast<uint8_t>(observe(bytes.front()));
    return size > 2 && size <= bytes.size() ? size : 0;
  }

  uint64_t time_ = 0;
  uint64_t address_ = 0;
};

}  // namespace opscope::tracefile
