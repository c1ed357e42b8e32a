// Tells a signal that was sent to us alone from one that was sent to our whole process group, which
// the signal itself does not. A program that got Ctrl-C twice would skip its clean shutdown.
#pragma once

#include <sys/types.h>

#include "common/base/files.h"

namespace opscope {

// An idle child in our group. It inherits our blocked signals, so those that it gets stay pending.
class Witness {
 public:
  void start();

  bool got_too(int signal);

 private:
  pid_t id_ = 0;
  Descriptor input_;  // it ends when this is closed
};

}  // namespace opscope
