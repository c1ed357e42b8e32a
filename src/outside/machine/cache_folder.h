// The folder in which opscope keeps what it can make or fetch again.
#pragma once

#include "common/base/files.h"

namespace opscope {

// It is empty if the user has no cache folder.
Path cache_folder();

}  // namespace opscope
