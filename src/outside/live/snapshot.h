// Reads a trace that `record` has not finished, because it is still running or was killed. Its newest events are then
// in the spool.
#pragma once

#include <optional>
#include <string>

#include "common/base/files.h"

namespace opscope {

// An ordinary trace in memory, with all that had been recorded when it was taken.
class Snapshot {
 public:
  // The result is empty for any other file, which can be read as it is.
  static Result<std::optional<Snapshot>> take(const Path& trace);

  std::string_view bytes() const {
    return mapping_ ? std::string_view(mapping_.get(), mapping_.get_deleter().size) : assembled_;
  }

  // False if the `record` that was writing it has been killed.
  bool is_being_recorded() const { return is_being_recorded_; }

 private:
  bool is_being_recorded_ = false;
  Mapping mapping_;
  std::string assembled_;
};

}  // namespace opscope
