// An ExecuTorch method is a list of instructions, which call kernels or delegates. The probe times the function that
// runs one instruction, so the runtime needs no event tracer. Names come from the method's execution plan.

#include "inside/runtimes/executorch/probe.h"

#include <map>
#include <memory>

#include "common/graph/instructions.h"
#include "common/graph/unseen_call.h"
#include "inside/probe/breadcrumb.h"
#include "inside/probe/copies.h"
#include "inside/probe/counters.h"
#include "inside/probe/delegation.h"
#include "inside/probe/late_runs.h"
#include "inside/probe/patch.h"
#include "inside/probe/runs.h"
#include "inside/probe/scoped.h"
#include "inside/runtimes/executorch/live_shapes.h"

namespace opscope::executorch {
namespace {

using ErrorCode = uint32_t;
using Delegates = std::vector<std::shared_ptr<const XnnpackDelegate>>;

struct Step {
  Instruction instruction;
  uint32_t site = 0;
  uint32_t shapes = 0;  // The id of the shapes, unless they are read live after the call.
  std::shared_ptr<const XnnpackDelegate> xnnpack;
};

struct MethodSites {
  uint32_t model = 0;
  std::vector<std::vector<Step>> chains;
};

struct Execution {
  const MethodSites* watched;
  GetValue* get_value;
};

constinit Copies<GetValue*> value_getters;
[[gnu::tls_model("initial-exec")]] constinit thread_local Execution execution{};
// While this thread loads a method, the XNNPACK delegates that it has built so far.
[[gnu::tls_model("initial-exec")]] constinit thread_local Delegates* built = nullptr;

// Holds each loaded method's sites. The key is the address of the method's plan, because Method objects get moved. The
// map is never freed, because the program may run a method while it exits.
std::map<const void*, std::shared_ptr<const MethodSites>>& methods() {
  static auto* by_plan = new std::map<const void*, std::shared_ptr<const MethodSites>>;
  return *by_plan;
}

// Returns an entry for each delegate of the plan, which is null unless the delegate is XNNPACK's. A method builds its
// delegates in the plan's order.
Delegates in_order_of_plan(const Plan& plan, const Delegates& xnnpack) {
  constexpr std::string_view backend = "XnnpackBackend";
  Delegates placed(plan.backends.size());
  if (std::ranges::count(plan.backends, backend) != std::ssize(xnnpack)) return placed;
  for (size_t i = 0, next = 0; i < placed.size(); ++i) {
    if (plan.backends[i] == backend) placed[i] = xnnpack[next++];
  }
  return placed;
}

MethodSites define_sites(Plan plan, const Delegates& xnnpack) {
  MethodSites watched{recorder::marks_runs() ? define_model(plan.name, probe.runtime) : 0};
  const Delegates delegates = in_order_of_plan(plan, xnnpack);
  // A delegate's call is opaque until the operators inside it have been recorded.
  const uint32_t opaque = delegates.empty() ? 0 : recorder::define(Shapes{.arguments = {unseen_call_mark()}});
  for (auto& chain : plan.chains) {
    auto& steps = watched.chains.emplace_back(chain.size());
    for (size_t i = 0; i < chain.size(); ++i) {
      if (chain[i].type.empty()) continue;
      Step& step = steps[i];
      const Instruction& instruction = step.instruction = std::move(chain[i]);
      step.site =
          recorder::define(Site{.name = instruction_name(instruction.type, i),
                                .type = instruction.type,
                                .model = watched.model,
                                .dialect = std::string(instruction.delegate ? dialects::executorch : dialects::aten)});
      if (instruction.delegate) {
        step.shapes = opaque;
        step.xnnpack = delegates[*instruction.delegate];  // The index is valid, because the type was found through it.
      } else if (!instruction.varies) {
        step.shapes = recorder::define(instruction.shapes);
      }
    }
  }
  return watched;
}

ErrorCode initialize(ErrorCode (*real)(Method*, const void*, void*, void*), Method* method, const void* plan,
                     void* data, void* options) {
  Delegates xnnpack;
  const Scoped loading(built, &xnnpack);
  const ErrorCode error = real(method, plan, data, options);
  if (error != 0) return error;
  if (is_detached()) {
    const auto lock = lock_probes();
    methods().erase(plan);
    return error;
  }
  if (method->plan != plan) {
    report_probe(probe.runtime, "its Method has a layout that we do not know");
    return error;
  }
  auto watched = std::make_shared<const MethodSites>(define_sites(read_plan(plan), xnnpack));
  const auto lock = lock_probes();
  methods()[plan] = std::move(watched);
  return error;
}

std::shared_ptr<const MethodSites> find(const Method* method) {
  const auto lock = lock_probes();
  const auto found = methods().find(method->plan);
  return found == methods().end() ? nullptr : found->second;
}

// The step that the method is at. It is null unless that step calls a kernel or a delegate.
const Step* current_step(const MethodSites& watched, const Method& method) {
  if (method.chain >= watched.chains.size() || method.instruction >= watched.chains[method.chain].size())
    return nullptr;
  const Step& step = watched.chains[method.chain][method.instruction];
  return step.site != 0 ? &step : nullptr;
}

// Only a worker calls this, and it loads no method while one runs. So the map can be read without the lock.
void add_instruction(const Method& method, Position& position) {
  const auto found = methods().find(method.plan);
  if (found == methods().end()) return;
  if (const Step* step = current_step(*found->second, method)) {
    add_instruction_name(position.add_operator().name, step->instruction.type, method.instruction);
  } else {
    position.no_operator = NoOperator::unknown_now;
  }
}

ErrorCode execute(ErrorCode (*real)(Method*), Method* method) {
  const Breadcrumb breadcrumb([method](Position& position) { add_instruction(*method, position); });
  const auto watched = recorder::enabled() ? find(method) : nullptr;
  if (watched == nullptr) {
    const Scoped unwatched(execution, {});
    const LateRun run(method, probe.runtime);
    const ErrorCode error = real(method);
    run.fail_if(error != 0);
    return error;
  }
  const Scoped running(execution, {watched.get(), value_getters.at(real)});
  const Invocation invocation(watched->model);
  const ErrorCode error = real(method);
  if (error != 0) invocation.fail();
  return error;
}

// Also returns the finished span, so that its shapes can be read without adding to its time.
std::pair<ErrorCode, recorder::OpenSpan> run_in_span(ErrorCode (*real)(Method*), Method* method, const Step& step) {
  std::optional<counters::Scope> counting;
  // A delegate's operators read the counters themselves.
  if (counters::active() && !step.instruction.delegate) counting.emplace(step.site);
  const recorder::Scope span(step.site, step.shapes);
  return {real(method), span};
}

ErrorCode call_kernel(ErrorCode (*real)(Method*), Method* method, const Step& step) {
  const auto [error, span] = run_in_span(real, method, step);
  if (step.instruction.varies)
    span.set_shapes(shapes_of_kernel(step.instruction, step.site, {method, execution.get_value}));
  return error;
}

ErrorCode call_delegate(ErrorCode (*real)(Method*), Method* method, const Step& step) {
  const LiveValues values{method, execution.get_value};
  const auto inner = step.xnnpack != nullptr ? step.xnnpack->shapes_in(step.instruction, values) : nullptr;
  const Scoped calling(delegation::running, {step.site, execution.watched->model});
  if (inner != nullptr) delegation::running.shapes = inner->ids;
  const auto [error, span] = run_in_span(real, method, step);
  const bool is_trusted =
      inner == nullptr || error != 0 || step.xnnpack->check_outputs(*inner, step.instruction, values);
  if (delegation::running.operators_were_seen && is_trusted) span.set_shapes(0);
  return error;
}

ErrorCode execute_instruction(ErrorCode (*real)(Method*), Method* method) {
  const Step* step = execution.watched != nullptr ? current_step(*execution.watched, *method) : nullptr;
  if (step == nullptr) return real(method);
  return step->instruction.delegate ? call_delegate(real, method, *step) : call_kernel(real, method, *step);
}

template <class... Rest>
ErrorCode compile(ErrorCode (*real)(const char*, Rest...), const char* data, Rest... rest) {
  const Scoped building(delegation::building, true);
  const ErrorCode error = real(data, rest...);
  if (error == 0 && built != nullptr) built->push_back(std::make_shared<const XnnpackDelegate>(data));
  return error;
}

}  // namespace

Result<> attach(const Library& library) {
  constexpr std::string_view init =
      "_ZN10executorch7runtime6Method4initEPN21executorch_flatbuffer13ExecutionPlanEPKNS0_12NamedDataMapEPKNS0_"
      "21LoadBackendOptionsMapE";
  auto* get_value = library.find<GetValue>("_ZNK10executorch7runtime6Method9get_valueEm");
  if (get_value == nullptr || !library.exports(init))
    return fail(ErrorId::unsupported,
                "this release has functions that the probe does not know; it was made for ExecuTorch 1.6");
  value_getters.add(library, get_value);
  TRY(redirect<execute_instruction>(library, "_ZN10executorch7runtime6Method19execute_instructionEv"));
  TRY(redirect<execute>(library, probe.symbols));
  return redirect<initialize>(library, init);
}

Result<> attach_xnnpack_backend(const Library& library) {
  return redirect<compile<size_t, void*, void*, void*, void*, bool>>(library, xnnpack_backend_probe.symbols);
}

std::span<const Probe> probes() {
  static constexpr std::array all = {probe, xnnpack_backend_probe};
  return all;
}

}  // namespace opscope::executorch
