// The MobileNets, for a 1×224×224×3 image and 1001 classes.
#pragma once

#include "common/graph/builder.h"

namespace opscope {

BuiltinModel mobilenet_v2();

}  // namespace opscope
