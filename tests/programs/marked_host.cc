// Marks runs with the API, for a flight recorder to record. It prints its process id at once, and its number of runs
// at the end. Each run has RANGES ranges named "step". The 100th also has one named "stall", in which it sleeps for 0.3
// s. With RUNS 0 it goes on for ever, never stalls, and counts its runs in the file "made". Usage: marked-host RUNS
// RANGES [THREADS]

#include <fcntl.h>
#include <opscope/opscope.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

namespace {

void make_run(int64_t ranges, bool stalls) {
  opscope_run_begin();
  for (int64_t i = 0; i < ranges; ++i) {
    const bool is_stall = stalls && i == ranges / 2;
    opscope_range_begin(is_stall ? "stall" : "step");
    if (is_stall) usleep(300'000);
    opscope_range_end();
  }
  opscope_run_end();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const int64_t runs = std::stoll(argv[1]);
  const int64_t ranges = std::stoll(argv[2]);
  std::printf("%d\n", getpid());
  std::fflush(stdout);
  if (runs == 0) {
    auto* made = static_cast<int64_t*>(mmap(nullptr, 8, PROT_READ | PROT_WRITE, MAP_SHARED, open("made", O_RDWR), 0));
    while (true) make_run(ranges, false), ++std::atomic_ref(*made);
  }
  std::atomic<int64_t> begun = 0;
  const auto work = [&] {
    for (int64_t run = ++begun; run <= runs; run = ++begun) make_run(ranges, run == 100);
  };
  std::vector<std::jthread> threads(argc > 3 ? std::stoi(argv[3]) : 1);
  for (std::jthread& thread : threads) thread = std::jthread(work);
  threads.clear();
  std::printf("%ld\n", runs);
}
