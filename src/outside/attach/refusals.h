// Why opscope cannot attach to a process, and what the user can do about it.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "common/base/result.h"

namespace opscope {

// A line of /proc/PID/status without its name. It is empty if there is no such line or process.
std::string status_field(pid_t process, std::string_view name);

Result<> check_attachable(pid_t process);

// For a process that the system does not let opscope trace.
tl::unexpected<Error> explain_forbidden(pid_t process);

tl::unexpected<Error> explain_loader_error(std::string_view message);

}  // namespace opscope
