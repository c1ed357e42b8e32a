// The encodings here are those that the GNU assembler gives for the instructions beside them.

#include "outside/sampling/instructions.h"

#include "common/base/files.h"
#include "support/testing.h"

namespace opscope::sampling {
namespace {

using enum InstructionSet;
using namespace std::string_view_literals;

TEST(Instructions, X86GoesByTheInstructionAndNotByItsRegisters) {
  const std::vector<std::tuple<const char*, std::string_view, InstructionSet>> cases = {
      {"mulsd %xmm1,%xmm0", "\xf2\x0f\x59\xc1"sv, scalar},
      {"vfmadd231ss (%rax),%xmm1,%xmm0", "\xc4\xe2\x71\xb9\x00"sv, scalar},
      {"movaps %xmm1,%xmm0", "\x0f\x28\xc1"sv, scalar},
      {"andpd (%rax),%xmm0", "\x66\x0f\x54\x00"sv, scalar},
      {"cvtsi2sd %rax,%xmm0", "\xf2\x48\x0f\x2a\xc0"sv, scalar},
      {"movq %xmm0,%rax", "\x66\x48\x0f\x7e\xc0"sv, scalar},
      {"pmulld %xmm1,%xmm0", "\x66\x0f\x38\x40\xc1"sv, sse},
      {"vmulps %xmm1,%xmm2,%xmm0", "\xc5\xe8\x59\xc1"sv, sse},
      {"movups (%rax),%xmm0", "\x0f\x10\x00"sv, sse},
      {"vfmadd231ps %ymm1,%ymm2,%ymm0", "\xc4\xe2\x6d\xb8\xc1"sv, avx2},
      {"{vex} vpdpbusd %ymm1,%ymm2,%ymm0", "\xc4\xe2\x6d\x50\xc1"sv, avx2},
      {"vaddps %zmm1,%zmm2,%zmm0", "\x62\xf1\x6c\x48\x58\xc1"sv, avx512},
      {"tdpbssd %tmm1,%tmm2,%tmm0", "\xc4\xe2\x73\x5e\xc2"sv, amx}};
  for (const auto& [text, bytes, set] : cases) {
    EXPECT_EQ(decode_x86(bytes, 0).length, bytes.size()) << text;
    EXPECT_EQ(name_of(decode_x86(bytes, 0).set), name_of(set)) << text;
  }
}

MachineCode arm_code(std::vector<uint32_t> words) {
  return {std::string(bytes_of(std::span(words))), 0x1000, decode_aarch64};
}

TEST(Instructions, SoDoesAarch64) {
  const std::vector<std::tuple<const char*, uint32_t, InstructionSet>> cases = {
      {"fmul s0, s1, s2", 0x1e220820, scalar},
      {"ldr d0, [x0]", 0xfd400000, scalar},
      {"mov v0.16b, v1.16b", 0x4ea11c20, scalar},
      {"movi v0.2d, #0", 0x6f00e400, scalar},
      {"fmla v0.4s, v1.4s, v2.s[0]", 0x4f821020, neon},
      {"smmla v0.4s, v1.16b, v2.16b", 0x4e82a420, neon},
      {"ldr q0, [x0]", 0x3dc00000, neon},
      {"ldp q0, q1, [x0]", 0xad400400, neon},
      {"ld1 {v0.4s}, [x0]", 0x4c407800, neon},
      {"fmla z0.s, p0/m, z1.s, z2.s", 0x65a20020, sve},
      {"ld1w z0.s, p0/z, [x0]", 0xa540a000, sve},
      {"fmopa za0.s, p0/m, p1/m, z0.s, z1.s", 0x80812000, sme}};
  for (const auto& [text, word, set] : cases)
    EXPECT_EQ(name_of(arm_code({word}).all().at(0).set), name_of(set)) << text;
}

TEST(Instructions, TheCounterOfAVectorLoopBelongsToThatLoop) {
  // fmla; subs x0, x0, #1; b.ne to the fmla; ret
  const MachineCode loop = arm_code({0x4f821020, 0xf1000400, 0x54ffffc1, 0xd65f03c0});
  EXPECT_EQ(widest_of(loop.running_from(0x1004)), neon);
  EXPECT_EQ(widest_of(loop.running_from(0x100c)), scalar);
  EXPECT_EQ(widest_of(loop.running_from(0x2000)), unknown);
}

TEST(Instructions, PausesAndCallsOfTheKernelAreRecognised) {
  EXPECT_EQ(decode_x86("\xf3\x90", 0).role, Instruction::Role::pause);
  EXPECT_EQ(arm_code({0xd503203f}).all().at(0).role, Instruction::Role::pause);
  EXPECT_TRUE(MachineCode("\x0f\x05", 0, decode_x86).follows_system_call(2));
  EXPECT_TRUE(arm_code({0xd4000001}).follows_system_call(0x1004));
  EXPECT_FALSE(arm_code({0x3dc00000}).follows_system_call(0x1004));
}

}  // namespace
}  // namespace opscope::sampling
