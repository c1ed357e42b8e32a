#include "outside/attach/stub.h"

#include <array>

#include "common/base/attaching.h"
#include "common/base/files.h"

#if defined(__x86_64__)

// The addresses of the functions that it calls follow the code, in the order of `called_functions`.
asm(R"(
  .pushsection .rodata
  .macro call_libc place
    call *opscope_stub_end + 8 * \place(%rip)
  .endm
  .set scratch_bytes, 0x20000
  .set vector_state, 0xe7           # x87, SSE, AVX and AVX-512, which the C library may use
  .balign 8
opscope_stub_begin:
  mov %rsp, %rbp
  cld
  # The thread's own stack may be small, as a coroutine's is, so it moves to a new one.
  mov $9, %eax                      # mmap(0, scratch_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
  xor %edi, %edi
  mov $scratch_bytes, %esi
  mov $3, %edx
  mov $0x22, %r10d
  or $-1, %r8
  xor %r9d, %r9d
  syscall
  test %rax, %rax
  js .Lrestore
  mov %rax, %rbx                    # It holds the old signal mask, the new thread's handle, and at 64 the vector state.
  mov $14, %eax                     # rt_sigprocmask(SIG_BLOCK, all, old, 8). The new thread inherits this mask.
  lea .Lall_signals(%rip), %rsi
  mov %rbx, %rdx
  mov $8, %r10d
  syscall
  lea scratch_bytes(%rbx), %rsp
  mov $vector_state, %eax
  xor %edx, %edx
  xsave64 64(%rbx)
  call_libc 0                       # __errno_location
  mov %rax, %r12
  mov (%rax), %r13d
  lea 8(%rbx), %rdi
  xor %esi, %esi
  lea .Lnew_thread(%rip), %rdx
  mov (%rbp), %rcx
  call_libc 1                       # pthread_create
  test %eax, %eax
  jnz 1f
  mov 8(%rbx), %rdi
  call_libc 2                       # pthread_detach
1:
  mov %r13d, (%r12)
  mov $vector_state, %eax
  xor %edx, %edx
  xrstor64 64(%rbx)
  mov %rbp, %rsp
  mov $14, %eax                     # rt_sigprocmask(SIG_SETMASK, old, 0, 8)
  mov $2, %edi
  mov %rbx, %rsi
  mov $8, %r10d
  syscall
  mov $11, %eax                     # munmap
  mov %rbx, %rdi
  mov $scratch_bytes, %esi
  syscall
.Lrestore:
  .irp register, rax, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rbx, rdx, rcx, rax
    pop %\register
  .endr
  popfq
  ret $128                          # red_zone_bytes

  # The new thread keeps the request in rbp, and the agent's file in ebx. r12 counts its waits for that file, and then
  # holds the handle from dlopen.
.Lnew_thread:
  push %rbx
  push %rbp
  push %r12
  sub $64, %rsp
  mov %rdi, %rbp
  lea .Lsoname(%rip), %rdi
  mov $6, %esi                      # RTLD_NOW | RTLD_NOLOAD
  call_libc 3                       # dlopen
  mov %rax, %r12
  test %rax, %rax
  jnz .Lenter
  lea .Lfile_name(%rip), %rsi
  mov %rbp, %rdx
  call .Lformat
  mov $3, %esi                      # MFD_CLOEXEC | MFD_ALLOW_SEALING
  call_libc 4                       # memfd_create
  mov %eax, %ebx
  mov $10000, %r12d
2:
  dec %r12
  jz .Lclose
  mov $1000, %edi
  call_libc 5                       # usleep
  mov $72, %eax                     # fcntl(F_GET_SEALS)
  mov %ebx, %edi
  mov $1034, %esi
  syscall
  test $2, %al                      # F_SEAL_SHRINK
  jz 2b
  lea .Lpath(%rip), %rsi
  mov %ebx, %edx
  call .Lformat
  mov $2, %esi                      # RTLD_NOW
  call_libc 3                       # dlopen
  mov %rax, %r12
  test %rax, %rax
  jnz .Lclose
  call_libc 6                       # dlerror
  mov %ebx, %edi
  lea .Lmessage(%rip), %rsi
  mov %rax, %rdx
  xor %eax, %eax
  call_libc 7                       # dprintf
.Lclose:
  mov $3, %eax                      # close
  mov %ebx, %edi
  syscall
  test %r12, %r12
  jz .Lend
.Lenter:
  mov %r12, %rdi
  lea .Lentry(%rip), %rsi
  call_libc 8                       # dlsym
  test %rax, %rax
  jz .Lend
  mov %rbp, %rdi
  add $64, %rsp
  pop %r12
  pop %rbp
  pop %rbx
  jmp *%rax
.Lend:
  add $64, %rsp
  pop %r12
  pop %rbp
  pop %rbx
  ret
.Lformat:                           # Formats rdx as rsi says into the caller's buffer, and leaves its address in rdi.
  lea 8(%rsp), %rdi
  push %rdi
  xor %eax, %eax
  call_libc 9                       # sprintf
  pop %rdi
  ret

.Lall_signals: .quad ~(3 << 31)     # but for the two that the C library sends to every thread
.Lsoname: .asciz "libopscope.so.1"
.Lfile_name: .asciz ")" OPSCOPE_AGENT_FILE_PREFIX R"(%lx"
.Lpath: .asciz "/proc/self/./fd/%d" # The loader remembers this name, so it is spelled as no program would spell it.
.Lmessage: .asciz "%s\n"
.Lentry: .asciz "__opscope_attach"
  .balign 8
opscope_stub_end:
  .purgem call_libc
  .popsection
)");

extern "C" [[gnu::visibility("hidden")]] const char opscope_stub_begin[], opscope_stub_end[];

namespace opscope {

Result<std::string> make_stub(const std::function<uint64_t(std::string_view)>& find) {
  constexpr std::array called_functions = {
      "__errno_location", "pthread_create", "pthread_detach", "dlopen", "memfd_create",
      "usleep",           "dlerror",        "dprintf",        "dlsym",  "sprintf"};
  std::string stub(opscope_stub_begin, opscope_stub_end);
  for (const char* name : called_functions) {
    const std::array address = {find(name)};
    if (address[0] == 0)
      return fail(ErrorId::unsupported, fmt::format("its C library has no {}, so it is older than glibc 2.34", name));
    stub += bytes_of(address);
  }
  return stub;
}

}  // namespace opscope

#else

opscope::Result<std::string> opscope::make_stub(const std::function<uint64_t(std::string_view)>& /*find*/) {
  return fail(ErrorId::unsupported, "attaching works only on x86-64");
}

#endif
