#include "inside/runtimes/openvino/runner/api.h"

#include <dlfcn.h>

#include "common/base/text.h"

namespace opscope::openvino {
namespace {

// The numbers changed in 2025.0, which is why no older release is run.
constexpr int oldest_year = 2025;

constexpr auto types_by_code = [] {
  using enum ElementType;
  return std::to_array({unknown, boolean, bf16,  fp16,    fp32,  fp64,    int4,  int8,   int16,  int32,
                        int64,   unknown, uint2, unknown, uint4, unknown, uint8, uint16, uint32, uint64});
}();

// Before each cause, OpenVINO names the lines of its own source that passed the exception on.
std::string without_source_lines(std::string_view message) {
  std::vector<std::string_view> lines = split(message, '\n');
  std::erase_if(lines, [](std::string_view line) {
    return line.empty() ||
           ((line.starts_with("Exception from ") || line.starts_with("Check '")) && line.ends_with(':'));
  });
  return lines.empty() ? std::string(message) : fmt::format("{}", fmt::join(lines, " "));
}

}  // namespace

Result<Api> Api::open(const std::string& library) {
  const std::string hint = "give the path of libopenvino_c.so with --runtime-lib";
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr)
    return fail(ErrorId::runtime_missing, fmt::format("cannot load OpenVINO: {}", dlerror()), hint);
  Api api;
#define OPSCOPE_FIND(name, ...)                                                                                        \
  api.name = reinterpret_cast<decltype(api.name)>(dlsym(handle, "ov_" #name));                                         \
  if (api.name == nullptr)                                                                                             \
    return fail(ErrorId::runtime_missing, fmt::format("{} is not OpenVINO's C library: it has no ov_" #name, library), \
                hint);
  OPSCOPE_OPENVINO_FUNCTIONS(OPSCOPE_FIND)
#undef OPSCOPE_FIND
  api.serializer = Serializer([&](const char* name) { return dlsym(handle, name); });
  Version version{};
  TRY(api.check(api.get_openvino_version(&version)));
  api.version = split(version.build, '-')[0];
  if (std::strtol(version.build, nullptr, 10) < oldest_year) {
    return fail(ErrorId::runtime_missing,
                fmt::format("OpenVINO {} is too old: {}.0 or later is needed", api.version, oldest_year),
                "upgrade it: pip install openvino --upgrade");
  }
  return api;
}

Result<> Api::check(Status status) const {
  if (status == 0) return {};
  const char* message = get_last_err_msg();
  return fail(ErrorId::runtime_failed,
              message != nullptr ? without_source_lines(message) : fmt::format("error {}", status));
}

Result<RuntimeGraph> Api::graph_of(const CompiledModel* compiled) const {
  Model* model = nullptr;
  TRY(check(compiled_model_get_runtime_model(compiled, &model)));
  auto graph = serializer.read(model->object);
  model_free(model);
  return graph;
}

ElementType element_type_of(int code) {
  return code >= 0 && code < std::ssize(types_by_code) ? types_by_code[code] : ElementType::unknown;
}

int code_of(ElementType type) {
  return static_cast<int>(std::ranges::find(types_by_code, type) - types_by_code.begin());
}

}  // namespace opscope::openvino
