#include "common/graph/builtins.h"

#include "common/base/text.h"
#include "common/graph/mobilenets.h"

namespace opscope {

Result<BuiltinModel> build_builtin(std::string_view model, std::span<const Setting> settings) {
  if (lowercase(model) != "builtin:mobilenet_v2") {
    return fail(fmt::format("{}: there is no such built-in model", model),
                "the built-in models are: builtin:mobilenet_v2");
  }
  if (!settings.empty())
    return fail(fmt::format("{} has no setting \"{}\"", model, settings[0].key), "it takes no --set");
  return mobilenet_v2();
}

}  // namespace opscope
