// Finds and loads CUPTI at run time. opscope declares the parts that it uses, so building needs no CUDA toolkit.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "common/base/result.h"

namespace opscope::cuda {

// Values of CUptiResult.
inline constexpr int not_supported = 27;
inline constexpr int insufficient_privileges = 35;
inline constexpr int other_subscriber = 39;

// The first two members of every parameter struct of CUPTI's. Each call declares the rest by deriving from this.
struct Parameters {
  size_t struct_size = 0;
  void* reserved = nullptr;
};

// One of NVIDIA's libraries, whose functions are called by name. It is never unloaded, and may be empty.
class NvidiaLibrary {
 public:
  constexpr NvidiaLibrary() = default;
  explicit NvidiaLibrary(void* handle) : handle_(handle) {}

  void* find(const char* name) const;

  // Returns the function's status, which is 0 for success.
  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    auto* function = reinterpret_cast<int (*)(Arguments...)>(find(name));
    return function != nullptr ? function(arguments...) : missing;
  }

  // Calls a function that takes a parameter struct. `size` must leave out any padding at the end of the struct.
  template <class Struct>
  Result<> call_with(const char* name, Struct& parameters, size_t size = sizeof(Struct)) const {
    parameters.struct_size = size;
    return check(name, call(name, &parameters));
  }

  // Turns the status that function `name` returned into an error with a hint.
  Result<> check(const char* name, int status) const;

  // The path of the library that defines the symbol `name`.
  std::string path_of(const char* name) const;

 private:
  static constexpr int missing = -1;
  void* handle_ = nullptr;
};

// Opens the library that OPSCOPE_CUPTI names. If that is not set, it tries in order: one that is already loaded, the
// one beside the process's CUDA runtime, the CUDA toolkit's, the active Python or conda environment's, and the
// system's. If `start` is given, a library for which it fails is passed over, such as one that is newer than the
// driver.
Result<NvidiaLibrary> open_cupti(const std::function<Result<>(const NvidiaLibrary&)>& start = {});

// Opens one of the libnvperf libraries that are installed beside CUPTI. `side` is "host" or "target".
Result<NvidiaLibrary> open_nvperf(const NvidiaLibrary& cupti, std::string_view side);

}  // namespace opscope::cuda
