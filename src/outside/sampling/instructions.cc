#include "outside/sampling/instructions.h"

#include <Zydis/Zydis.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace opscope::sampling {
namespace {

using Flow = Instruction::Flow;
using Role = Instruction::Role;

constexpr size_t instructions_in_a_sample = 8;

InstructionSet set_of_register(ZydisRegister name) {
  switch (ZydisRegisterGetClass(name)) {
    case ZYDIS_REGCLASS_XMM: return InstructionSet::sse;
    case ZYDIS_REGCLASS_YMM: return InstructionSet::avx2;
    case ZYDIS_REGCLASS_ZMM: return InstructionSet::avx512;
    case ZYDIS_REGCLASS_TMM: return InstructionSet::amx;
    default: return InstructionSet::scalar;
  }
}

// Scalar floating point uses the 128-bit registers too. It also copies, clears and masks them whole.
bool is_scalar_in_vector_register(const ZydisDecodedInstruction& decoded,
                                  std::span<const ZydisDecodedOperand> operands) {
  const bool touches_memory = std::ranges::count(operands, ZYDIS_OPERAND_TYPE_MEMORY, &ZydisDecodedOperand::type) != 0;
  const auto category = decoded.meta.category;
  return category == ZYDIS_CATEGORY_LOGICAL_FP || category == ZYDIS_CATEGORY_LOGICAL ||
         (category == ZYDIS_CATEGORY_DATAXFER && !touches_memory) ||
         std::ranges::any_of(operands, [](const ZydisDecodedOperand& operand) {
           const bool is_data =
               operand.type == ZYDIS_OPERAND_TYPE_MEMORY || (operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
                                                             set_of_register(operand.reg.value) == InstructionSet::sse);
           return is_data && operand.element_count == 1 && operand.size <= 64;
         });
}

Flow flow_of(ZydisInstructionCategory category) {
  switch (category) {
    case ZYDIS_CATEGORY_CALL: return Flow::call;
    case ZYDIS_CATEGORY_COND_BR: return Flow::branch;
    case ZYDIS_CATEGORY_UNCOND_BR: return Flow::jump;
    case ZYDIS_CATEGORY_RET: return Flow::stop;
    default: return Flow::next;
  }
}

}  // namespace

Instruction decode_x86(std::string_view bytes, uint64_t address) {
  ZydisDecoder decoder{};
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction decoded{};
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> all{};
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &decoded, all.data()))) return {};
  const auto operands = std::span(all).first(decoded.operand_count_visible);

  Instruction instruction{.address = address, .length = decoded.length, .flow = flow_of(decoded.meta.category)};
  for (const ZydisDecodedOperand& operand : operands) {
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER)
      instruction.set = std::max(instruction.set, set_of_register(operand.reg.value));
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand.imm.is_relative != 0)
      instruction.target = address + decoded.length + operand.imm.value.u;
  }
  if (instruction.set == InstructionSet::sse && is_scalar_in_vector_register(decoded, operands))
    instruction.set = InstructionSet::scalar;

  const auto category = decoded.meta.category;
  if (category == ZYDIS_CATEGORY_DATAXFER && instruction.set != InstructionSet::scalar)
    instruction.role = Role::vector_move;
  if (category == ZYDIS_CATEGORY_STRINGOP && (decoded.attributes & ZYDIS_ATTRIB_HAS_REP) != 0)
    instruction.role = Role::string_move;
  if (decoded.mnemonic == ZYDIS_MNEMONIC_PAUSE || category == ZYDIS_CATEGORY_WAITPKG) instruction.role = Role::pause;
  if (category == ZYDIS_CATEGORY_SYSCALL) instruction.role = Role::system_call;
  return instruction;
}

// The masks are those of the top-level groups in Arm's encoding of A64, which new extensions stay within.
Instruction decode_aarch64(std::string_view bytes, uint64_t address) {
  uint32_t word = 0;
  if (bytes.size() < sizeof word) return {};
  std::memcpy(&word, bytes.data(), sizeof word);
  const auto is = [&](uint32_t mask, uint32_t value) { return (word & mask) == value; };
  Instruction instruction{.address = address, .length = sizeof word};
  const auto goes = [&](Flow flow, int lowest_bit, int bits) {
    const int32_t words = static_cast<int32_t>(word << (32 - lowest_bit - bits)) >> (32 - bits);
    instruction.flow = flow;
    instruction.target = address + static_cast<uint64_t>(int64_t{words} * 4);
  };

  // Loads and stores of several structures, of a pair of 128-bit registers, and of one.
  const bool moves_vectors = is(0xbf000000, 0x0c000000) || is(0xfe000000, 0xac000000) || is(0xfc800000, 0x3c800000);
  const bool copies_register = is(0xffe0fc00, 0x4ea01c00) && (word >> 16 & 31) == (word >> 5 & 31);
  const bool loads_constant = is(0x9ff80400, 0x0f000400);
  if (moves_vectors || (is(0x9e000000, 0x0e000000) && !copies_register && !loads_constant))
    instruction.set = InstructionSet::neon;
  if (is(0x1e000000, 0x04000000)) instruction.set = InstructionSet::sve;
  if (is(0x9e000000, 0x80000000)) instruction.set = InstructionSet::sme;

  if (moves_vectors) instruction.role = Role::vector_move;
  if (word == 0xd503203f || word == 0xd503205f || word == 0xd5033fdf) instruction.role = Role::pause;  // yield wfe isb
  if (word == 0xd4000001) instruction.role = Role::system_call;

  if (is(0x7c000000, 0x14000000)) goes(word >> 31 != 0 ? Flow::call : Flow::jump, 0, 26);
  if (is(0xff000000, 0x54000000) || is(0x7e000000, 0x34000000)) goes(Flow::branch, 5, 19);
  if (is(0x7e000000, 0x36000000)) goes(Flow::branch, 5, 14);
  if (is(0xfe000000, 0xd6000000)) instruction.flow = is(0x00e00000, 0x00200000) ? Flow::call : Flow::stop;
  return instruction;
}

std::vector<Instruction> MachineCode::running_from(uint64_t from) const {
  std::vector<Instruction> instructions;
  while (instructions.size() < instructions_in_a_sample && from - address < bytes.size()) {
    const Instruction next = decode(std::string_view(bytes).substr(from - address), from);
    if (next.length == 0) break;
    instructions.push_back(next);
    if (next.flow == Flow::stop || next.flow == Flow::call) break;
    const bool is_taken = next.flow == Flow::jump || (next.flow == Flow::branch && next.target < from);
    from = is_taken ? next.target : from + next.length;
  }
  return instructions;
}

std::vector<Instruction> MachineCode::all() const {
  std::vector<Instruction> instructions;
  for (size_t at = 0; at < bytes.size(); at += instructions.back().length) {
    const Instruction next = decode(std::string_view(bytes).substr(at), address + at);
    if (next.length == 0) break;
    instructions.push_back(next);
  }
  return instructions;
}

bool MachineCode::follows_system_call(uint64_t at) const {
  const uint64_t call = at - (decode == decode_x86 ? 2 : 4);
  return call - address < bytes.size() &&
         decode(std::string_view(bytes).substr(call - address), call).role == Role::system_call;
}

InstructionSet widest_of(const std::vector<Instruction>& instructions) {
  return instructions.empty() ? InstructionSet::unknown : std::ranges::max(instructions, {}, &Instruction::set).set;
}

bool only_moves(const std::vector<Instruction>& instructions) {
  const auto moves = [](const Instruction& one) {
    return one.role == Role::vector_move || one.role == Role::string_move;
  };
  const auto computes = [&](const Instruction& one) { return one.set != InstructionSet::scalar && !moves(one); };
  return std::ranges::any_of(instructions, moves) && std::ranges::none_of(instructions, computes);
}

InstructionSet widest_vectors_of_this_processor() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return InstructionSet::avx512;
  return __builtin_cpu_supports("avx2") ? InstructionSet::avx2 : InstructionSet::sse;
#else
  return (getauxval(AT_HWCAP) & HWCAP_SVE) != 0 ? InstructionSet::sve : InstructionSet::neon;
#endif
}

}  // namespace opscope::sampling
