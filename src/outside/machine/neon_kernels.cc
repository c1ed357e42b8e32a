// Registers 16 to 31 are the accumulators, 0 is both factors, and 1 to 4 hold intermediate results. In a round, \c is
// the number of an accumulator.

#include "outside/machine/neon_kernels.h"

#if defined(__aarch64__)
#include <sys/auxv.h>

namespace opscope {

#define OPSCOPE_EACH_SUM(step) ".irp c,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" step "\n.endr\n"

// The .arch line only lets the assembler accept the newer instructions. The compiler still uses none of them.
#define OPSCOPE_LOOP(set_factor, round)                                                                           \
  [](int64_t rounds, NeonSums& sums) {                                                                            \
    std::byte* next = sums.data();                                                                                \
    asm volatile(".arch armv8.2-a+fp16+dotprod+i8mm\n" set_factor "\n" OPSCOPE_EACH_SUM(                          \
                     "movi v\\c\\().16b, 0") ".p2align 4\n1:\n" round                                             \
                                             "subs %0, %0, 1\nb.ne 1b\n" OPSCOPE_EACH_SUM("str q\\c, [%1], 16")   \
                 : "+r"(rounds), "+r"(next)                                                                       \
                 :                                                                                                \
                 : "cc", "memory", "v0", "v1", "v2", "v3", "v4", "v16", "v17", "v18", "v19", "v20", "v21", "v22", \
                   "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31");                                \
  }

// Multiplies 16 pairs of bytes into each of four accumulators. The four are interleaved, because a core that runs in
// order, such as the Cortex-A53, would otherwise wait for each result.
#define OPSCOPE_WIDEN_INTO(a, b, c, d)                          \
  ".irp t,1,2,3,4\nsmull v\\t\\().8h, v0.8b, v0.8b\n.endr\n"    \
  ".irp t,1,2,3,4\nsmlal2 v\\t\\().8h, v0.16b, v0.16b\n.endr\n" \
  "sadalp v" #a ".4s, v1.8h\nsadalp v" #b ".4s, v2.8h\nsadalp v" #c ".4s, v3.8h\nsadalp v" #d ".4s, v4.8h\n"

std::vector<NeonLoop> neon_loops() {
  using enum ElementType;
  // Without a dot product, a runtime either multiplies bytes and widens the results, or widens the bytes to 16 bits
  // beforehand. Both ways are measured.
  std::vector<NeonLoop> loops = {
      {fp32, "NEON", 16 * 4, OPSCOPE_LOOP("fmov v0.4s, 1.0", OPSCOPE_EACH_SUM("fmla v\\c\\().4s, v0.4s, v0.4s"))},
      {int8, "NEON", 16 * 16,
       OPSCOPE_LOOP("movi v0.16b, 1", OPSCOPE_WIDEN_INTO(16, 17, 18, 19) OPSCOPE_WIDEN_INTO(20, 21, 22, 23)
                                          OPSCOPE_WIDEN_INTO(24, 25, 26, 27) OPSCOPE_WIDEN_INTO(28, 29, 30, 31))},
      {int8, "NEON", 16 * 4, OPSCOPE_LOOP("movi v0.8h, 1", OPSCOPE_EACH_SUM("smlal v\\c\\().4s, v0.4h, v0.4h"))}};
  // The kernel reports only the features that all the cores have.
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDHP) != 0) {
    loops.push_back({fp16, "NEON FP16", 16 * 8,
                     OPSCOPE_LOOP("fmov v0.8h, 1.0", OPSCOPE_EACH_SUM("fmla v\\c\\().8h, v0.8h, v0.8h"))});
  }
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) {
    loops.push_back({int8, "NEON dot product", 16 * 16,
                     OPSCOPE_LOOP("movi v0.16b, 1", OPSCOPE_EACH_SUM("sdot v\\c\\().4s, v0.16b, v0.16b"))});
  }
  if ((getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0) {
    loops.push_back({int8, "NEON I8MM", 16 * 32,
                     OPSCOPE_LOOP("movi v0.16b, 1", OPSCOPE_EACH_SUM("smmla v\\c\\().4s, v0.16b, v0.16b"))});
  }
  return loops;
}

int64_t read_with_neon(const float* data, size_t floats) {
  for (const float* at = data; at < data + floats; at += 64) {
    asm volatile(
        "ldp q16, q17, [%0]\nldp q18, q19, [%0, 32]\nldp q20, q21, [%0, 64]\nldp q22, q23, [%0, 96]\n"
        "ldp q24, q25, [%0, 128]\nldp q26, q27, [%0, 160]\nldp q28, q29, [%0, 192]\nldp q30, q31, [%0, 224]"
        :
        : "r"(at)
        : "memory", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29",
          "v30", "v31");
  }
  return static_cast<int64_t>(floats * sizeof(float));
}

}  // namespace opscope
#endif
