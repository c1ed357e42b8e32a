#include "inside/probe/entry_hooks.h"

#include <array>

#define OPSCOPE_ENTRY_COUNT 8192

// Each entry puts its own index in a scratch register. The code that they share saves the registers that may hold
// arguments, calls opscope_enter_hook, restores them, and jumps to the address that it returned.
#ifdef __x86_64__
asm(R"(
  .pushsection .text
  .p2align 4
  .globl opscope_hook_entries
  .hidden opscope_hook_entries
opscope_hook_entries:
  .cfi_startproc
  .set .Lhook_index, 0
)" OPSCOPE_REPEAT(OPSCOPE_ENTRY_COUNT) R"(
  endbr64
  movl $.Lhook_index, %r11d
  jmp 1f
  .p2align 4
  .set .Lhook_index, .Lhook_index + 1
  .endr
1:
  subq $184, %rsp
  .cfi_adjust_cfa_offset 184
  .set .Lhook_offset, 0
  .irp name, rdi, rsi, rdx, rcx, r8, r9, rax
  movq %\name, .Lhook_offset(%rsp)
  .set .Lhook_offset, .Lhook_offset + 8
  .endr
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
  movups %xmm\number, 56 + 16 * \number(%rsp)
  .endr
  movl %r11d, %edi
  movq %rsp, %rsi
  leaq 192(%rsp), %rdx
  movq 184(%rsp), %rcx
  call opscope_enter_hook
  movq %rax, %r11
  .set .Lhook_offset, 0
  .irp name, rdi, rsi, rdx, rcx, r8, r9, rax
  movq .Lhook_offset(%rsp), %\name
  .set .Lhook_offset, .Lhook_offset + 8
  .endr
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
  movups 56 + 16 * \number(%rsp), %xmm\number
  .endr
  addq $184, %rsp
  .cfi_adjust_cfa_offset -184
  jmp *%r11
  .cfi_endproc
  .popsection
)");
#else
asm(R"(
  .pushsection .text
  .p2align 4
  .globl opscope_hook_entries
  .hidden opscope_hook_entries
opscope_hook_entries:
  .cfi_startproc
  .set .Lhook_index, 0
)" OPSCOPE_REPEAT(OPSCOPE_ENTRY_COUNT) R"(
  hint #34  // bti c
  mov w16, #.Lhook_index
  b 1f
  .p2align 4
  .set .Lhook_index, .Lhook_index + 1
  .endr
1:
  sub sp, sp, #208
  .cfi_adjust_cfa_offset 208
  stp x0, x1, [sp]
  stp x2, x3, [sp, #16]
  stp x4, x5, [sp, #32]
  stp x6, x7, [sp, #48]
  stp x8, x30, [sp, #64]
  .cfi_rel_offset x30, 72
  stp q0, q1, [sp, #80]
  stp q2, q3, [sp, #112]
  stp q4, q5, [sp, #144]
  stp q6, q7, [sp, #176]
  mov w0, w16
  mov x1, sp
  add x2, sp, #208
  mov x3, x30
  bl opscope_enter_hook
  mov x16, x0
  ldp x0, x1, [sp]
  ldp x2, x3, [sp, #16]
  ldp x4, x5, [sp, #32]
  ldp x6, x7, [sp, #48]
  ldp x8, x30, [sp, #64]
  .cfi_restore x30
  ldp q0, q1, [sp, #80]
  ldp q2, q3, [sp, #112]
  ldp q4, q5, [sp, #144]
  ldp q6, q7, [sp, #176]
  add sp, sp, #208
  .cfi_adjust_cfa_offset -208
  br x16
  .cfi_endproc
  .popsection
)");
#endif

extern "C" [[gnu::visibility("hidden")]] void opscope_hook_entries();

namespace opscope {
namespace {

constexpr size_t bytes_of_entry = 16;

constinit std::array<EntryHook, OPSCOPE_ENTRY_COUNT> entry_hooks{};
constinit size_t used_entries = 0;

}  // namespace

Result<uintptr_t> add_entry_hook(const EntryHook& hook) {
  if (used_entries == entry_hooks.size())
    return fail(ErrorId::unsupported, fmt::format("the process has over {} functions to watch", entry_hooks.size()));
  entry_hooks[used_entries] = hook;
  return reinterpret_cast<uintptr_t>(opscope_hook_entries) + bytes_of_entry * used_entries++;
}

}  // namespace opscope

extern "C" [[gnu::visibility("hidden"), gnu::used]] uintptr_t opscope_enter_hook(uint32_t index,
                                                                                 const uintptr_t* registers,
                                                                                 const uintptr_t* stack,
                                                                                 uintptr_t return_address) noexcept {
  const opscope::EntryHook& hook = opscope::entry_hooks[index];
  hook.before(hook, {registers, stack, return_address});
  return hook.real;
}
