// Marks its runs and their stages for `opscope record`. One request waits for its data; try
// `opscope report opscope.trace --slowest 1`.

#include <chrono>
#include <opscope/opscope.hpp>
#include <thread>

namespace {

void work_for(std::chrono::microseconds time) {
  const auto end = std::chrono::steady_clock::now() + time;
  while (std::chrono::steady_clock::now() < end) {
  }
}

}  // namespace

int main() {
  for (int request = 1; request <= 50; ++request) {
    const opscope::Run run;
    {
      const opscope::Range range("fetch");
      if (request == 30) std::this_thread::sleep_for(std::chrono::milliseconds(300));
    }
    const opscope::Range range("decode");
    work_for(std::chrono::microseconds(500));
  }
}
