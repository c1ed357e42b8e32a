// The fastest that a machine has been measured to go. Stored in traces.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "common/base/tensor.h"

namespace opscope {

// A second's worth.
struct Rate {
  double one_thread = 0;
  double all_threads = 0;

  double on(int threads) const { return std::max(one_thread, std::min(threads * one_thread, all_threads)); }

  void fields(auto& field) { field(1, one_thread), field(2, all_threads); }
};

struct ComputePeak {
  ElementType type = ElementType::fp32;
  std::string instructions;
  Rate macs;

  void fields(auto& field) { field(1, type), field(2, instructions), field(3, macs); }
};

struct MemoryPeak {
  std::string name;        // "L1" or "memory"
  int64_t size_bytes = 0;  // of one such cache; 0 for memory
  int copies = 1;          // how many of them the cores have
  Rate read_bytes;
  Rate mixed_bytes;  // read and written together

  void fields(auto& field) {
    field(1, name), field(2, size_bytes), field(3, copies), field(4, read_bytes), field(5, mixed_bytes);
  }
};

struct Peaks {
  int threads = 1;  // what "all" was
  std::vector<ComputePeak> compute;
  std::vector<MemoryPeak> memory;  // nearest first

  // 0 for a type that was not measured.
  double macs_per_second(ElementType type, int used_threads) const {
    const auto peak = std::ranges::find(compute, type, &ComputePeak::type);
    return peak == compute.end() ? 0 : peak->macs.on(used_threads);
  }

  void fields(auto& field) { field(1, threads), field(2, compute), field(3, memory); }
};

// `opscope bench` names a file of encoded Peaks in this, for the suite's program.
inline constexpr const char* peaks_variable = "OPSCOPE_PEAKS";

}  // namespace opscope
