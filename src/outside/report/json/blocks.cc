// The JSON of a model's blocks.

#include "outside/report/json/objects.h"

namespace opscope {

Json block_json(const Block& block) {
  const auto odd_repeat_json = [](const OddRepeat& odd) {
    return object({{"path", odd.path}, {"total_ns", odd.total_ns}, {"usual_ns", odd.usual_ns}});
  };
  return object({{"path", block.path},
                 {"parent", or_null(block.parent)},
                 {"repeats", block.repeats},
                 {"total_ns", block.total_ns},
                 {"self_ns", block.own.total_ns},
                 {"device_ns", or_null(block.device_ns)},
                 {"macs", or_null(block.macs)},
                 {"allocations", block.allocated ? Json(block.allocated->allocations) : Json()},
                 {"allocated_bytes", block.allocated ? Json(block.allocated->bytes) : Json()},
                 {"model", or_null(block.model)},
                 {"outlier", or_null(block.outlier, odd_repeat_json)}});
}

}  // namespace opscope
