// The starts of ITT's structures, as ittnotify_config.h has had them since its version 3.0.
#pragma once

#include <pthread.h>

#include <array>
#include <cstdint>

namespace opscope::onednn::itt {

struct Function {
  const char* name;  // null after the last
  void** pointer;
  void* first_call;
  void* without_collector;
  int group;
};

// __itt_global
struct Client {
  std::array<char, 8> magic;
  std::array<long, 6> versions_and_flags;
  pthread_mutex_t mutex;
  std::array<void*, 3> library_handler_and_path;
  Function* functions;
};

struct Domain {
  int enabled;
  const char* name;
  std::array<void*, 4> rest;
};

struct String {
  const char* text;
  std::array<void*, 4> rest;
};

struct Id {
  std::array<uint64_t, 3> words;
};

}  // namespace opscope::onednn::itt
