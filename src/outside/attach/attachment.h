// Starts the agent in a running process, and keeps it recording until the destructor, or until opscope dies.
#pragma once

#include <thread>

#include "common/tracefile/layout.h"
#include "outside/attach/process_memory.h"

namespace opscope {

// The first half: the agent is loaded, and waits for its spool.
struct SpoolOffer {
  Descriptor file;
  bool uses_device = false;  // The process has loaded CUDA or OpenCL.
};

// `agent` is the path of libopscope here.
Result<SpoolOffer> load_agent(pid_t process, const Path& agent, bool names_modules);

class Attachment {
 public:
  // Tells the agent that the offered file is now a trace with this header.
  Attachment(int spool, tracefile::Header& header);
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  ~Attachment();

  // Waits until the agent has attached its probes.
  Result<> wait_until_recording(pid_t process) const;

 private:
  tracefile::Header& header_;
  std::atomic<bool> is_over_ = false;
  std::thread holder_;
};

bool is_running(pid_t process);

}  // namespace opscope
