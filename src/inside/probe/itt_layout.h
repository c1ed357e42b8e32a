// The leading members of the structs of Intel's ITT API. ittnotify_config.h has declared them this way since 3.0.
#pragma once

#include <pthread.h>

#include <array>
#include <cstdint>

namespace opscope::itt {

struct Function {
  const char* name;  // Null in the entry that ends the list.
  void** pointer;
  void* first_call;
  void* without_collector;
  int group;
};

inline constexpr std::array<uint8_t, 8> magic = {0xed, 0xab, 0xab, 0xec, 0x0d, 0xee, 0xda, 0x30};

// The state of a library that uses ITT. ITT calls this struct __itt_global.
struct Client {
  std::array<uint8_t, 8> magic;
  std::array<long, 6> versions_and_flags;
  pthread_mutex_t mutex;
  void* collector;
  std::array<void*, 2> handler_and_path;
  Function* functions;
};

struct Domain {
  int enabled;
  const char* name;
  void* wide_name;
  mutable int collector_data;  // ITT reserves it for the collector, and it starts as 0.
  std::array<void*, 2> rest;
};

struct String {
  const char* text;
  std::array<void*, 4> rest;
};

struct Id {
  std::array<uint64_t, 3> words;
};

}  // namespace opscope::itt
