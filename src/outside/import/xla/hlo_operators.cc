#include "outside/import/xla/hlo_operators.h"

#include "common/base/saturating.h"
#include "common/base/text.h"
#include "common/graph/xla_operators.h"
#include "outside/import/xla/hlo_macs.h"
#include "outside/import/xla/scopes.h"

namespace opscope::xla {
namespace {

constexpr size_t most_inputs = 64;

// The work of an instruction or a computation, with all that it calls.
struct Work {
  std::optional<int64_t> macs = 0;
  OwnWork main = {.macs = 0};  // the operation that says most about it
  const Instruction* main_instruction = nullptr;
  bool has_events = false;  // the profile times some of the instructions inside it
};

// Orders operations by how much they say about a fusion that holds them.
std::pair<int, int64_t> weight_of(const OwnWork& work) {
  if (has_macs(work.kind)) return {6, work.macs.value_or(INT64_MAX)};
  if (!work.macs) return {5, 0};
  switch (work.kind) {
    case Kind::shape: return {0, 0};
    case Kind::layout: return {1, work.type == "broadcast" ? 0 : 1};
    case Kind::elementwise: return {2, one_of(work.type, {"convert", "select", "compare"}) ? 0 : 1};
    default: return {4, 0};
  }
}

// Of operations that weigh the same, the later one is nearer to the result.
void take_main(Work& whole, const Work& part) {
  if (part.main_instruction == nullptr) return;
  if (whole.main_instruction != nullptr && weight_of(part.main) < weight_of(whole.main)) return;
  whole.main = part.main;
  whole.main_instruction = part.main_instruction;
}

// The MACs of the bodies of a loop, a branch or a call, for one execution of it.
std::optional<int64_t> macs_of_bodies(const Instruction& instruction, std::optional<int64_t> each_once) {
  if (each_once.value_or(0) == 0 || instruction.opcode == "call") return each_once;
  const auto trips = instruction.opcode == "while" ? trip_count_of(instruction) : std::nullopt;
  return trips ? product(std::array{*each_once, *trips}) : std::nullopt;
}

Work work_of(const HloModule& module, const Instruction& instruction, const std::vector<Work>& computations) {
  const OwnWork own = own_work_of(module, instruction);
  Work work{own.macs, own, &instruction};
  const bool is_fusion = instruction.opcode == "fusion";
  if (!is_fusion && own.kind != Kind::control) return work;
  Work inside;
  for (const size_t called : instruction.called) {
    inside.macs = add(inside.macs, computations[called].macs);
    inside.has_events = inside.has_events || computations[called].has_events;
    take_main(inside, computations[called]);
  }
  if (!instruction.is_whole) inside.macs.reset();
  if (is_fusion)
    return inside.main_instruction != nullptr ? Work{inside.macs, inside.main, inside.main_instruction} : work;
  if (inside.has_events) return {0, own, &instruction, true};
  work.macs = macs_of_bodies(instruction, inside.macs);
  if (work.macs != 0) work.main.kind = has_macs(inside.main.kind) ? inside.main.kind : Kind::other;
  return work;
}

// The compiler gives no source to the copies that it adds, which serve their user. It also drops the source of a
// product that it reshapes, and leaves it on the reshaping of the result.
std::string_view source_name_of(const HloModule& module, const Instruction& instruction, const Work& work) {
  constexpr int most_steps = 4;
  const bool multiplies = has_macs(work.main.kind);
  if (multiplies && !work.main_instruction->source_name.empty()) return work.main_instruction->source_name;
  if (!instruction.source_name.empty()) return instruction.source_name;
  if (!work.main_instruction->source_name.empty()) return work.main_instruction->source_name;
  const Instruction* user = &instruction;
  for (int step = 0; step < most_steps && user->source_name.empty() && user->first_user; ++step)
    user = &module.instructions[multiplies ? user->fused_as.value_or(*user->first_user) : *user->first_user];
  const bool is_reshaped_result =
      one_of(user->opcode, {"bitcast", "reshape", "transpose", "copy"}) && comes_from_product(*user);
  return !multiplies || is_reshaped_result ? user->source_name : std::string_view();
}

HloOperator describe(const HloModule& module, const Instruction& instruction, const Work& work) {
  HloOperator described{std::string(work.main.type), path_in_source_name(source_name_of(module, instruction, work))};
  if (work.main_instruction != &instruction) described.type += fusion_suffix;
  for (size_t i = 0; i < std::min(instruction.operands.size(), most_inputs); ++i) {
    const std::vector<Tensor>& operand = module.instructions[instruction.operands[i]].outputs;
    if (operand.size() == 1) described.shapes.inputs.push_back(operand[0]);
  }
  described.shapes.outputs = instruction.outputs;
  described.shapes.arguments = {{cost_argument, {work.macs.value_or(-1), static_cast<int64_t>(work.main.kind)}}};
  return described;
}

}  // namespace

std::unordered_map<std::string_view, HloOperator> describe_operators(const HloModule& module,
                                                                     const std::set<std::string_view>& executed) {
  std::unordered_map<std::string_view, HloOperator> operators;
  std::vector<Work> computations;
  for (const Computation& computation : module.computations) {
    Work whole;
    for (size_t i = computation.begin; i < computation.end; ++i) {
      const Instruction& instruction = module.instructions[i];
      const Work work = work_of(module, instruction, computations);
      const bool was_executed = executed.contains(instruction.name);
      if (was_executed) operators.emplace(instruction.name, describe(module, instruction, work));
      whole.macs = add(whole.macs, work.macs);
      whole.has_events = whole.has_events || work.has_events || was_executed;
      take_main(whole, work);
    }
    computations.push_back(whole);
  }
  return operators;
}

}  // namespace opscope::xla
