// The FP32 and memory kernels, written with the Highway SIMD library. Highway includes this file once for each
// instruction set and picks one version at run time, so the file cannot be part of a unity build.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "outside/machine/vector_kernels.cc"
#include <hwy/foreach_target.h>
// This must come after foreach_target.h.
#include <hwy/highway.h>

#include "common/base/text.h"
#include "outside/machine/kernels.h"
#include "outside/machine/neon_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

// These are volatile so that the compiler can neither compute the loops in advance nor remove them.
inline volatile float unknown = 0;
inline thread_local volatile float result = 0;

// A chain is an accumulator that depends on no other, so the core can overlap their multiply-adds. x86 needs at least
// ten to keep two units with a latency of 5 cycles busy, and gets twelve. Arm needs sixteen for four units with a
// latency of 4. The chains are a parameter pack because scalable vectors, such as SVE's, cannot be kept in an array.
template <class... Chains>
HWY_INLINE int64_t multiply_add_chains(int64_t rounds, Chains... chains) {
  const Vector a = hn::Set(Floats(), unknown);
  const Vector b = hn::Set(Floats(), unknown);
  // On Arm the chain is the addend, because that is the operand that the instruction overwrites. On x86 it is a factor,
  // so that the compiler cannot move a × b out of the loop on a processor without FMA.
  for (int64_t i = 0; i < rounds; ++i)
    ((chains = HWY_ARCH_X86 ? hn::MulAdd(chains, a, b) : hn::MulAdd(a, b, chains)), ...);
  result = (hn::GetLane(chains) + ...);
  return rounds * static_cast<int64_t>(sizeof...(chains) * hn::Lanes(Floats()));
}

template <size_t... Index>
HWY_INLINE int64_t multiply_add_chains(int64_t rounds, std::index_sequence<Index...> /*chains*/) {
  return multiply_add_chains(rounds, hn::Set(Floats(), unknown + Index)...);
}

int64_t multiply_add(int64_t rounds) {
  return multiply_add_chains(rounds, std::make_index_sequence<HWY_ARCH_X86 ? 12 : 16>());
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

// The loads are combined with a bitwise OR. On x86 that takes one cycle, so four chains keep up with any core. On Arm
// it takes two, which would hold back a core that loads three 128-bit vectors in a cycle.
int64_t read(float* data, size_t floats) {
  const Floats d;
  const size_t lanes = hn::Lanes(d);
#if HWY_ARCH_ARM_A64
  if (lanes <= 4) return read_with_neon(data, floats);
#endif
  Vector a = hn::Zero(d);
  Vector b = a;
  Vector c = a;
  Vector e = a;
#pragma GCC unroll 4
  for (const float* at = data; at < data + floats; at += 4 * lanes) {
    a = hn::Or(a, hn::Load(d, at));
    b = hn::Or(b, hn::Load(d, at + lanes));
    c = hn::Or(c, hn::Load(d, at + 2 * lanes));
    e = hn::Or(e, hn::Load(d, at + 3 * lanes));
  }
  result = hn::GetLane(hn::Or(hn::Or(a, b), hn::Or(c, e)));
  return static_cast<int64_t>(floats * sizeof(float));
}

int64_t update(float* data, size_t floats) {
  const Floats d;
  const Vector nothing = hn::Set(d, unknown);
#pragma GCC unroll 8
  for (float* at = data; at < data + floats; at += hn::Lanes(d)) hn::Store(hn::Or(hn::Load(d, at), nothing), d, at);
  return static_cast<int64_t>(2 * floats * sizeof(float));
}

int64_t add(float* data, size_t floats) {
  const Floats d;
  const size_t half = floats / 2;
#pragma GCC unroll 8
  for (float* at = data; at < data + half; at += hn::Lanes(d))
    hn::Store(hn::Or(hn::Load(d, at), hn::Load(d, at + half)), d, at);
  return static_cast<int64_t>(3 * half * sizeof(float));
}

}  // namespace opscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope {

// NOLINTBEGIN(readability-identifier-naming): Highway's macro names the tables
HWY_EXPORT(multiply_add);
HWY_EXPORT(target_name);
HWY_EXPORT(read);
HWY_EXPORT(update);
HWY_EXPORT(add);
// NOLINTEND(readability-identifier-naming)

ComputeKernel fp32_kernel() {
  std::string target = HWY_DYNAMIC_DISPATCH(target_name)();
  if (target.starts_with("AVX3")) target = "AVX-512";
  if (target.starts_with("SVE")) target = "SVE";
  if (lowercase(target).starts_with("neon")) target = "NEON";
  return {ElementType::fp32, target, [](int64_t rounds) { return HWY_DYNAMIC_DISPATCH(multiply_add)(rounds); }};
}

int64_t read_memory(float* data, size_t floats) { return HWY_DYNAMIC_DISPATCH(read)(data, floats); }
int64_t update_memory(float* data, size_t floats) { return HWY_DYNAMIC_DISPATCH(update)(data, floats); }
int64_t add_memory(float* data, size_t floats) { return HWY_DYNAMIC_DISPATCH(add)(data, floats); }

}  // namespace opscope
#endif
