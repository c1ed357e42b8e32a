// Finds places for the files that every recorded process must be able to open, even after it has changed its user.
#pragma once

#include "common/base/files.h"

namespace opscope {

bool programs_may_change_user();

// The temporary folder, or /tmp if a program that changes its user could not enter that.
Path folder_for_programs();

// Returns a path of the library for LD_PRELOAD, which cannot quote a space or a colon. If its own path will not do,
// the library is copied. The copy stays, because a child may start long after the recording has ended.
Result<Path> preloadable(const Path& library);

}  // namespace opscope
