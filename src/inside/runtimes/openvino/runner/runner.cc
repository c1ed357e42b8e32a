#include "inside/runtimes/openvino/runner/runner.h"

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/models/tflite_reader.h"
#include "common/runtimes/openvino/ir.h"
#include "common/runtimes/openvino/precision.h"
#include "common/tracefile/clock.h"
#include "inside/runtimes/openvino/runner/counters.h"
#include "inside/runtimes/openvino/runner/declared.h"

namespace opscope::openvino {
namespace {

constexpr const char* device = "CPU";
constexpr const char* threads_key = "INFERENCE_NUM_THREADS";
constexpr const char* precision_key = "INFERENCE_PRECISION_HINT";

// The core and the model are never released, because a worker loads one model and then exits.
class OpenVinoRunner : public Runner {
 public:
  Result<std::string> prepare(const LoadRequest& request) override {
    api_ = TRY(Api::open(request.library));
    TRY(api_.check(api_.core_create(&core_)));
    // Asking for a property loads the plugin, which would otherwise count as loading the model.
    char* name = nullptr;
    if (const auto found = api_.check(api_.core_get_property(core_, device, "FULL_DEVICE_NAME", &name)); !found) {
      return fail(ErrorId::runtime_missing, "OpenVINO cannot load its CPU plugin: " + found.error().message,
                  "keep the plugin in the folder of libopenvino.so");
    }
    TRY(set_property({threads_key, std::to_string(request.threads)}));
    // OpenVINO would move a lone thread to the first core in every run. If that core is busy, the run then waits there.
    if (request.threads == 1) TRY(set_property({"ENABLE_CPU_PINNING", "NO"}));
    for (const Setting& setting : request.settings) {
      if (uppercase(setting.key) == threads_key) {
        return fail(ErrorId::bad_setting, fmt::format("opscope sets {} itself", threads_key),
                    fmt::format("use --threads {}", setting.value));
      }
      TRY(set_property(setting));
      is_precision_set_ |= uppercase(setting.key) == precision_key;
    }
    if (!request.runtime_profile_folder.empty()) TRY(set_property({"PERF_COUNT", "YES"}));
    if (request.model.empty()) return api_.version;
    const MappedFile file = TRY(MappedFile::open(request.model));
    declared_ = read_declared(file.bytes());
    is_tflite_ = tflite::is_model(file.bytes());
    return api_.version;
  }

  Result<std::vector<InputSpec>> load(const LoadRequest& request) override {
    if (const auto compiled = compile(request.model); !compiled) {
      return fail(ErrorId::runtime_failed,
                  fmt::format("{}: OpenVINO could not load it: {}", request.model, compiled.error().message),
                  "if the model runs on another runtime, a later release of OpenVINO may load it");
    }
    if (!request.runtime_profile_folder.empty()) {
      profile_ = Path(request.runtime_profile_folder) / "counters";
      counters_ = TRY(NodeCounters::start(api_, model_, request_));
    }
    size_t count = 0;
    TRY(api_.check(api_.compiled_model_inputs_size(model_, &count)));
    const auto declared = by_port_name(declared_.inputs, api_.compiled_model_input_by_name);
    std::vector<InputSpec> specs;
    for (size_t i = 0; i < count; ++i) specs.push_back(TRY(about(request.model, declare_input(i, declared))));
    return specs;
  }

  Result<> bind(std::vector<InputTensor>& inputs) override {
    std::vector<Tensor> tensors;
    for (size_t i = 0; i < inputs.size(); ++i) {
      Tensor& tensor = tensors.emplace_back(inputs[i].tensor);
      OvTensor* value = nullptr;
      TRY(api_.check(api_.tensor_create_from_host_ptr(
          code_of(tensor.type), {std::ssize(tensor.dims), tensor.dims.data()}, inputs[i].buffer.data(), &value)));
      const auto set = api_.check(api_.infer_request_set_input_tensor_by_index(request_, i, value));
      api_.tensor_free(value);
      if (!set) return fail(ErrorId::bad_input, fmt::format("input \"{}\": {}", inputs[i].name, set.error().message));
    }
    if (counters_ && !bound_.empty() && bound_ != tensors) counters_->note_other_shapes();
    bound_ = std::move(tensors);
    return {};
  }

  Warnings warnings() const override {
    const auto lowered = type_lowered_unasked();
    if (!lowered) return {};
    return {lowered_precision("on this processor, OpenVINO chose by itself to compute in", *lowered,
                              fmt::format("--set {}=f32", precision_key))};
  }

  Result<> invoke() override {
    const int64_t start_ns = counters_ ? now_ns() : 0;
    if (const auto ran = api_.check(api_.infer_request_infer(request_)); !ran) {
      return fail(ErrorId::runtime_failed, "OpenVINO could not run the model: " + ran.error().message,
                  "it may need other sizes (--shape) or real values (--input NAME=FILE.npy, or NAME=NUMBER)");
    }
    return counters_ ? counters_->add_run(start_ns, now_ns()) : Result<>();
  }

  Result<Finished> finish() override {
    for (const Output& output : std::exchange(outputs_, {})) api_.tensor_free(output.value);
    Finished finished{.runtime_profile = profile_};
    size_t count = 0;
    TRY(api_.check(api_.compiled_model_outputs_size(model_, &count)));
    const auto declared = by_port_name(declared_.outputs, api_.compiled_model_output_by_name);
    for (size_t i = 0; i < count; ++i) finished.outputs.push_back(TRY(take_output(i, declared)));
    if (counters_) TRY(counters_->save(profile_));
    return finished;
  }

  OutputData output(size_t index) override {
    void* data = nullptr;
    if (api_.tensor_data(outputs_[index].value, &data) != 0) return {};
    return {data, outputs_[index].quantization};
  }

 private:
  using DeclaredByPort = std::map<std::string, DeclaredTensor>;

  struct Output {
    OvTensor* value;
    Quantization quantization;
  };

  // OpenVINO spells its keys and most values in capitals, but not the names of types or paths.
  Result<> set_property(const Setting& setting) {
    const std::string key = uppercase(setting.key);
    Result<> set;
    for (const std::string& value : {setting.value, uppercase(setting.value), lowercase(setting.value)}) {
      const auto tried = api_.check(api_.core_set_property(core_, device, key.c_str(), value.c_str()));
      if (tried) return {};
      if (set) set = tried;
    }
    return fail(ErrorId::bad_setting,
                fmt::format("OpenVINO refused {}={}: {}", setting.key, setting.value, set.error().message),
                "give a property of its CPU plugin, such as INFERENCE_PRECISION_HINT=f32 or ENABLE_CPU_PINNING=NO");
  }

  Result<> compile(Path path) {
    // OpenVINO knows a .tflite file only by its extension.
    std::optional<ScratchFolder> folder;
    if (is_tflite_ && path.extension() != ".tflite") {
      const Path link = folder.emplace(TRY(ScratchFolder::create())).path() / "model.tflite";
      std::error_code ignored;
      std::filesystem::create_symlink(std::filesystem::absolute(path), link, ignored);
      path = link;
    }
    Model* source = nullptr;
    TRY(api_.check(api_.core_read_model(core_, path.c_str(), nullptr, &source)));
    TRY(api_.check(api_.core_compile_model(core_, source, device, 0, &model_)));
    api_.model_free(source);
    return api_.check(api_.compiled_model_create_infer_request(model_, &request_));
  }

  // The property names a 16-bit type even for a quantized model that computes nothing in it.
  std::optional<ElementType> type_lowered_unasked() const {
    char* name = nullptr;
    if (is_precision_set_ || api_.compiled_model_get_property(model_, precision_key, &name) != 0) return std::nullopt;
    const ElementType chosen = element_type_named(name);
    if (!is_half_precision(chosen)) return std::nullopt;
    const auto graph = api_.graph_of(model_);
    return graph ? lowered_type_in(*graph) : chosen;
  }

  DeclaredByPort by_port_name(std::span<const DeclaredTensor> tensors, auto find_port) const {
    DeclaredByPort declared;
    for (const DeclaredTensor& tensor : tensors) {
      Port* port = nullptr;
      char* name = nullptr;
      if (find_port(model_, tensor.name.c_str(), &port) == 0 && api_.port_get_any_name(port, &name) == 0)
        declared.emplace(name, tensor);
    }
    return declared;
  }

  // A tensor of an IR may have no name. It is then called `unnamed`.
  DeclaredTensor declaration_of(const Port* port, const DeclaredByPort& declared, std::string unnamed) const {
    char* name = nullptr;
    if (api_.port_get_any_name(port, &name) != 0) return {std::move(unnamed)};
    const auto found = declared.find(name);
    return found != declared.end() ? found->second : DeclaredTensor{name};
  }

  Result<InputSpec> declare_input(size_t index, const DeclaredByPort& all_declared) const {
    Port* port = nullptr;
    PartialShape shape{};
    int code = 0;
    TRY(api_.check(api_.compiled_model_input_by_index(model_, index, &port)));
    TRY(api_.check(api_.port_get_element_type(port, &code)));
    TRY(api_.check(api_.port_get_partial_shape(port, &shape)));
    const DeclaredTensor declared = declaration_of(port, all_declared, fmt::format("input{}", index));
    InputSpec spec{.name = declared.name, .tensor = {element_type_of(code)}, .quantization = declared.quantization};
    if (shape.rank.min != shape.rank.max || shape.rank.min < 0)
      return fail(ErrorId::unsupported, fmt::format("input \"{}\" has no fixed number of dimensions", spec.name),
                  "convert the model with a shape for it, such as: ovc MODEL --input \"[1,?]\"");
    for (const Dimension& dim : std::span(shape.dims, shape.rank.min))
      spec.tensor.dims.push_back(dim.min == dim.max ? dim.min : -1);
    if (declared.symbols.size() == spec.tensor.dims.size()) spec.symbols = declared.symbols;
    if (declared.default_dims.size() == spec.tensor.dims.size()) spec.default_dims = declared.default_dims;
    return spec;
  }

  Result<NamedTensor> take_output(size_t index, const DeclaredByPort& all_declared) {
    Port* port = nullptr;
    OvTensor* value = nullptr;
    Shape shape{};
    int code = 0;
    TRY(api_.check(api_.compiled_model_output_by_index(model_, index, &port)));
    TRY(api_.check(api_.infer_request_get_output_tensor_by_index(request_, index, &value)));
    const DeclaredTensor declared = declaration_of(port, all_declared, fmt::format("output{}", index));
    outputs_.push_back({value, declared.quantization});
    TRY(api_.check(api_.tensor_get_element_type(value, &code)));
    TRY(api_.check(api_.tensor_get_shape(value, &shape)));
    NamedTensor output{declared.name, {element_type_of(code), {shape.dims, shape.dims + shape.rank}}};
    api_.shape_free(&shape);
    return output;
  }

  Api api_;
  Core* core_ = nullptr;
  CompiledModel* model_ = nullptr;
  InferRequest* request_ = nullptr;
  DeclaredModel declared_;
  bool is_tflite_ = false;
  bool is_precision_set_ = false;
  std::vector<Tensor> bound_;  // the inputs of the last bind()
  std::vector<Output> outputs_;
  std::optional<NodeCounters> counters_;  // set only with OpenVINO's own counters, as `profile_` is
  Path profile_;
};

}  // namespace

std::unique_ptr<Runner> make_runner() { return std::make_unique<OpenVinoRunner>(); }

}  // namespace opscope::openvino
