// Reaches a target's shell through the user's own ssh or adb, with their configuration.
#pragma once

#include <string>
#include <vector>

#include "common/base/result.h"

namespace opscope {

class Transport {
 public:
  // `target` is the value of --on: ssh:[USER@]HOST, ssh://[USER@]HOST:PORT, adb or adb:SERIAL.
  static Result<Transport> parse(const std::string& target);

  // The command whose standard input and output become those of the target's `sh`. It holds no name of a file, because
  // both clients would split that into words again.
  std::vector<std::string> shell_command() const;

  // Why the client ended before the shell had answered. `status` is waitpid's, and `output` is what the client printed.
  Error explain_failure(int status, const std::string& output) const;

 private:
  Transport(bool is_adb, std::string address) : is_adb_(is_adb), address_(std::move(address)) {}

  bool is_adb_;
  std::string address_;  // It is empty for the only device that adb has.
};

}  // namespace opscope
