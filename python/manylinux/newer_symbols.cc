// Defines the symbols that the wheel's binaries use and that glibc 2.28 or GCC 7's libstdc++ lacks.

#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <new>

#if defined(__x86_64__)
#define FIRST_VERSION "GLIBC_2.2.5"
#else
#define FIRST_VERSION "GLIBC_2.17"
#endif

// Makes `first_NAME` refer to the first version of glibc's NAME.
#define BIND_FIRST_VERSION(name) asm(".symver first_" #name ", " #name "@" FIRST_VERSION)

namespace {

using Main = int(int, char**, char**);
using Constructor = void(int, char**, char**);

// Converts a deadline on any clock to one on the wall clock, which is the only one that the older functions take.
timespec on_wall_clock(clockid_t clock, const timespec& deadline) {
  constexpr int64_t second_ns = 1'000'000'000;
  timespec now{};
  timespec wall{};
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &wall);
  const int64_t ns = second_ns + wall.tv_nsec + deadline.tv_nsec - now.tv_nsec;
  return {wall.tv_sec + (deadline.tv_sec - now.tv_sec) - 1 + ns / second_ns, ns % second_ns};
}

int status_of(const char* path, void* status, int flags) {
  return static_cast<int>(syscall(SYS_newfstatat, AT_FDCWD, path, status, flags));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are those of the libraries and the linker.
extern "C" {

// glibc's `struct stat` is the kernel's on both architectures. These functions share their names with the structs.
#pragma GCC diagnostic ignored "-Wshadow"
int stat(const char* path, void* status) { return status_of(path, status, 0); }
int stat64(const char* path, void* status) { return status_of(path, status, 0); }
int lstat(const char* path, void* status) { return status_of(path, status, AT_SYMLINK_NOFOLLOW); }
int lstat64(const char* path, void* status) { return status_of(path, status, AT_SYMLINK_NOFOLLOW); }
int fstat(int file, void* status) { return static_cast<int>(syscall(SYS_fstat, file, status)); }
int fstat64(int file, void* status) { return static_cast<int>(syscall(SYS_fstat, file, status)); }

pid_t gettid() noexcept { return static_cast<pid_t>(syscall(SYS_gettid)); }
int tgkill(pid_t process, pid_t thread, int signal) {
  return static_cast<int>(syscall(SYS_tgkill, process, thread, signal));
}

// While this is 0, libstdc++ counts references atomically, which is always safe.
char __libc_single_threaded = 0;

// Its only caller is the command, which sets no locale, so strerror translates nothing.
char* strerror(int error) noexcept;
const char* strerrordesc_np(int error) noexcept { return strerror(error); }

uint32_t arc4random() noexcept {
  uint32_t value = 0;
  if (getentropy(&value, sizeof value) != 0) abort();
  return value;
}

int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock, const timespec* deadline) noexcept {
  const timespec wall = on_wall_clock(clock, *deadline);
  return pthread_mutex_timedlock(mutex, &wall);
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* deadline) {
  const timespec wall = on_wall_clock(clock, *deadline);
  return pthread_cond_timedwait(condition, mutex, &wall);
}

// The first versions of these differ only in a way of reporting errors that must be asked for.
double first_exp(double), first_exp2(double), first_log(double), first_log2(double);
double first_pow(double, double), first_hypot(double, double);
BIND_FIRST_VERSION(exp);
BIND_FIRST_VERSION(exp2);
BIND_FIRST_VERSION(log);
BIND_FIRST_VERSION(log2);
BIND_FIRST_VERSION(pow);
BIND_FIRST_VERSION(hypot);

// If these were exported, they would call themselves. GCC ignores the attribute for that on its built-in functions.
asm(".hidden exp, exp2, log, log2, pow, hypot");
double exp(double x) noexcept { return first_exp(x); }
double exp2(double x) noexcept { return first_exp2(x); }
double log(double x) noexcept { return first_log(x); }
double log2(double x) noexcept { return first_log2(x); }
double pow(double x, double y) noexcept { return first_pow(x, y); }
double hypot(double x, double y) noexcept { return first_hypot(x, y); }

// Since glibc 2.34, a program's start-up code leaves its constructors to the C library. An older library runs them
// only through the function that it is given, and a newer one still accepts such a function.
[[gnu::visibility("hidden")]] Constructor _init;
[[gnu::visibility("hidden")]] extern Constructor *__init_array_start[], *__init_array_end[];
int first___libc_start_main(Main* main, int argc, char** argv, Constructor* construct, void* destruct,
                            void* loader_destruct, void* stack_end);
BIND_FIRST_VERSION(__libc_start_main);

[[gnu::visibility("hidden")]] int __wrap___libc_start_main(Main* main, int argc, char** argv, void* /*construct*/,
                                                           void* destruct, void* loader_destruct, void* stack_end) {
  const auto construct = [](int count, char** arguments, char** environment) {
    _init(count, arguments, environment);
    for (Constructor** each = __init_array_start; each != __init_array_end; ++each)
      (*each)(count, arguments, environment);
  };
  return first___libc_start_main(main, argc, argv, construct, destruct, loader_destruct, stack_end);
}

}  // extern "C"

// It is weak because a static libstdc++ has its own.
namespace std {
[[gnu::weak]] void __throw_bad_array_new_length() { throw bad_array_new_length(); }
}  // namespace std
// NOLINTEND(readability-identifier-naming)
