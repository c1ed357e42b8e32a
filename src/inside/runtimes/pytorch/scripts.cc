#include "inside/runtimes/pytorch/scripts.h"

#include <fmt/ranges.h>

#include <array>
#include <optional>

#include "pytorch_scripts.h"

namespace opscope::pytorch {

// This is a single expression, so that no name is added to the program's __main__. The code gets a file name inside
// PyTorch's own package, because torch.compile does not try to compile frames from there.
bool run_script(std::string_view name, const std::vector<uintptr_t>& addresses) {
  static constinit std::array<std::optional<bool>, std::size(embedded_scripts)> results{};
  const EmbeddedScript* script = std::ranges::find(embedded_scripts, name, &EmbeddedScript::name);
  std::optional<bool>& result = results[script - embedded_scripts];
  if (result) return *result;
  const std::string source = fmt::format(
      "(lambda modules: (lambda names: names.update(ADDRESSES=[{}]) or "
      "exec(compile(__import__('ctypes').string_at({}), "
      "modules['torch'].__path__[0] + '/nn/modules/<opscope>', 'exec'), names))"
      "(vars(modules.setdefault('{name}', type(modules['sys'])('{name}')))))(__import__('sys').modules)",
      fmt::join(addresses, ", "), reinterpret_cast<uintptr_t>(script->text), fmt::arg("name", name));
  return result.emplace(interpreter.run_source(source.c_str(), nullptr) == 0);
}

}  // namespace opscope::pytorch
