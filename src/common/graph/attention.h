// The two attention models. The letters are those of the benchmarks' names; docs/models.md says what they size.
#pragma once

#include "common/graph/builder.h"

namespace opscope {

struct AttentionSizes {
  int64_t b = 1;
  int64_t t = 1024;
  int64_t h = 256;
  int64_t n = 4;
  int64_t s = 46;
};

BuiltinModel attention(const AttentionSizes& sizes);
BuiltinModel attention_int8(const AttentionSizes& sizes);

}  // namespace opscope
