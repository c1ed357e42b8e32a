// Reads the examples of --inputs, and unpacks their arrays into one file in memory that every worker can map.
#pragma once

#include "common/base/files.h"
#include "common/base/messages.h"

namespace opscope {

struct UnpackedExamples {
  ExampleSet set;
  Descriptor data;  // `set.data_file` exists while this is open.
};

// The files of the examples. A set that is too large is refused without unpacking anything.
Result<std::vector<Path>> list_examples(const Path& path);

// Checks all that does not depend on the model.
Result<UnpackedExamples> read_examples(const Path& path);

}  // namespace opscope
