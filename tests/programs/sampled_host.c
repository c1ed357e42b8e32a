/* Spends 0.3 s of CPU time in each of five operators that do one thing each, within one run. */

#include <opscope/opscope.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static int64_t now_ns(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static char from[1 << 20], to[1 << 20];
static void* (*volatile copy_memory)(void*, const void*, size_t) = memcpy;
static void* volatile blocks[1000];

static void copying(void) {
  for (int i = 0; i < 20; ++i) copy_memory(to, from, sizeof to);
}

static void allocating(void) {
  for (int i = 0; i < 20000; ++i) free(blocks[i % 1000]), blocks[i % 1000] = malloc(16 + i * 7919 % 3000);
}

static void page_faults(void) {
  volatile char* pages = mmap(NULL, sizeof to, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (size_t at = 0; at < sizeof to; at += 4096) pages[at] = 1;
  munmap((void*)pages, sizeof to);
}

static void system_calls(void) {
  for (int i = 0; i < 100; ++i) getentropy(to, 256);
}

/* Its code is in no file. It is: 1: mulps %xmm0, %xmm0; dec %edi; jnz 1b; ret */
static void generated(void) {
  static void (*loop)(int);
  if (loop == NULL) {
    void* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, "\x0f\x59\xc0\xff\xcf\x75\xf9\xc3", 8);
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    memcpy((void*)&loop, (void*)&page, sizeof loop);
  }
  loop(1000000);
}

static void run_operator(const char* name, void (*work)(void)) {
  opscope_event event = {.name = name, .type = name, .start_ns = now_ns(CLOCK_MONOTONIC)};
  for (const int64_t until = now_ns(CLOCK_THREAD_CPUTIME_ID) + 300000000; now_ns(CLOCK_THREAD_CPUTIME_ID) < until;)
    work();
  event.end_ns = now_ns(CLOCK_MONOTONIC);
  opscope_add_events("host", OPSCOPE_OPERATOR, &event, 1);
}

int main(void) {
  opscope_run_begin();
  run_operator("copying", copying);
  run_operator("allocating", allocating);
  run_operator("page_faults", page_faults);
  run_operator("system_calls", system_calls);
#if defined(__x86_64__)
  run_operator("generated", generated);
#endif
  usleep(100000); /* The generated code must still be there when its last samples are read. */
  opscope_run_end();
  return 0;
}
