#include "outside/import/xla/hlo_macs.h"

#include "common/base/proto_fields.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/graph/xla_operators.h"

namespace opscope::xla {
namespace {

using namespace proto;

// The sizes of an instruction's first two operands and of its result.
struct Factors {
  const Dims& left;
  const Dims& right;
  const Dims& result;
};

int64_t size_at(const Dims& dims, int64_t axis) { return axis >= 0 && axis < std::ssize(dims) ? dims[axis] : -1; }

std::optional<int64_t> dot_macs(const Instruction& dot, const Factors& factors) {
  Dims sizes = factors.result;
  for (const int64_t axis : field_of<Dims>(dot.dimension_numbers, 1)) sizes.push_back(size_at(factors.left, axis));
  return product(sizes);
}

// A library's product states its axes in a format of its own. Its operands are matrices or stacks of them, possibly
// transposed, so the shared size follows from the numbers of elements. The right operand's size must confirm it.
std::optional<int64_t> library_product_macs(const Factors& factors) {
  const auto left = product(factors.left);
  const auto right = product(factors.right);
  const auto result = product(factors.result);
  if (!left || !right || result.value_or(0) == 0 || factors.result.size() < 2) return std::nullopt;
  const int64_t columns = factors.result.back();
  const int64_t rows = *result / columns;
  const int64_t stacked = rows / factors.result.end()[-2];
  const int64_t shared = *left / rows;
  const bool fits = *left % rows == 0 && (right == product(std::array{shared, columns}) ||
                                          right == product(std::array{stacked, shared, columns}));
  return fits ? product(std::array{*result, shared}) : std::nullopt;
}

// A transposed convolution is written as one whose input has zeros between its elements. The zeros are not counted.
std::optional<int64_t> convolution_macs(const Instruction& convolution, const Factors& factors) {
  const std::string_view axes = convolution.dimension_numbers;
  const auto input_axes = field_of<Dims>(axes, 11);
  const auto output_axes = field_of<Dims>(axes, 12);
  const auto window = field_of<std::vector<std::string_view>>(convolution.window, 1);
  if (axes.empty() || input_axes.size() != window.size() || output_axes.size() != window.size()) return std::nullopt;
  Dims sizes = {size_at(factors.result, field_of<int64_t>(axes, 9)),
                size_at(factors.result, field_of<int64_t>(axes, 10)),
                size_at(factors.right, field_of<int64_t>(axes, 3))};
  for (size_t i = 0; i < window.size(); ++i) {
    const bool is_transposed = field_of<int64_t>(window[i], 6) > 1;
    const int64_t outputs = size_at(factors.result, output_axes[i]);
    sizes.push_back(field_of<int64_t>(window[i], 1));
    sizes.push_back(is_transposed ? std::min(size_at(factors.left, input_axes[i]), outputs) : outputs);
  }
  return product(sizes);
}

void count_products(OwnWork& work, const Instruction& instruction, const Factors& factors) {
  if (work.type == "dot") {
    work.macs = dot_macs(instruction, factors);
  } else if (work.kind == Kind::matmul && !instruction.target.empty()) {
    work.macs = library_product_macs(factors);
  } else if (work.kind == Kind::conv && !contains(work.type, "Backward")) {
    work.macs = convolution_macs(instruction, factors);
    if (instruction.feature_groups > 1 &&
        size_at(factors.right, field_of<int64_t>(instruction.dimension_numbers, 3)) == 1)
      work.kind = Kind::depthwise_conv;
  }
}

// The compiler may turn a product of vectors into an elementwise multiplication, which a sum usually follows. If it
// splits that sum into stages, the last stage does not show how many products there were.
std::optional<OwnWork> rewritten_product(const HloModule& module, const Instruction& instruction) {
  if (instruction.operands.empty() || !comes_from_product(instruction)) return std::nullopt;
  const Instruction& operand = module.instructions[instruction.operands[0]];
  if (instruction.opcode == "reduce" && operand.opcode != "dot")
    return OwnWork{"dot", Kind::matmul, operand.opcode == "multiply" ? product(operand.outputs[0].dims) : std::nullopt};
  const auto is_broadcast = [&](size_t index) { return module.instructions[index].opcode == "broadcast"; };
  const bool is_summed = instruction.first_user && module.instructions[*instruction.first_user].opcode == "reduce";
  if (instruction.opcode != "multiply" || is_summed || !std::ranges::all_of(instruction.operands, is_broadcast))
    return std::nullopt;
  return OwnWork{"dot", Kind::matmul, product(instruction.outputs[0].dims)};
}

}  // namespace

OwnWork own_work_of(const HloModule& module, const Instruction& instruction) {
  const auto operand = [&](size_t i) -> const Dims& {
    return module.instructions[instruction.operands[i]].outputs[0].dims;
  };
  if (const auto rewritten = rewritten_product(module, instruction)) return *rewritten;
  OwnWork work{.type = instruction.target.empty() ? instruction.opcode : instruction.target};
  work.kind = kind_of(work.type);
  if (multiplies_nothing(work.type)) work.macs = 0;
  if (!has_macs(work.kind) || instruction.operands.size() < 2) return work;
  try {
    count_products(work, instruction, {operand(0), operand(1), instruction.outputs[0].dims});
  } catch (const protozero::exception&) {
    work.macs.reset();
  }
  return work;
}

bool comes_from_product(const Instruction& instruction) {
  const std::string_view name = instruction.source_name;
  const std::string_view type = instruction.source_type;
  return name.ends_with("/dot_general") || name.ends_with("/conv_general_dilated") || contains(type, "MatMul") ||
         contains(type, "Conv2") || contains(type, "Conv3");
}

std::optional<int64_t> trip_count_of(const Instruction& loop) {
  constexpr std::string_view key = R"("known_trip_count":{"n":")";
  const size_t at = loop.backend_config.find(key);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view rest = loop.backend_config.substr(at + key.size());
  return parse_number<int64_t>(rest.substr(0, rest.find('"')));
}

}  // namespace opscope::xla
