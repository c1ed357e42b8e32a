// Runs of a model that was loaded before `record --pid` attached, in a runtime that shows its operators only if it is
// asked to while the model loads.
#pragma once

#include <optional>

#include "inside/probe/runs.h"

namespace opscope {

// Whether opscope was attached to this process and has left. A probe then lets models load as they would without it.
bool is_detached();

// Marks one call as a run with one operator, whose cost is unknown. It does nothing unless opscope is attached.
class LateRun {
 public:
  // `model` is any address that identifies the model.
  LateRun(const void* model, std::string_view runtime);
  LateRun(const LateRun&) = delete;
  LateRun& operator=(const LateRun&) = delete;
  ~LateRun();

  void fail_if(bool has_failed) const;

 private:
  std::optional<Invocation> invocation_;
  recorder::OpenSpan span_;
};

}  // namespace opscope
