// The probe has each model compiled with LiteRT's own profiler installed but not started, and intercepts that
// profiler's methods.

#include "inside/runtimes/litert/compiled_models.h"

#include "inside/probe/breadcrumb.h"
#include "inside/probe/copies.h"
#include "inside/probe/late_runs.h"
#include "inside/probe/patch.h"
#include "inside/probe/private_symbols.h"
#include "inside/probe/scoped.h"
#include "inside/runtimes/litert/api.h"
#include "inside/runtimes/litert/open_nodes.h"
#include "inside/runtimes/litert/probe.h"

namespace opscope::litert {
namespace {

constinit Copies<Api> apis;
[[gnu::tls_model("initial-exec")]] constinit thread_local Watcher* running = nullptr;
[[gnu::tls_model("initial-exec")]] constinit thread_local OpenNodes* open_nodes = nullptr;

// Our data for each of LiteRT's handles. It is never freed, because the program may run a model while it exits.
template <class T>
std::map<Handle, std::shared_ptr<T>>& known() {
  static auto* by_handle = new std::map<Handle, std::shared_ptr<T>>;
  return *by_handle;
}

template <class T>
void remember(Handle handle, std::shared_ptr<T> value) {
  const auto lock = lock_probes();
  known<T>()[handle] = std::move(value);
}

template <class T>
std::shared_ptr<T> find(Handle handle) {
  const auto lock = lock_probes();
  const auto found = known<T>().find(handle);
  return found == known<T>().end() ? nullptr : found->second;
}

template <class T>
void destroy(void (*real)(Handle), Handle handle) {
  {
    const auto lock = lock_probes();
    known<T>().erase(handle);
  }
  real(handle);
}

uint32_t begin_event(uint32_t (*real)(Handle, const char*, int, int64_t, int64_t), Handle profiler, const char* tag,
                     int type, int64_t node, int64_t subgraph) {
  uint32_t handle = real(profiler, tag, type, node, subgraph);
  if (running != nullptr) handle = running->begin_event(tag, type, node, subgraph, handle, false);
  return open_nodes != nullptr && type == node_event ? open_nodes->begin(tag, node, handle) : handle;
}

void end_event(void (*real)(Handle, uint32_t), Handle profiler, uint32_t handle) {
  if (open_nodes != nullptr) handle = open_nodes->end(handle);
  real(profiler, running != nullptr ? running->end_event(handle) : handle);
  if (running != nullptr) running->await_delegate();
}

void add_event(void (*real)(Handle, const char*, int, uint64_t, int64_t, int64_t), Handle profiler, const char* tag,
               int type, uint64_t metric, int64_t first, int64_t second) {
  if (running != nullptr) running->add_event(tag, type, metric);
  real(profiler, tag, type, metric, first, second);
}

Result<> listen(Handle profiler) {
  if (profiler == nullptr)
    return fail(ErrorId::unsupported, "the program's own runtime options disable LiteRT's profiler");
  uintptr_t* methods = *static_cast<uintptr_t**>(profiler);
  const auto library = library_at(methods);
  if (!library) return fail(ErrorId::unsupported, "its profiler has a layout that we do not know");
  const auto lock = lock_probes();
  TRY(replace<end_event>(*library, &methods[4]));
  TRY(replace<add_event>(*library, &methods[5]));
  return replace<begin_event>(*library, &methods[2]);
}

Status open_file(Status (*real)(Handle, const char*, Handle*), Handle environment, const char* path, Handle* model) {
  const Status status = real(environment, path, model);
  if (status == 0 && !is_detached()) remember(*model, open_model_file(path));
  return status;
}

Status open_buffer(Status (*real)(Handle, const char*, size_t, Handle*), Handle environment, const char* bytes,
                   size_t size, Handle* model) {
  const Status status = real(environment, bytes, size, model);
  if (status == 0 && !is_detached()) remember(*model, open_model_bytes({bytes, size}));
  return status;
}

Status compile(Status (*real)(Handle, Handle, Handle, Handle*), Handle environment, Handle model, Handle options,
               Handle* compiled) {
  if (is_detached()) return real(environment, model, options, compiled);
  const Api& api = apis.at(real);
  if (options != nullptr) api.add_options(options, "runtime_options_string", "enable_profiling = true\n");
  const Status status = real(environment, model, options, compiled);
  if (status != 0) return status;
  Handle profiler = nullptr;
  api.CompiledModelGetProfiler(*compiled, &profiler);
  if (const auto listening = listen(profiler); !listening) report_probe(probe.runtime, listening.error().message);
  auto opened = compiling != nullptr ? *compiling : find<const OpenedModel>(model);
  if (opened == nullptr) opened = std::make_shared<OpenedModel>();
  remember(*compiled,
           std::make_shared<Watcher>(opened, SubgraphFinder(opened->structure).in_compiled_model(*compiled)));
  return status;
}

template <class... Rest>
Status run(Status (*real)(Handle, uint64_t, size_t, Handle*, Rest...), Handle compiled, uint64_t signature,
           size_t input_count, Handle* inputs, Rest... rest) {
  OpenNodes nodes;
  const Scoped followed(open_nodes, recorder::marks_runs() ? nullptr : &nodes);
  const Breadcrumb breadcrumb([&nodes](Position& position) { nodes.add_to(position); });
  // `running` is already set if one of the intercepted functions calls another.
  if (!recorder::enabled() || running != nullptr) return real(compiled, signature, input_count, inputs, rest...);
  const auto watcher = find<Watcher>(compiled);
  if (watcher == nullptr) {
    const LateRun late(compiled, probe.runtime);
    const Status status = real(compiled, signature, input_count, inputs, rest...);
    late.fail_if(status != 0);
    return status;
  }
  const Scoped watched(running, watcher.get());
  const Invocation invocation(watcher->model());
  const Status status = real(compiled, signature, input_count, inputs, rest...);
  if (status != 0) invocation.fail();
  return status;
}

// Calls `hook.operator()<handler>(name)` for each API function that the probe intercepts.
Result<> for_each_hook(const auto& hook) {
  TRY(hook.template operator()<destroy<const OpenedModel>>("LiteRtDestroyModel"));
  TRY(hook.template operator()<destroy<Watcher>>("LiteRtDestroyCompiledModel"));
  TRY(hook.template operator()<open_file>("LiteRtCreateModelFromFile"));
  TRY(hook.template operator()<open_buffer>("LiteRtCreateModelFromBuffer"));
  TRY(hook.template operator()<run<size_t, Handle*>>("LiteRtRunCompiledModel"));
  TRY(hook.template operator()<run<size_t, Handle*, Handle>>("LiteRtRunCompiledModelWithOptions"));
  TRY(hook.template operator()<run<size_t, Handle*, Handle>>("LiteRtRunCompiledModelAsync"));
  return hook.template operator()<compile>("LiteRtCreateCompiledModel");
}

}  // namespace

Result<> attach(const Library& library) {
  Api api{};
  if (!library.exports(entry_table) || api.fill([&](const char* name) { return library.find<void>(name); }))
    return fail(ErrorId::unsupported, too_old);
  apis.add(library, api);
  TRY(redirect_import(library, "clock_gettime", reinterpret_cast<uintptr_t>(read_clock)));
  return for_each_hook([&]<auto handler>(std::string_view name) { return redirect<handler>(library, name); });
}

Result<> watch_hidden_api(const Library& library) {
  std::vector<std::string_view> names = {entry_table};
  const auto list = [&](std::string_view name) { return &names.emplace_back(name); };
  Api api{};
  api.fill(list);
  TRY(for_each_hook([&]<auto>(std::string_view name) {
    list(name);
    return Result<>();
  }));
  const auto found = find_private_symbols(library, names);
  const auto address = [&](std::string_view name) {
    return found[std::ranges::find(names, name) - names.begin()].data();
  };
  if (found[0].empty() || api.fill(address) != nullptr) return fail(ErrorId::unsupported, too_old);
  apis.add(library, api);

  const std::span table(reinterpret_cast<uintptr_t*>(found[0].data()), found[0].size() / sizeof(uintptr_t));
  return for_each_hook([&]<auto handler>(std::string_view name) {
    const auto slot = std::ranges::find(table, reinterpret_cast<uintptr_t>(address(name)));
    return address(name) == nullptr || slot == table.end() ? Result<>() : replace<handler>(library, &*slot);
  });
}

}  // namespace opscope::litert
