// The numbers of the fields are those of XLA's hlo.proto and xla_data.proto.

#include "outside/import/xla/hlo_module.h"

#include "common/base/proto_fields.h"

namespace opscope::xla {
namespace {

using namespace proto;

using IndexById = std::unordered_map<int64_t, size_t>;

// Real programs stay far below these. Larger shapes are left unknown, so that no file takes quadratic time or memory.
constexpr size_t most_axes = 32;
constexpr size_t most_outputs = 64;

ElementType element_type_of(int64_t primitive_type) {
  using enum ElementType;
  constexpr std::array types = {unknown, boolean, int8,    int16,   int32,   int64,   uint8,   uint16,
                                uint32,  uint64,  fp16,    fp32,    fp64,    unknown, unknown, unknown,
                                bf16,    unknown, unknown, unknown, unknown, int4,    uint4};
  return primitive_type >= 0 && primitive_type < std::ssize(types) ? types[primitive_type] : unknown;
}

Tensor tensor_of(std::string_view shape) {
  Tensor tensor{element_type_of(field_of<int64_t>(shape, 2)), field_of<Dims>(shape, 3)};
  return tensor.dims.size() <= most_axes ? tensor : Tensor{.dims = {-1}};
}

std::vector<Tensor> tensors_of(std::string_view shape) {
  const auto parts = field_of<std::vector<std::string_view>>(shape, 4);
  if (parts.empty()) return {tensor_of(shape)};
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < std::min(parts.size(), most_outputs); ++i) tensors.push_back(tensor_of(parts[i]));
  return tensors;
}

void link_parameters(const Instruction& fusion, size_t index, HloModule& module) {
  const auto& parameters = module.computations[fusion.called[0]].parameters;
  for (size_t i = 0; i < fusion.operands.size(); ++i) {
    Instruction& operand = module.instructions[fusion.operands[i]];
    const auto found = parameters.find(static_cast<int64_t>(i));
    if (operand.first_user == index && found != parameters.end()) operand.fused_as = found->second;
  }
}

// Adds to the module's last computation.
void add_instruction(std::string_view message, IndexById& instructions, const IndexById& computations,
                     HloModule& module) {
  Instruction instruction;
  std::string_view shape;
  std::string_view metadata;
  int64_t id = 0;
  int64_t parameter_number = 0;
  std::vector<int64_t> operands;
  std::vector<int64_t> called;
  for_each_field(message, [&](uint32_t number, Field& field) {
    switch (number) {
      case 1: return read(field, instruction.name);
      case 2: return read(field, instruction.opcode);
      case 3: return read(field, shape);
      case 7: return read(field, metadata);
      case 9: return read(field, parameter_number);
      case 15: return read(field, instruction.window);
      case 16:
      case 30: return read(field, instruction.dimension_numbers);
      case 28: return read(field, instruction.target);
      case 35: return read(field, id);
      case 36: return read(field, operands);
      case 38: return read(field, called);
      case 43: return read(field, instruction.backend_config);
      case 50: return read(field, instruction.feature_groups);
      default: return false;
    }
  });
  instruction.outputs = tensors_of(shape);
  instruction.source_type = field_of<std::string_view>(metadata, 1);
  instruction.source_name = field_of<std::string_view>(metadata, 2);
  const size_t index = module.instructions.size();
  for (const int64_t operand : operands) {
    const auto found = instructions.find(operand);
    if (found == instructions.end()) throw protozero::invalid_tag_exception();
    instruction.operands.push_back(found->second);
    if (auto& user = module.instructions[found->second].first_user; !user) user = index;
  }
  for (const int64_t computation : called) {
    const auto found = computations.find(computation);
    found == computations.end() ? void(instruction.is_whole = false) : instruction.called.push_back(found->second);
  }
  if (instruction.opcode == "parameter") module.computations.back().parameters[parameter_number] = index;
  if (instruction.opcode == "fusion" && !instruction.called.empty()) link_parameters(instruction, index, module);
  // Newer releases put the computation's id in the upper half of an instruction's, and some leave it out of operands.
  instructions[id] = instructions[id & UINT32_MAX] = index;
  module.instructions.push_back(std::move(instruction));
}

}  // namespace

std::optional<HloModule> parse_hlo(std::string_view bytes) {
  using Messages = std::vector<std::string_view>;
  try {
    HloModule module;
    IndexById computations;
    for (const std::string_view computation : field_of<Messages>(field_of<std::string_view>(bytes, 1), 3)) {
      module.computations.push_back({.begin = module.instructions.size()});
      IndexById instructions;
      for (const std::string_view instruction : field_of<Messages>(computation, 2))
        add_instruction(instruction, instructions, computations, module);
      computations[field_of<int64_t>(computation, 5)] = module.computations.size() - 1;
      module.computations.back().end = module.instructions.size();
    }
    return module;
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
}

}  // namespace opscope::xla
