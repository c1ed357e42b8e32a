/* A program that is hard to record: it forks, closes descriptors, unloads its runtime or crashes, as ACTION says. Its
 * runtime is a real BLAS. It prints how many products it computed, and exits with 7. Usage: rough-host ACTION [FILE] */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

typedef void Gemm(int, int, int, int, int, int, float, const float*, int, const float*, int, float, float*, int);

static void* library;
static Gemm* gemm;
static atomic_long* made; /* The count of products. Child processes share it, and the test reads it from FILE. */

static void load(void) {
  library = dlopen("libblas.so.3", RTLD_NOW | RTLD_LOCAL);
  gemm = (Gemm*)dlsym(library, "cblas_sgemm");
}

static void multiply_into(float* result) {
  static const float ones[16] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  gemm(101, 111, 111, 4, 4, 4, 1, ones, 4, ones, 4, 0, result, 4);
}

static void multiply(int times) {
  for (int i = 0; i < times; ++i) {
    float result[16];
    multiply_into(result);
    *made += result[15] == 4;
  }
}

static void* multiply_once(void* unused) {
  multiply(1);
  return unused;
}

static void* multiply_for_ever(void* unused) {
  while (unused == NULL) multiply(1);
  return unused;
}

static void in_two_processes(pid_t child) {
  multiply(3000);
  if (child == 0) _exit(0);
  waitpid(child, NULL, 0);
}

static void start_threads(void) {
  pthread_t threads[50];
  for (int round = 0; round < 100; ++round) {
    for (int i = 0; i < 50; ++i) pthread_create(&threads[i], NULL, multiply_once, NULL);
    for (int i = 0; i < 50; ++i) pthread_join(threads[i], NULL);
  }
}

static void reload(void) {
  for (int round = 0; round < 30; ++round) {
    dlclose(library);
    /* Take some address space, so that the library is not always loaded at the same address. */
    if (round % 2 == 0 && mmap(NULL, 64 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED) return;
    load();
    multiply(2);
  }
}

static void fill_disk(void) {
  static const char block[4096];
  const int file = open("filler", O_WRONLY | O_CREAT, 0600);
  while (write(file, block, sizeof block) > 0) {
  }
  multiply(100000);
}

/* Starts a child that outlives both this program and opscope, until a file named "stop" appears. */
static void leave_a_child(void) {
  if (fork() != 0) return;
  close_range(0, 2, 0);
  while (access("stop", F_OK) != 0) multiply(1);
  _exit(creat("survived", 0600) < 0);
}

/* Locks all its memory, as a real-time program does, and writes its peak of resident memory to the file "peak". */
static void lock_memory(void) {
  printf("mlockall: %d\n", mlockall(MCL_CURRENT | MCL_FUTURE));
  multiply(1000000);
  char line[256];
  FILE* status = fopen("/proc/self/status", "r");
  FILE* peak = fopen("peak", "w");
  while (fgets(line, sizeof line, status) != NULL) {
    if (strncmp(line, "VmHWM:", 6) == 0) fputs(line + 6, peak);
  }
  fclose(status), fclose(peak);
}

/* Takes all but 24 MiB of the address space that ulimit -v allows. */
static void take_address_space(void) {
  struct rlimit limit;
  getrlimit(RLIMIT_AS, &limit);
  printf("malloc: %d\n", malloc(limit.rlim_cur - (24 << 20)) != NULL);
  multiply(100000);
}

static void forbid(int resource) {
  const struct rlimit nothing = {0, 0};
  setrlimit(resource, &nothing);
}

/* Gives up all that a sandbox would take, apart from memory. Only root can change its user and its root folder. */
static void enter_sandbox(void) {
  if (geteuid() == 0 && (chroot(".") != 0 || setuid(65534) != 0)) abort();
  forbid(RLIMIT_NOFILE), forbid(RLIMIT_FSIZE);
  multiply(100000);
}

/* Computes as many products as each line of its input says. */
static void serve(void) {
  for (int count; scanf("%d", &count) == 1; puts("done"), fflush(stdout)) multiply(count);
}

int main(int argc, char** argv) {
  const char* action = argv[1];
  const int counter = argc > 2 ? open(argv[2], O_RDWR) : -1;
  made = mmap(NULL, sizeof *made, PROT_READ | PROT_WRITE, MAP_SHARED | (argc > 2 ? 0 : MAP_ANONYMOUS), counter, 0);
  load();
  multiply(10);
  pthread_t other;
  if (strcmp(action, "fork") == 0) in_two_processes(fork());
  if (strcmp(action, "raw-fork") == 0) in_two_processes((pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
  if (strcmp(action, "threads") == 0) start_threads();
  if (strcmp(action, "close") == 0) close_range(3, ~0U, 0), multiply(20000);
  if (strcmp(action, "reload") == 0) reload();
  if (strcmp(action, "fill-disk") == 0) fill_disk();
  if (strcmp(action, "many") == 0) multiply(100000);
  if (strcmp(action, "lock") == 0) lock_memory();
  if (strcmp(action, "allocate") == 0) take_address_space();
  if (strcmp(action, "sandbox") == 0) enter_sandbox();
  if (strcmp(action, "no-memory") == 0) printf("limited\n"), forbid(RLIMIT_AS), multiply(100000);
  if (strcmp(action, "serve") == 0) serve();
  if (strcmp(action, "crash") == 0) multiply_into(NULL);
  if (strcmp(action, "leave-a-child") == 0) leave_a_child();
  if (strcmp(action, "for-ever") == 0) {
    printf("%d\n", getpid()), fflush(stdout);
    pthread_create(&other, NULL, multiply_for_ever, NULL);
    multiply_for_ever(NULL);
  }
  printf("%ld\n", (long)*made), fflush(stdout);
  if (strcmp(action, "exec") == 0) execl("/proc/self/exe", argv[0], "fork", NULL);
  return 7;
}
