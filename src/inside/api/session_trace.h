// Writes what one session recorded as a trace of its own.
#pragma once

#include <map>

#include "inside/api/session_reader.h"

namespace opscope::api {

// All times are in nanoseconds.
struct SessionEvents {
  struct Lane {
    uint32_t thread = 0;
    std::vector<tracefile::Span> spans;
  };
  std::map<uint32_t, Lane> lanes;
  std::vector<RunUsage> usages;
  std::vector<std::string> notices;  // encoded
};

// Each line of `missed` becomes a warning.
Result<> write_session_trace(const SessionReader& reader, SessionEvents events, std::string_view missed,
                             const Path& path);

}  // namespace opscope::api
