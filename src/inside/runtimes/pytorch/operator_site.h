// The site of a PyTorch operator, which is the same whichever way the probe sees the call.
#pragma once

#include "common/base/dialect_names.h"
#include "common/base/text.h"
#include "inside/runtimes/pytorch/compiled_sites.h"
#include "inside/runtimes/pytorch/modules.h"

namespace opscope::pytorch {

// Each module that calls an operator has a site of its own for it.
inline uint32_t site_of_operator(std::string_view name) {
  const ModuleSite module = running_module;
  return intern_in_call(recorder::Fingerprint().add(module.site).add(name), [&] {
    // A name without a namespace, such as "detach" or a custom autograd function's, is not a registered operator. Its
    // dialect is left empty, so the reader of the trace guesses it.
    const bool is_registered_operator = contains(name, "::");
    return Site{.name = std::string(name),
                .type = std::string(name),
                .parent = module.site,
                .model = module.model,
                .dialect = std::string(is_registered_operator ? dialects::aten : "")};
  });
}

}  // namespace opscope::pytorch
