#include "inside/runtimes/openvino/plugin.h"

#include <algorithm>
#include <cstdlib>

#include "common/base/text.h"

namespace opscope::openvino {
namespace {

constexpr std::string_view request_class = "N2ov9intel_cpu16SyncInferRequestE";
constexpr size_t slot_of_infer = 2;  // after the two destructors

// In the Itanium C++ ABI, the type_info of a class with one base is {vtable, name, the base's type_info}.
const uintptr_t* find_request_type(const Library& library) {
  const std::span<uintptr_t> words = library.relro();
  for (size_t i = 1; i + 1 < words.size(); ++i) {
    // Following every pointer would read many pages into memory. Both neighbours of this one point into other
    // libraries.
    const auto points_outside = [&](size_t at) { return words[at] > 4096 && library.segment_at(words[at]) == nullptr; };
    if (points_outside(i - 1) && points_outside(i + 1) && library.holds_text(words[i], request_class))
      return &words[i - 1];
  }
  return nullptr;
}

// A vtable is preceded by {0, type_info}.
uintptr_t* find_infer_slot(const Library& library, const uintptr_t* type) {
  const std::span<uintptr_t> words = library.relro();
  for (size_t i = 1; i + 1 + slot_of_infer < words.size(); ++i) {
    uintptr_t* slot = &words[i + 1 + slot_of_infer];
    if (words[i] == reinterpret_cast<uintptr_t>(type) && words[i - 1] == 0 && library.is_code(*slot)) return slot;
  }
  return nullptr;
}

}  // namespace

bool Plugin::is_for_cpu(const Library& library) { return find_request_type(library) != nullptr; }

Result<Plugin> Plugin::open(const Library& library) {
  const uintptr_t* type = find_request_type(library);
  const auto core = type != nullptr ? library_at(reinterpret_cast<const void*>(type[2])) : std::nullopt;
  if (!core) return fail(ErrorId::unsupported, "its class of requests was not found");
  Plugin plugin;
  plugin.core_ = *core;
  plugin.infer_slot_ = find_infer_slot(library, type);
  plugin.serializer_ = Serializer([&](const char* name) { return core->find<void>(name); });
  bool is_complete = plugin.infer_slot_ != nullptr && plugin.serializer_.is_complete();
  const auto find = [&]<class Function>(Function*& function, std::string_view name) {
    function = core->find<Function>(name);
    is_complete &= function != nullptr;
  };
  struct Version {
    const char* build;  // such as "2026.5.1-22000-0123abcd"
    const char* description;
  };
  Version (*get_version)() = nullptr;
  find(get_version, "get_openvino_version");
  find(plugin.get_compiled_model_, "_ZNK2ov17ISyncInferRequest18get_compiled_modelEv");
  find(plugin.get_inputs_, "_ZNK2ov17ISyncInferRequest10get_inputsEv");
  find(plugin.get_tensor_, "_ZNK2ov17ISyncInferRequest10get_tensorERKNS_6OutputIKNS_4NodeEEE");
  find(plugin.get_shape_, "_ZNK2ov6Tensor9get_shapeEv");
  find(plugin.get_runtime_model_, "_ZNK2ov13CompiledModel17get_runtime_modelEv");
  if (!is_complete) return fail(ErrorId::unsupported, "this release lacks a function that the probe needs");
  plugin.version_ = split(get_version().build, '-')[0];
  return plugin;
}

std::string Plugin::why_nodes_are_unseen() const {
  char* rest = nullptr;
  const long year = std::strtol(version_.c_str(), &rest, 10);
  const long release = *rest == '.' ? std::strtol(rest + 1, nullptr, 10) : 0;
  // Releases before 2026.0 report no names, and those before 2026.4 give every node the name of the first.
  if (std::pair(year, release) < std::pair(2026L, 4L))
    return fmt::format("OpenVINO {} does not report the names of its nodes, as 2026.4 and later do", version_);
  return itt::why_unseen("nodes");
}

std::optional<std::vector<Dims>> Plugin::input_shapes_of(const Request* request) const try {
  std::vector<Dims> shapes;
  for (const Port& port : get_inputs_(request)) {
    const Wrapped tensor = get_tensor_(request, port);
    const std::vector<size_t>& shape = get_shape_(&tensor);
    shapes.emplace_back(shape.begin(), shape.end());
  }
  return shapes;
} catch (const std::exception&) {
  return std::nullopt;
}

Result<RuntimeGraph> Plugin::graph_of(const Handle& compiled_model) const try {
  const Wrapped wrapped{compiled_model};
  return serializer_.read(get_runtime_model_(&wrapped));
} catch (const std::exception& error) {
  return fail(ErrorId::runtime_failed, error.what());
}

}  // namespace opscope::openvino
