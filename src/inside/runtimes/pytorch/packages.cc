// The hooks see only the start of each call. A package does nothing but call its kernels and PyTorch's C functions, so
// a call's span ends at the start of the next call of either.

#include "inside/runtimes/pytorch/packages.h"

#include <deque>
#include <unordered_map>

#include "common/base/files.h"
#include "inside/probe/copies.h"
#include "inside/probe/patch.h"
#include "inside/probe/runs.h"
#include "inside/probe/scoped.h"
#include "inside/runtimes/pytorch/operator_ids.h"
#include "inside/runtimes/pytorch/package_places.h"
#include "inside/runtimes/pytorch/package_shims.h"

namespace opscope::pytorch {
namespace {

constexpr size_t most_packages = 64;

using WeightsByName = std::unordered_map<std::string, TensorHandle*>;

// What is known of one call in a package. It points to the call that came next, which saves a search under a lock.
struct PackageCall {
  PackageCall(uintptr_t address, uint32_t own_site, uint32_t site_of_work, uint32_t first_shapes)
      : return_address(address), site(own_site), operator_site(site_of_work), shapes(first_shapes) {}

  uintptr_t return_address;
  uint32_t site;
  uint32_t operator_site;
  uint32_t shapes;  // those of a kernel's first call
  std::atomic<PackageCall*> next = nullptr;
  IdsOfCall ids{};
};

// The probes' lock guards the members that change. The weights in `places` are fixed once they have been listed.
struct Package {
  std::string name;
  TensorReader reader;
  int32_t (*list_weights)(void* container, WeightsByName*, bool inactive);  // null before PyTorch 2.7
  std::atomic<uint32_t> model = 0;
  std::atomic_flag has_listed_weights;
  PackagePlaces places;
  bool has_fixed_sizes = false;
  std::deque<PackageCall> calls;
  std::atomic<PackageCall*> first_call = nullptr;
  std::unordered_map<uintptr_t, PackageCall*> calls_by_return_address;
};
constinit Copies<Package*> packages;

struct PackagedKernel {
  GeneratedKernel description;
  size_t bytes;  // of its code
};

TensorAt tensor_at(uintptr_t data, TensorView view) {
  return {data, {view.type, {view.sizes.begin(), view.sizes.end()}}};
}

// One run of a package that is being recorded.
class PackageRun {
 public:
  explicit PackageRun(Package& package) : package_(package), model_(package.model), expected_(&package.first_call) {}
  PackageRun(const PackageRun&) = delete;
  PackageRun& operator=(const PackageRun&) = delete;
  ~PackageRun() { end_span(); }

  // Returns false if it is the running kernel itself that makes the call.
  bool end_span_before(const EnteredCall& call) {
    if (call.return_address - kernel_start_ < kernel_bytes_) return false;
    end_span();
    return true;
  }

  // A kernel gets only pointers. The package asks each tensor for its pointer just before, which shows their shapes.
  void note_tensor(TensorHandle* handle) { unread_.push_back(handle); }

  // Copies the shapes of the noted tensors. This must be done before any call that could free one.
  void read_noted() {
    for (TensorHandle* handle : unread_) note(package_.reader.data(handle), package_.reader.view(handle));
    unread_.clear();
  }

  void begin_kernel(uintptr_t start, const PackagedKernel& packaged, const EnteredCall& call) {
    const GeneratedKernel& kernel = packaged.description;
    const PackageCall& known = enter(call, [&] {
      define_call(package_.places.place_of_kernel(kernel.kind, noted_arguments(kernel, call)));
      return std::pair(site_of_kernel(kernel), shapes_of_noted(kernel, call));
    });
    kernel_start_ = start;
    kernel_bytes_ = packaged.bytes;
    hides_operators = true;
    const uint32_t shapes = package_.has_fixed_sizes ? known.shapes : shapes_of_noted(kernel, call);
    forget_noted();
    span_ = recorder::OpenSpan(known.operator_site, shapes);
  }

  void begin_operator(const Shim& shim, const EnteredCall& call) {
    shim.read(call, arguments_);
    views_.clear();
    for (TensorHandle* tensor : arguments_.tensors) views_.push_back(package_.reader.view(tensor));
    const PackageCall& known = enter(call, [&] {
      std::vector<TensorAt> tensors;
      for (size_t i = 0; i < views_.size(); ++i)
        tensors.push_back(tensor_at(package_.reader.data(arguments_.tensors[i]), views_[i]));
      define_call(package_.places.place_of_operator(tensors));
      return std::pair(site_of_operator(shim.type), 0U);
    });
    forget_noted();
    span_ = recorder::OpenSpan(known.operator_site, shapes_of_call(views_, arguments_.integers));
  }

  // The dispatcher reports the operator of such a call.
  void begin_dispatch(const EnteredCall& call) {
    enter(call, [&] {
      define_call(package_.places.place_of_operator({}));
      return std::pair(0U, 0U);
    });
    forget_noted();
  }

 private:
  void forget_noted() {
    unread_.clear();
    noted_count_ = 0;
  }

  void end_span() {
    std::exchange(span_, {}).end();
    kernel_bytes_ = 0;
    hides_operators = false;
    running_module = {0, model_};
    ids_ahead = {};
  }

  void define_call(const CallPlace& place) const {
    running_module.site = recorder::define(site_of_call(place, model_));
  }

  // The first time, `describe` must define the call, and return the ids of its operator's site and shapes.
  const PackageCall& enter(const EnteredCall& call, auto describe) {
    PackageCall* found = expected_->load();
    if (found == nullptr || found->return_address != call.return_address) {
      const auto lock = lock_probes();
      PackageCall*& known = package_.calls_by_return_address[call.return_address];
      if (known == nullptr) {
        const auto [operator_site, shapes] = describe();
        known = &package_.calls.emplace_back(call.return_address, running_module.site, operator_site, shapes);
      }
      found = known;
      *expected_ = found;
    }
    running_module.site = found->site;
    ids_ahead = found->ids;
    expected_ = &found->next;
    __builtin_prefetch(expected_->load(std::memory_order_relaxed));
    return *found;
  }

  uint32_t shapes_of_noted(const GeneratedKernel& kernel, const EnteredCall& call) {
    views_.clear();
    for (const auto& [data, tensor] : noted_arguments(kernel, call)) views_.push_back({tensor.type, tensor.dims});
    const auto macs = kernel.macs([&](size_t position) { return static_cast<int64_t>(call.integer(position)); });
    return shapes_of_kernel(kernel, views_, macs);
  }

  void note(uintptr_t data, TensorView view) {
    if (noted_count_ == noted_.size()) noted_.emplace_back();
    TensorAt& noted = noted_[noted_count_++];
    noted.data = data;
    noted.tensor.type = view.type;
    noted.tensor.dims.assign(view.sizes.begin(), view.sizes.end());
  }

  // Puts the noted tensors in the order of the kernel's parameters, if its source shows those, and adds its weights.
  // The package does not ask those for their pointers.
  std::span<const TensorAt> noted_arguments(const GeneratedKernel& kernel, const EnteredCall& call) {
    read_noted();
    size_t sorted = 0;
    for (size_t position = 0; position < kernel.tensors; ++position) {
      const uintptr_t data = call.integer(position);
      size_t found = sorted;
      while (found < noted_count_ && noted_[found].data != data) ++found;
      if (found == noted_count_) {
        const Tensor* weight = package_.has_listed_weights.test() ? package_.places.tensor_of_weight(data) : nullptr;
        note(data, weight != nullptr ? TensorView{weight->type, weight->dims} : TensorView());
      }
      std::swap(noted_[sorted++], noted_[found]);
    }
    return {noted_.data(), kernel.tensors == 0 ? noted_count_ : sorted};
  }

  Package& package_;
  uint32_t model_;
  std::atomic<PackageCall*>* expected_;  // the call that came next in an earlier run
  recorder::OpenSpan span_;
  uintptr_t kernel_start_ = 0;
  size_t kernel_bytes_ = 0;
  // These keep their memory from call to call.
  std::vector<TensorHandle*> unread_;
  std::vector<TensorAt> noted_;
  size_t noted_count_ = 0;
  std::vector<TensorView> views_;
  ShimArguments arguments_;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local PackageRun* package_run = nullptr;

bool is_next_call_of_run(const EnteredCall& call) {
  return package_run != nullptr && package_run->end_span_before(call);
}

void before_any_call(const EntryHook& /*hook*/, const EnteredCall& call) {
  if (is_next_call_of_run(call)) package_run->read_noted();
}

void before_kernel(const EntryHook& hook, const EnteredCall& call) {
  if (is_next_call_of_run(call))
    package_run->begin_kernel(hook.real, *static_cast<const PackagedKernel*>(hook.data), call);
}

void before_shim(const EntryHook& hook, const EnteredCall& call) {
  if (is_next_call_of_run(call)) package_run->begin_operator(*static_cast<const Shim*>(hook.data), call);
}

void before_dispatch(const EntryHook& /*hook*/, const EnteredCall& call) {
  if (is_next_call_of_run(call)) package_run->begin_dispatch(call);
}

void before_getting_data(const EntryHook& /*hook*/, const EnteredCall& call) {
  if (is_next_call_of_run(call)) package_run->note_tensor(reinterpret_cast<TensorHandle*>(call.integer(0)));
}

// A package that was compiled with kernel profiling reports its calls itself, which would record them twice.
void before_own_report(const EntryHook& /*hook*/, const EnteredCall& call) {
  if (is_next_call_of_run(call)) hides_operators = true;
}

uint32_t model_of(Package& package) {
  if (const uint32_t model = package.model) return model;
  const auto lock = lock_probes();
  if (package.model == 0) package.model = define_model(package.name, package_probe.runtime);
  return package.model;
}

// AOTInductorModel::run_impl
void run_package(void (*real)(void*, void*, void*, void*, void*), void* self, void* inputs, void* outputs, void* stream,
                 void* executor) {
  if (!recorder::enabled() || hides_operators) {
    const Scoped<PackageRun*> none(package_run, nullptr);
    return real(self, inputs, outputs, stream, executor);
  }
  Package& package = *packages.at(real);
  const Scoped module(running_module, {0, model_of(package)});
  const Invocation invocation(package.model);
  PackageRun run(package);
  const Scoped running(package_run, &run);
  try {
    real(self, inputs, outputs, stream, executor);
  } catch (...) {
    invocation.fail();
    throw;
  }
}

// AOTInductorModelContainerRun and its twin for a single thread
int32_t run_container(int32_t (*real)(void*, void*, size_t, void*, size_t, void*, void*), void* container, void* inputs,
                      size_t input_count, void* outputs, size_t output_count, void* stream, void* executor) {
  Package& package = *packages.at(real);
  if (recorder::enabled() && package.list_weights != nullptr && !package.has_listed_weights.test()) {
    const auto lock = lock_probes();
    WeightsByName weights;
    if (!package.has_listed_weights.test()) package.list_weights(container, &weights, false);
    for (const auto& [name, tensor] : weights)
      package.places.add_weight(name, tensor_at(package.reader.data(tensor), package.reader.view(tensor)));
    package.has_listed_weights.test_and_set();
  }
  return real(container, inputs, input_count, outputs, output_count, stream, executor);
}

// PyTorch unpacks a package as NAME/data/aotinductor/MODEL/, where MODEL is "model" unless there are several.
std::string name_of_package(const Path& file) {
  const Path folder = file.parent_path();
  if (folder.parent_path().filename() != "aotinductor") return file.filename();
  return (folder.filename() == "model" ? folder.parent_path().parent_path().parent_path() : folder).filename();
}

using Kernels = std::map<std::string, GeneratedKernel, std::less<>>;

// The kernels' source lies beside the library. A name that two files define is left without a source.
Kernels read_kernels(const Path& file) {
  Kernels kernels;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(file.parent_path(), ignored)) {
    const Path& path = entry.path();
    if (!path.native().ends_with(".kernel.cpp") && path != Path(file).replace_extension(".cpp")) continue;
    const auto text = MappedFile::open(path);
    for (const auto& [name, source] : inductor::split_into_kernels(text ? text->bytes() : ""))
      kernels[std::string(name)] = inductor::describe_kernel(name, kernels.contains(name) ? "" : source);
  }
  return kernels;
}

// Returns 0 if no library has the function. All packages share these hooks.
Result<uintptr_t> entry_for_pytorch(std::string_view name) {
  static auto* entries = new std::map<std::string, uintptr_t, std::less<>>;
  if (const auto known = entries->find(name); known != entries->end()) return known->second;
  EntryHook hook{reinterpret_cast<uintptr_t>(find_anywhere<void>(name)), before_any_call};
  if (hook.real == 0) return 0;
  if (auto shim = Shim::named(name)) hook = {hook.real, before_shim, new Shim(std::move(*shim))};
  if (name == "aoti_torch_get_data_ptr") hook.before = before_getting_data;
  if (name == "aoti_torch_proxy_executor_call_function") hook.before = before_dispatch;
  if (name == "aoti_record_function_start") hook.before = before_own_report;
  return (*entries)[std::string(name)] = TRY(add_entry_hook(hook));
}

Result<> hook_imports(const Library& library, const Kernels& kernels) {
  for (const auto& relocations : library.relocations) {
    for (const auto& relocation : relocations) {
      const std::string_view name = library.name_in(relocation);
      uintptr_t entry = 0;
      if (name.starts_with("aoti_")) entry = TRY(entry_for_pytorch(name));
      if (const auto own = name.starts_with("cpp_") ? library.symbols(name) : std::vector<ElfW(Sym)*>(); !own.empty()) {
        const auto found = kernels.find(name);
        const auto* kernel = new PackagedKernel{
            found != kernels.end() ? found->second : inductor::describe_kernel(name, ""), own[0]->st_size};
        entry = TRY(add_entry_hook({library.base + own[0]->st_value, before_kernel, kernel}));
      }
      if (entry != 0)
        TRY(overwrite(library, std::array{reinterpret_cast<uintptr_t*>(library.base + relocation.r_offset)}, entry));
    }
  }
  return {};
}

}  // namespace

Result<> attach_package(const Library& library) {
  const TensorReader reader = TRY(TensorReader::find());
  const Kernels kernels = read_kernels(library.path);
  auto* package =
      new Package{name_of_package(library.path), reader,
                  library.find<int32_t(void*, WeightsByName*, bool)>("AOTInductorModelContainerExtractConstantsMap")};
  package->has_fixed_sizes =
      !kernels.empty() && std::ranges::all_of(kernels, [](const auto& named) { return named.second.has_fixed_sizes; });
  packages.add(library, package);
  TRY(hook_imports(library, kernels));
  for (const std::string_view name : {"AOTInductorModelContainerRun", "AOTInductorModelContainerRunSingleThreaded"}) {
    if (library.exports(name)) TRY((redirect<run_container, 2 * most_packages>(library, name)));
  }
  return redirect<run_package, most_packages>(
      library,
      "_ZN5torch12aot_inductor16AOTInductorModel8run_implEPP16AtenTensorOpaqueS4_PvP23AOTIProxyExecutorOpaque");
}

}  // namespace opscope::pytorch
