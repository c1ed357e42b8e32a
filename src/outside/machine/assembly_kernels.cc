// The kernels for FP16 and int8, for which Highway has no operations. They are written in assembly, so each runs
// exactly the instructions that it names and needs no compiler flag. AArch64's loops are in neon_kernels.cc.
//
// A chain is one accumulator register. The chains are independent, so the core can overlap their instructions. One
// round of a loop updates each chain once. The results are never used.

#include <unistd.h>

#include "outside/machine/kernels.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>

#include <array>
#elif defined(__aarch64__)
#include "outside/machine/neon_kernels.h"
#endif

namespace opscope {

#if defined(__x86_64__)
namespace {

// A kernel that repeats `step` for twelve chains. In `step`, \c is the number of the chain's register. Registers 12 and
// 13 hold the factors, and register 14 is for intermediate results.
#define OPSCOPE_KERNEL(before, step, after, macs_per_step)                                                        \
  [](int64_t rounds) -> int64_t {                                                                                 \
    int64_t left = rounds;                                                                                        \
    asm volatile(before "\n1:\n.irp c,0,1,2,3,4,5,6,7,8,9,10,11\n" step "\n.endr\ndec %0\njnz 1b\n" after         \
                 : "+r"(left)                                                                                     \
                 :                                                                                                \
                 : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", \
                   "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");                                                  \
    return rounds * 12 * (macs_per_step);                                                                         \
  }
#define OPSCOPE_AVX_KERNEL(step, macs_per_step) OPSCOPE_KERNEL("vzeroall", step, "vzeroupper", macs_per_step)

// The chains are four tiles of 16×16 sums. Each instruction adds 64 products to every sum of one tile.
int64_t amx_int8(int64_t rounds) {
  struct {
    uint8_t palette = 1;
    std::array<uint8_t, 15> reserved{};
    std::array<uint16_t, 16> row_bytes = {64, 64, 64, 64, 64, 64, 64, 64};
    std::array<uint8_t, 16> rows = {16, 16, 16, 16, 16, 16, 16, 16};
  } tiles;
  int64_t left = rounds;
  asm volatile(
      "ldtilecfg %1\n1:\n"
      "tdpbssd %%tmm6, %%tmm4, %%tmm0\ntdpbssd %%tmm7, %%tmm4, %%tmm1\n"
      "tdpbssd %%tmm6, %%tmm5, %%tmm2\ntdpbssd %%tmm7, %%tmm5, %%tmm3\n"
      "dec %0\njnz 1b\ntilerelease"
      : "+r"(left)
      : "m"(tiles)
      : "cc");
  return rounds * 4 * 16 * 16 * 64;
}

// Tests a bit of CPUID leaf 7, since older compilers' __builtin_cpu_supports does not know the newer features.
// `word` is 0 for EAX, 1 for EBX, 2 for ECX and 3 for EDX.
bool has_feature(unsigned subleaf, size_t word, int bit) {
  std::array<unsigned, 4> words{};
  return __get_cpuid_count(7, subleaf, words.data(), &words[1], &words[2], &words[3]) != 0 &&
         ((words[word] >> bit) & 1) != 0;
}

// Linux lets a process use AMX only after it has asked for permission.
bool may_use_amx() {
  constexpr int request_permission = 0x1023;  // ARCH_REQ_XCOMP_PERM
  constexpr int tile_data = 18;
  return has_feature(0, 3, 25) && syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
}

}  // namespace

std::vector<ComputeKernel> assembly_kernels() {
  const bool avx2 = __builtin_cpu_supports("avx2");
  const bool avx512 = __builtin_cpu_supports("avx512bw");
  std::vector<ComputeKernel> kernels;
  const auto add_if = [&](bool supported, ElementType type, const char* instructions, int64_t (*run)(int64_t)) {
    if (supported) kernels.push_back({type, instructions, run});
  };
  using enum ElementType;
  add_if(!avx2, int8, "SSE2",
         OPSCOPE_KERNEL("", "movdqa %%xmm12, %%xmm14\npmaddwd %%xmm13, %%xmm14\npaddd %%xmm14, %%xmm\\c", "", 8));
  // Without a dot-product instruction, a runtime either multiplies pairs of bytes and widens the results, or widens the
  // bytes to 16 bits beforehand. Both ways are measured.
  add_if(avx2, int8, "AVX2",
         OPSCOPE_AVX_KERNEL("vpmaddubsw %%ymm12, %%ymm13, %%ymm14\nvpmaddwd %%ymm12, %%ymm14, %%ymm14\nvpaddd %%ymm14, "
                            "%%ymm\\c, %%ymm\\c",
                            32));
  add_if(avx2, int8, "AVX2",
         OPSCOPE_AVX_KERNEL("vpmaddwd %%ymm12, %%ymm13, %%ymm14\nvpaddd %%ymm14, %%ymm\\c, %%ymm\\c", 16));
  add_if(avx512, int8, "AVX-512",
         OPSCOPE_AVX_KERNEL("vpmaddubsw %%zmm12, %%zmm13, %%zmm14\nvpmaddwd %%zmm12, %%zmm14, %%zmm14\nvpaddd %%zmm14, "
                            "%%zmm\\c, %%zmm\\c",
                            64));
  add_if(avx2 && has_feature(1, 0, 4), int8, "AVX-VNNI",
         OPSCOPE_AVX_KERNEL("%{vex%} vpdpbusd %%ymm12, %%ymm13, %%ymm\\c", 32));
  add_if(avx512 && has_feature(0, 2, 11), int8, "AVX-512 VNNI",
         OPSCOPE_AVX_KERNEL("vpdpbusd %%zmm12, %%zmm13, %%zmm\\c", 64));
  add_if(may_use_amx(), int8, "AMX", amx_int8);
  add_if(avx512 && has_feature(0, 3, 23), fp16, "AVX-512 FP16",
         OPSCOPE_AVX_KERNEL("vfmadd231ph %%zmm12, %%zmm13, %%zmm\\c", 32));
  return kernels;
}

#elif defined(__aarch64__)

std::vector<ComputeKernel> assembly_kernels() {
  std::vector<ComputeKernel> kernels;
  for (const NeonLoop& loop : neon_loops()) {
    kernels.push_back({loop.type, loop.instructions, [loop](int64_t rounds) {
                         NeonSums sums;
                         loop.run(rounds, sums);
                         return rounds * loop.macs_per_round;
                       }});
  }
  return kernels;
}

#else
std::vector<ComputeKernel> assembly_kernels() { return {}; }
#endif

}  // namespace opscope
