// XLA, which runs JAX's programs and TensorFlow's compiled functions. opscope reads its profiles, and has no probe.

#include "common/graph/xla_operators.h"
#include "outside/runtimes/runtime.h"

namespace opscope::xla {
namespace {

ShapeCost stated_cost(const Site& site, const Shapes& shapes) {
  const auto stated = std::ranges::find(shapes.arguments, cost_argument, &Argument::position);
  if (stated == shapes.arguments.end() || stated->values.size() < 2) {
    // Without the program, a loop may be one whose body has no events, and so may hide products.
    const bool is_free = multiplies_nothing(site.type) && kind_of(site.type) != Kind::control;
    return {.macs = is_free ? std::optional<int64_t>(0) : std::nullopt};
  }
  const int64_t macs = stated->values[0];
  const int64_t kind = stated->values[1];
  return {.macs = macs >= 0 ? std::optional(macs) : std::nullopt,
          .kind = kind >= 0 && kind < std::ssize(kind_names) ? std::optional(static_cast<Kind>(kind)) : std::nullopt};
}

Costing costing_of(const Site& site, const Site& /*parent*/, const Shapes& first_call) {
  return {stated_cost, has_macs(kind_of(site.type)) ? first_known_input_type(first_call) : ElementType::unknown};
}

}  // namespace

Runtime descriptor() {
  return {.name = "xla",
          .title = "XLA",
          .without_probe =
              "For JAX or TensorFlow, use its own profiler, such as jax.profiler.trace(FOLDER), and then opscope "
              "report FOLDER",
          .dialects = {{.name = dialect_name,
                        .kind_of = kind_of,
                        .costing_of = costing_of,
                        .multiplies_nothing = multiplies_nothing}}};
}

}  // namespace opscope::xla
