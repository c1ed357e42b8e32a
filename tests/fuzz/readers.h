// The fuzzer's targets. Each gives bytes to one reader. If the reader accepts them, the target also runs the later
// stages on the result, such as the analyses, the reports and the exports.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace opscope {
namespace fuzz {
class Choices;
}

using Samples = std::span<const std::string>;
using Seeds = std::vector<std::string>;

struct FuzzTarget {
  std::string_view name;
  // Returns whether the reader accepted the bytes, which must be aligned. It aborts if a result is inconsistent.
  std::function<bool(std::string_view bytes, fuzz::Choices& choices)> read;
  // Makes starting inputs for the fuzzer from sample files of all formats. Only those that `read` accepts are used.
  std::function<Seeds(Samples samples)> seeds;
};

std::vector<FuzzTarget> fuzz_targets();

// Whether all the later stages run, or only those that the input's hash chooses.
enum class Stages : uint8_t { all, chosen };

// Runs a target on an aligned copy of the bytes. The copy has no spare capacity, so ASan sees any read past its end.
bool accepts(const FuzzTarget& target, std::string_view bytes, Stages stages);

// Returns how many formats the bytes were accepted as. All stages run.
size_t read_every_way(std::string_view bytes);

}  // namespace opscope
