// Findings that need --sample: layers in scalar or narrow code, and runs that are mostly Python.

#include <fmt/format.h>

#include "common/base/units.h"
#include "outside/analysis/code/sampled_code.h"
#include "outside/findings/detectors.h"
#include "outside/findings/savings.h"

namespace opscope::findings {
namespace {

constexpr int64_t least_samples = 30;
constexpr double least_narrow_share = 0.7;
constexpr double shortest_narrow_call_ns = 20e3;  // A shorter call is mostly set-up, which is always scalar.
constexpr double most_share_of_bound = 0.25;      // Nearer to its bound, wider code would only wait for memory.
constexpr double least_macs_per_byte = 4;
constexpr double least_python_share = 0.3;
constexpr double least_interpreter_share = 0.3;

bool is_product(const Row& row) { return is_conv(row.kind) || row.kind == Kind::matmul; }

// Only products gain much from wider vectors, once they use any.
double narrow_share(const Row& row, InstructionSet widest) {
  const bool is_sse_narrow = is_product(row) && (widest == InstructionSet::avx2 || widest == InstructionSet::avx512);
  return row.code->share_of(InstructionSet::scalar) + (is_sse_narrow ? row.code->share_of(InstructionSet::sse) : 0);
}

// Other kinds, such as gathers and sorts, may have no vector form, and indices cannot become floats. A product in fp32
// has nothing to change to, and one that uses each weight only a few times is limited by memory.
bool could_use_vectors(const Row& row) {
  using enum ElementType;
  const ElementType type = input_type(row);
  const bool is_float = type == fp32 || type == fp16 || type == bf16 || type == fp64;
  const bool has_wider_form = is_product(row)
                                  ? type != fp32 && type != unknown && row.intensity() >= least_macs_per_byte
                                  : row.kind == Kind::elementwise && is_float;
  return has_wider_form && row.of_peak().value_or(0) < most_share_of_bound &&
         static_cast<double>(row.self_ns) >= shortest_narrow_call_ns * static_cast<double>(row.calls);
}

int64_t computing_in_runs_ns(const OutsideCode& code) {
  return code.is_python ? std::max<int64_t>(code.inside_runs_ns - code.waiting_ns - code.lock_wait_ns, 0) : 0;
}

}  // namespace

std::optional<Problem> scalar_code(const FindingContext& context) {
  if (!context.breakdown.sampling || !context.runs_on_cpu()) return std::nullopt;
  const InstructionSet widest = context.breakdown.sampling->widest;
  // The repeats of a layer may have few samples each, so those of one type and precision are judged together too.
  std::map<std::pair<std::string_view, ElementType>, int64_t> samples_of_type;
  const Rows narrow = context.where([&](const Row& row) {
    return row.code && could_use_vectors(row) && narrow_share(row, widest) >= least_narrow_share &&
           row.code->share_of(Activity::computing) >= 0.5;
  });
  for (const Row* row : narrow) samples_of_type[{row->type, input_type(*row)}] += row->code->with_instructions();
  const Rows rows =
      only(narrow, [&](const Row& row) { return samples_of_type[{row.type, input_type(row)}] >= least_samples; });
  if (rows.empty()) return std::nullopt;

  const Row& slowest = *rows[0];
  const bool is_fp32 = input_type(slowest) == ElementType::fp32;
  Problem problem{.message = fmt::format("{} {} {} code on a processor that has {}", plural(std::ssize(rows), "layer"),
                                         rows.size() == 1 ? "runs" : "run", name_of(slowest.code->main_instructions()),
                                         name_of(widest)),
                  .fix = is_fp32 ? fmt::format("replace {} by operators that have vector kernels, such as products for "
                                               "a power",
                                               types_of(rows))
                                 : fmt::format("run {} in float32; the runtime has no wide kernel for {} here",
                                               slowest.type, name_of(input_type(slowest))),
                  .saving_ns = savings::vector_code * context.ns(rows),
                  .rows = rows};
  for (const Row* row : std::span(rows).first(std::min(rows.size(), max_evidence_lines))) {
    const InstructionSet main = row->code->main_instructions();
    problem.evidence.push_back(fmt::format("{} is {} {}, in {}: {}", row->label(),
                                           format_share(row->code->share_of(main)), name_of(main),
                                           row->code->main_function(), context.time_of(context.ns(*row))));
  }
  return problem;
}

std::optional<Problem> python_bound(const FindingContext& context) {
  const auto& sampling = context.breakdown.sampling;
  // Time in a native library that Python calls has a Python frame too, but is not the interpreter's.
  if (!sampling || context.breakdown.runs == 0 || sampling->samples < least_samples ||
      sampling->interpreter_share.value_or(0) < least_interpreter_share)
    return std::nullopt;
  std::vector<OutsideCode> functions = by_function(sampling->outside);
  std::ranges::stable_sort(functions, std::greater(), computing_in_runs_ns);
  double python_ns = 0;
  for (const OutsideCode& function : functions) python_ns += static_cast<double>(computing_in_runs_ns(function));
  python_ns = std::min(python_ns, static_cast<double>(context.breakdown.unattributed_ns));
  const auto profiled_ns = static_cast<double>(context.breakdown.profiled_ns);
  if (python_ns < least_python_share * profiled_ns) return std::nullopt;

  Problem problem{
      .message = fmt::format("Python takes {} of a run, between its operators", format_share(python_ns / profiled_ns)),
      .fix = "export or compile the model, or give each run a larger batch",
      .saving_ns = savings::without_python * python_ns / profiled_ns * context.run_ns};
  for (const OutsideCode& function : std::span(functions).first(std::min(functions.size(), max_evidence_lines))) {
    const double share = static_cast<double>(computing_in_runs_ns(function)) / profiled_ns;
    problem.evidence.push_back(
        fmt::format("{}: {}", function.location.description(), context.time_of(share * context.run_ns)));
  }
  return problem;
}

}  // namespace opscope::findings
