#include "inside/runtimes/pytorch/torch_compile.h"

#include <set>

#include "common/base/text.h"
#include "common/graph/inductor_types.h"
#include "common/graph/torch_operators.h"
#include "common/tracefile/intern.h"
#include "inside/probe/scoped.h"
#include "inside/runtimes/pytorch/compiled_sites.h"
#include "inside/runtimes/pytorch/layout.h"
#include "inside/runtimes/pytorch/modules.h"
#include "inside/runtimes/pytorch/scripts.h"

namespace opscope::pytorch {
namespace {

// One call in a compiled graph. Its paths are relative to the module whose code was compiled, because one graph serves
// every module of that class.
struct GraphCall {
  CallPlace place;
  std::string owner;              // stands for that module's path if no module is known to be running
  const GeneratedKernel* kernel;  // null for an external call
  bool has_fixed_shapes;

  // The ids from its last call. The GIL guards all but `ids`.
  std::optional<uint32_t> last_module;
  uint32_t site = 0;
  uint32_t kernel_site = 0;
  uint32_t shapes = 0;
  IdsOfCall ids{};
};

std::string joined_path(std::string_view outer, std::string_view inner) {
  return fmt::format("{}{}{}", outer, outer.empty() || inner.empty() ? "" : ".", inner);
}

uint32_t site_in_module(const GraphCall& call, ModuleSite module) {
  return recorder::intern(recorder::Fingerprint().add(reinterpret_cast<uintptr_t>(&call)).add(module.site), [&] {
    const std::string outer = module.site != 0 ? path_of_module(module.site) : call.owner;
    CallPlace place = call.place;
    if (place.path || !outer.empty()) place.path = joined_path(outer, place.path.value_or(""));
    for (std::string& path : place.modules) path = joined_path(outer, path);
    std::erase(place.modules, "");
    return site_of_call(place, module.model);
  });
}

// Where a Python tensor holds its TensorImpl. The script finds it, because it differs between releases.
struct PythonTensors {
  python::Object* type;
  size_t word;
};
constinit PythonTensors python_tensors{};

uint32_t shapes_of_arguments(const GeneratedKernel& kernel, python::Object* arguments) {
  const Layout* layout = found_layout();
  const ssize_t count = interpreter.tuple_size(arguments);
  std::vector<TensorView> tensors;
  tensors.reserve(static_cast<size_t>(count));
  for (ssize_t position = 0; position < count && layout != nullptr; ++position) {
    python::Object* argument = interpreter.tuple_item(arguments, position);
    const python::Owned type(interpreter, interpreter.type_of(argument));
    if (python_tensors.type == nullptr || interpreter.is_subtype(type.get(), python_tensors.type) == 0) continue;
    const TensorFields& fields = layout->fields({.payload = reinterpret_cast<int64_t*>(argument)[python_tensors.word]});
    tensors.push_back({torch::element_type(fields.scalar_type), fields.sizes()});
  }
  const auto macs = kernel.macs([&](size_t position) -> int64_t {
    return interpreter.as_integer(interpreter.tuple_item(arguments, static_cast<ssize_t>(position)));
  });
  if (macs) interpreter.clear_error();
  return shapes_of_kernel(kernel, tensors, macs);
}

// `self` is a tuple of the address of a GraphCall and the function to call. An external call needs no span of ours,
// because PyTorch reports its operator.
python::Object* call_in_graph(python::Object* self, python::Object* arguments, python::Object* keywords) {
  python::Object* real = interpreter.tuple_item(self, 1);
  if (!recorder::enabled() || hides_operators) return interpreter.call(real, arguments, keywords);
  auto& call = *reinterpret_cast<GraphCall*>(interpreter.as_integer(interpreter.tuple_item(self, 0)));
  const bool is_new_module = std::exchange(call.last_module, running_module.site) != running_module.site;
  if (is_new_module) call.site = site_in_module(call, running_module);
  const Scoped running(running_module, {call.site, running_module.model});
  const Scoped<std::span<RememberedIds>> remembering(ids_ahead, call.ids);
  if (call.kernel == nullptr) return interpreter.call(real, arguments, keywords);
  if (is_new_module) call.kernel_site = site_of_kernel(*call.kernel);
  if (!call.has_fixed_shapes || call.shapes == 0) call.shapes = shapes_of_arguments(*call.kernel, arguments);
  const Scoped hiding(hides_operators, true);
  const recorder::Scope span(call.kernel_site, call.shapes);
  return interpreter.call(real, arguments, keywords);
}

std::set<std::string, std::less<>>& recorded_regions() {
  static auto* names = new std::set<std::string, std::less<>>;
  return *names;
}

struct Compilation {
  bool hid_operators;
  recorder::OpenSpan span;
};

uint32_t site_of_event(const char* name, std::string_view type) {
  return recorder::define(Site{.level = type == inductor::graph_break_type ? Level::scope : Level::op,
                               .name = name,
                               .type = std::string(type),
                               .model = running_module.model,
                               .dialect = std::string(inductor::dialect)});
}

// The scripts call the rest of the functions in this namespace.

// Kernels and calls are never freed, because sites are cached by their addresses.
const GeneratedKernel* define_kernel(const char* name, const char* source) {
  return new GeneratedKernel(inductor::describe_kernel(name, source));
}

// `modules` has a line for each path, the main one first, and is null if they are unknown. `kernel` is null for an
// external call. If the kernel mostly copies, it counts for `served`, the convolution that reads its results, if any.
GraphCall* define_graph_call(const char* tag, const char* modules, const char* owner, const char* served,
                             const GeneratedKernel* kernel, bool is_in_fixed_graph) {
  auto* call = new GraphCall{{tag}, owner, kernel, is_in_fixed_graph && kernel != nullptr && kernel->has_fixed_sizes};
  if (modules == nullptr) return call;
  std::vector<std::string>& paths = call->place.modules;
  for (const std::string_view path : split(modules, '\n')) paths.emplace_back(path);
  if (kernel != nullptr && kernel->kind == Kind::layout && served != nullptr) {
    std::erase(paths, served);
    paths.emplace(paths.begin(), served);
  }
  call->place.path = paths.empty() ? "" : paths[0];
  return call;
}

python::Object* bind_graph_call(python::Object* parts) {
  static constinit python::MethodDefinition definition{"in_graph", call_in_graph};
  return interpreter.new_function(&definition, parts, nullptr);
}

void describe_tensors(python::Object* type, size_t word) { python_tensors = {type, word}; }

// A name is used again after torch.compiler.reset().
void mark_region(const char* name, bool is_recorded) {
  const auto lock = lock_probes();
  is_recorded ? void(recorded_regions().emplace(name)) : void(recorded_regions().erase(name));
}

// A worker records compiling even in the runs that it does not profile, since the first run is one of those.
Compilation* begin_compilation(const char* name) {
  auto* compilation = new Compilation{std::exchange(hides_operators, true)};
  if (recorder::enabled() || (recorder::is_open() && !recorder::marks_runs()))
    compilation->span = recorder::OpenSpan(site_of_event(name, inductor::compilation_type));
  return compilation;
}

void end_compilation(Compilation* compilation, const char* name_of_recompilation) {
  if (name_of_recompilation != nullptr && compilation->span.start() != 0)
    compilation->span.set_site(site_of_event(name_of_recompilation, inductor::recompilation_type));
  compilation->span.end();
  hides_operators = compilation->hid_operators;
  delete compilation;
}

void add_graph_break(const char* name) { site_of_event(name, inductor::graph_break_type); }

void report_compile_failure(const char* message) { report_probe(modules_probe.runtime, message); }

constexpr const char* script_failure = "the kernels of torch.compile cannot be seen";

bool load_compile_scripts() {
  const auto addresses = addresses_of(define_kernel, define_graph_call, bind_graph_call, describe_tensors, mark_region,
                                      begin_compilation, end_compilation, add_graph_break, report_compile_failure);
  constexpr std::array needed = {"opscope_wrapper", "opscope_paths", "opscope_origins"};
  const bool is_loaded = std::ranges::all_of(needed, [](const char* name) { return run_script(name); }) &&
                         run_script("opscope_compile", addresses);
  if (!is_loaded) report_compile_failure(script_failure);
  return is_loaded;
}

}  // namespace

void watch_torch_compile() {
  if (!run_script("opscope_imports") || !run_script("opscope_await_compiler", addresses_of(load_compile_scripts)))
    report_compile_failure(script_failure);
}

bool is_recorded_region(std::string_view name) {
  const auto lock = lock_probes();
  return recorded_regions().contains(name);
}

}  // namespace opscope::pytorch
