#include "inside/probe/call_wrappers.h"

#include <array>

#define OPSCOPE_WRAPPER_COUNT 1024

// Each entry puts the address of its CallWrapper in a scratch register, and jumps to that wrapper's target.
// opscope_wrap_call saves the registers that may hold arguments, and calls the handler. opscope_forward_call loads them
// again, copies the arguments on the stack, calls the real function, and stores the result's registers in their place.
#ifdef __x86_64__
asm(R"(
  .pushsection .text
  .p2align 4
  .globl opscope_wrapper_entries, opscope_wrap_call, opscope_forward_call
  .hidden opscope_wrapper_entries, opscope_wrap_call, opscope_forward_call
opscope_wrapper_entries:
  .cfi_startproc
  .set .Lwrapper_offset, 0
)" OPSCOPE_REPEAT(OPSCOPE_WRAPPER_COUNT) R"(
  endbr64
  leaq opscope_wrappers + .Lwrapper_offset(%rip), %r11
  jmp *(%r11)
  .p2align 4
  .set .Lwrapper_offset, .Lwrapper_offset + 40
  .endr

opscope_wrap_call:
  endbr64
  subq $120, %rsp
  .cfi_adjust_cfa_offset 120
  .set .Lwrapper_offset, 0
  .irp name, rdi, rsi, rdx, rcx, r8, r9, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7
  movq %\name, .Lwrapper_offset(%rsp)
  .set .Lwrapper_offset, .Lwrapper_offset + 8
  .endr
  movq %r11, %rdi
  movq %rsp, %rsi
  leaq 128(%rsp), %rdx
  movq 120(%rsp), %rcx
  call opscope_run_wrapper
  movq (%rsp), %rax
  movq 8(%rsp), %rdx
  movq 48(%rsp), %xmm0
  movq 56(%rsp), %xmm1
  addq $120, %rsp
  .cfi_adjust_cfa_offset -120
  ret
  .cfi_endproc

opscope_forward_call:
  .cfi_startproc
  endbr64
  pushq %rbp
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset %rbp, 0
  movq %rsp, %rbp
  .cfi_def_cfa_register %rbp
  pushq %rsi
  pushq %rsi
  movq %rdi, %r11
  movq %rsi, %rax
  jrcxz 2f
1:
  pushq -8(%rdx, %rcx, 8)
  decq %rcx
  jnz 1b
2:
  .set .Lwrapper_offset, 0
  .irp name, rdi, rsi, rdx, rcx, r8, r9, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7
  movq .Lwrapper_offset(%rax), %\name
  .set .Lwrapper_offset, .Lwrapper_offset + 8
  .endr
  call *%r11
  movq -8(%rbp), %rsi
  movq %rax, (%rsi)
  movq %rdx, 8(%rsi)
  movq %xmm0, 48(%rsi)
  movq %xmm1, 56(%rsi)
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .popsection
)");
#else
asm(R"(
  .pushsection .text
  .p2align 5
  .globl opscope_wrapper_entries, opscope_wrap_call, opscope_forward_call
  .hidden opscope_wrapper_entries, opscope_wrap_call, opscope_forward_call
opscope_wrapper_entries:
  .cfi_startproc
  .set .Lwrapper_offset, 0
)" OPSCOPE_REPEAT(OPSCOPE_WRAPPER_COUNT) R"(
  hint #34  // bti c
  adrp x17, opscope_wrappers + .Lwrapper_offset
  add x17, x17, :lo12:opscope_wrappers + .Lwrapper_offset
  ldr x16, [x17]
  br x16
  .p2align 5
  .set .Lwrapper_offset, .Lwrapper_offset + 40
  .endr

opscope_wrap_call:
  hint #34
  sub sp, sp, #144
  .cfi_adjust_cfa_offset 144
  stp x0, x1, [sp]
  stp x2, x3, [sp, #16]
  stp x4, x5, [sp, #32]
  stp x6, x7, [sp, #48]
  stp x8, x30, [sp, #64]
  .cfi_rel_offset x30, 72
  stp d0, d1, [sp, #80]
  stp d2, d3, [sp, #96]
  stp d4, d5, [sp, #112]
  stp d6, d7, [sp, #128]
  mov x0, x17
  mov x1, sp
  add x2, sp, #144
  mov x3, x30
  bl opscope_run_wrapper
  ldp x0, x1, [sp]
  ldr x30, [sp, #72]
  .cfi_restore x30
  ldp d0, d1, [sp, #80]
  ldp d2, d3, [sp, #96]
  add sp, sp, #144
  .cfi_adjust_cfa_offset -144
  ret
  .cfi_endproc

opscope_forward_call:
  .cfi_startproc
  hint #34
  stp x29, x30, [sp, #-32]!
  .cfi_adjust_cfa_offset 32
  .cfi_rel_offset x29, 0
  .cfi_rel_offset x30, 8
  mov x29, sp
  .cfi_def_cfa_register x29
  str x1, [x29, #16]
  mov x16, x0
  mov x9, x1
  add x2, x2, x3, lsl #3
  cbz x3, 2f
1:
  ldp x10, x11, [x2, #-16]!
  stp x10, x11, [sp, #-16]!
  subs x3, x3, #2
  b.ne 1b
2:
  ldp x0, x1, [x9]
  ldp x2, x3, [x9, #16]
  ldp x4, x5, [x9, #32]
  ldp x6, x7, [x9, #48]
  ldr x8, [x9, #64]
  ldp d0, d1, [x9, #80]
  ldp d2, d3, [x9, #96]
  ldp d4, d5, [x9, #112]
  ldp d6, d7, [x9, #128]
  blr x16
  ldr x9, [x29, #16]
  stp x0, x1, [x9]
  stp d0, d1, [x9, #80]
  stp d2, d3, [x9, #96]
  mov sp, x29
  ldp x29, x30, [sp], #32
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_endproc
  .popsection
)");
#endif

#pragma GCC visibility push(hidden)
extern "C" {
void opscope_wrapper_entries();
void opscope_wrap_call();
void opscope_forward_call(uintptr_t real, const uintptr_t* registers, const uintptr_t* stack, size_t stack_words);

[[gnu::used]] constinit std::array<opscope::CallWrapper, OPSCOPE_WRAPPER_COUNT> opscope_wrappers{};

[[gnu::used]] void opscope_run_wrapper(const opscope::CallWrapper* wrapper, const uintptr_t* registers,
                                       const uintptr_t* stack, uintptr_t return_address) {
  wrapper->handler({{registers, stack, return_address}, *wrapper});
}
}
#pragma GCC visibility pop

namespace opscope {

static_assert(sizeof(CallWrapper) == 40, "The entries above step through the wrappers by this size.");

void CallWrapper::switch_to(bool on) {
  target.store(on ? reinterpret_cast<uintptr_t>(opscope_wrap_call) : real, std::memory_order_release);
}

uintptr_t CallWrapper::entry() const {
#ifdef __x86_64__
  constexpr size_t bytes_of_each = 16;
#else
  constexpr size_t bytes_of_each = 32;
#endif
  return reinterpret_cast<uintptr_t>(opscope_wrapper_entries) + bytes_of_each * (this - opscope_wrappers.data());
}

void WrappedCall::forward() const { opscope_forward_call(wrapper.real, registers, stack, wrapper.stack_words); }

CallWrapper* add_call_wrapper(uintptr_t real, size_t stack_words, void (*handler)(const WrappedCall&), void* data) {
  static constinit size_t used = 0;
  if (used == opscope_wrappers.size()) return nullptr;
  CallWrapper& wrapper = opscope_wrappers[used++];
  wrapper.real = real;
  wrapper.handler = handler;
  wrapper.data = data;
  wrapper.stack_words = stack_words + stack_words % 2;  // The stack must stay aligned to 16 bytes.
  wrapper.switch_to(false);
  return &wrapper;
}

}  // namespace opscope
