// How the command hands files to a running process, whose mount namespace may have none of the command's.
//
// A thread in the process creates a file in memory, with a prefix below and the request in hexadecimal as its name. The
// command opens it through /proc, fills it, and seals it against shrinking. The thread waits for that seal.
#pragma once

#include <cstdint>

// If the agent cannot be loaded, the loader's message is written over the start of this file.
#define OPSCOPE_AGENT_FILE_PREFIX "opscope-agent-"

namespace opscope {

// The agent sets Header::enabled once it records. To refuse, it puts its reason in Header::spool and sets Header::full.
inline constexpr const char* spool_file_prefix = "opscope-spool-";

// The one option in a request. Its other bits are random, which tells the files of two requests apart.
inline constexpr uint64_t request_names_modules = 1;

}  // namespace opscope
