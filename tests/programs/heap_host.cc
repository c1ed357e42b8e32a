// Allocates known amounts in every way, within runs. Usage: heap-host ways|leak|steady|cache|threads|limit|forks

#include <fcntl.h>
#include <malloc.h>
#include <opscope/opscope.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fstream>
#include <iostream>
#include <mutex>
#include <new>
#include <string>
#include <thread>
#include <utility>

// NOLINTBEGIN(clang-analyzer-unix.Malloc, clang-analyzer-cplusplus.NewDeleteLeaks): the leaks are the point
namespace {

constexpr size_t mebibyte = 1 << 20;
void* volatile kept;

// Keeps the compiler from removing an allocation.
void* keep(void* block) {
  kept = block;
  return block;
}

int64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

void in_operator(const char* name, void (*work)()) {
  opscope_event event{.name = name, .type = name, .start_ns = now_ns()};
  usleep(100);  // The event's times are converted from another clock.
  work();
  usleep(100);
  event.end_ns = now_ns();
  opscope_add_events("host", OPSCOPE_OPERATOR, &event, 1);
}

char* map(size_t bytes, int protection = PROT_READ | PROT_WRITE) {
  return static_cast<char*>(mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

// Each operator frees all that it allocates, except where a comment says what stays.
void in_every_way() {
  in_operator("malloc", [] { free(keep(malloc(1000))), free(keep(calloc(10, 200))); });
  in_operator("realloc", [] { keep(malloc(100)), keep(realloc(kept, 3 * mebibyte)); });  // 3 MiB
  in_operator("aligned", [] {
    void* block = nullptr;
    if (posix_memalign(&block, 64, 640) == 0) free(keep(block));
    free(keep(aligned_alloc(64, 6400))), free(keep(memalign(64, 64000)));
  });
  in_operator("new", [] {
    delete static_cast<int*>(keep(new int));
    delete[] static_cast<char*>(keep(new (std::nothrow) char[40]));
    operator delete(keep(operator new(400, std::align_val_t(64))), std::align_val_t(64));
  });
  in_operator("mmap", [] { munmap(map(8 * mebibyte) + mebibyte, 6 * mebibyte); });  // the first and the last MiB
  in_operator("mremap", [] { keep(mremap(map(mebibyte), mebibyte, 5 * mebibyte, MREMAP_MAYMOVE)); });  // 5 MiB
  in_operator("no heap", [] {
    keep(map(64 * mebibyte, PROT_NONE));
    keep(mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0));
    keep(mremap(kept, 4096, 8192, MREMAP_MAYMOVE));
  });
  in_operator("peak", [] { free(keep(malloc(40 * mebibyte))); });
}

// Each thread frees its block in the destructor of a key, and is handed another that it frees. The later threads do
// nothing else with memory before they end.
void in_short_threads() {
  static pthread_key_t key;
  pthread_key_create(&key, free);
  for (int i = 0; i < 3000; ++i) {
    std::thread([handed = malloc(5000)] {
      pthread_setspecific(key, malloc(10000));
      keep(strerror(-1));  // The C library frees this text after all destructors.
      free(handed);
    }).join();
  }
  for (int i = 0; i < 3000; ++i) {
    pthread_t thread{};
    pthread_create(
        &thread, nullptr, [](void* handed) { return pthread_setspecific(key, handed), static_cast<void*>(nullptr); },
        malloc(5000));
    pthread_join(thread, nullptr);
  }
  std::ifstream maps("/proc/self/maps");
  int mappings = 0;
  for (std::string line; std::getline(maps, line);) ++mappings;
  std::puts(mappings < 1000 ? "few mappings" : "many mappings");
}

// One thread forks while another allocates under a lock that a fork takes too, until the input ends.
void fork_and_allocate() {
  static std::mutex mutex;
  const auto unlock = [] { mutex.unlock(); };
  pthread_atfork([] { mutex.lock(); }, unlock, unlock);
  const std::jthread allocating([](const std::stop_token& stop) {
    for (; !stop.stop_requested(); usleep(50)) {
      const std::lock_guard lock(mutex);
      for (int i = 0; i < 20'000; ++i) free(keep(malloc(100)));
    }
  });
  for (std::string line; std::getline(std::cin, line); std::cout << "forked\n" << std::flush) {
    for (int i = 0; i < 200; ++i) {
      if (fork() == 0) _exit(0);
      wait(nullptr);
    }
  }
}

void at_the_limit() {
  const volatile size_t too_much = SIZE_MAX / 4;
  keep(malloc(2 * mebibyte));
  errno = 0;
  const bool has_failed = realloc(kept, too_much) == nullptr;
  std::printf("%d %d\n", static_cast<int>(has_failed), errno);
  try {
    keep(operator new(too_much));
  } catch (const std::bad_alloc&) {
    std::puts("thrown");
  }
  errno = EDOM;
  for (int i = 0; i < 100'000; ++i) free(keep(malloc(100)));
  std::printf("%d\n", errno);
}

}  // namespace

extern "C" [[gnu::noinline]] void* remember(size_t bytes) { return keep(malloc(bytes)); }

int main(int /*count*/, char** arguments) {
  const std::string action = arguments[1];
  const bool repeats = action == "leak" || action == "steady" || action == "cache";
  std::array<void*, 30> cache{};
  for (size_t run = 0; run < (repeats ? 100 : 1); ++run) {
    opscope_run_begin();
    if (action == "ways") in_every_way();
    if (action == "threads") in_short_threads();
    if (action == "forks") fork_and_allocate();
    if (action == "limit") at_the_limit();
    if (repeats) in_operator("scratch", [] { free(keep(malloc(8 * mebibyte))); });
    opscope_run_end();
    if (!repeats) break;
    void* block = remember(100'000);
    if (action == "steady") free(block);
    if (action == "cache") free(std::exchange(cache[run % cache.size()], block));
  }
  std::puts("done");
}
// NOLINTEND(clang-analyzer-unix.Malloc, clang-analyzer-cplusplus.NewDeleteLeaks)
