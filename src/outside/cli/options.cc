#include "outside/cli/options.h"

#include <array>

#include "outside/machine/core_choice.h"
#include "outside/runtimes/runtime.h"
#include "outside/targets/remote/transport.h"

namespace opscope {
namespace {

auto into_settings(std::vector<Setting>& settings) {
  return [&settings](const std::string& value) {
    settings.push_back(parse_setting(value));
    return Result<>();
  };
}

// An empty path, as from an unset variable, must not quietly mean made-up inputs.
auto into_path_of_examples(std::string& path) {
  return [&path](const std::string& value) -> Result<> {
    if (value.empty()) return fail(ErrorId::usage, "the path is empty");
    path = value;
    return {};
  };
}

// Joins the words as in "a, b or c".
std::string one_of_these(std::span<const std::string_view> words) {
  return fmt::format("{} or {}", fmt::join(words.first(words.size() - 1), ", "), words.back());
}

Option runtime_option(std::string& target, std::string_view extra) {
  std::vector<std::string_view> names;
  for (const Runtime* runtime : runnable_runtimes()) names.push_back(runtime->name);
  if (!extra.empty()) names.push_back(extra);
  return {"--runtime", "R", one_of_these(names), [&target, names](const std::string& value) {
            size_t index = 0;
            return into_choice<size_t>(index, names)(value).map([&] { target = names[index]; });
          }};
}

}  // namespace

Option format_option(Format& format) {
  return {"--format", "F", "text (the default), json, csv or md", into_choice<Format>(format, format_names)};
}

Option runtime_library_option(std::string& library) {
  return {"--runtime-lib", "PATH", "The runtime's library, if not the one found", into_text(library)};
}

Option target_option(std::string& target) {
  return {"--on", "TARGET", "Measure on ssh:[USER@]HOST, adb or adb:SERIAL", [&target](const std::string& value) {
            return Transport::parse(value).map([&](const Transport&) { target = value; });
          }};
}

Option cores_option(std::string& cores) {
  return {"--cores", "WHICH", "big, little, or a list of cores such as 0-3",
          [&cores](const std::string& value) { return check_cores_option(value).map([&] { cores = value; }); }};
}

Result<> take_process(const std::string& value, std::optional<int>& process) {
  process = parse_number<int>(value);
  if (process > 0) return {};
  return fail(ErrorId::usage, fmt::format("\"{}\" is not the id of a process", value));
}

Option model_argument(ModelOptions& model) {
  return {"MODEL", "", one_of_these(known_spellings()), into_text(model.model)};
}

std::vector<Option> model_options(ModelOptions& model, const std::optional<Option>& threads,
                                  std::string_view extra_runtime) {
  return {
      runtime_option(model.runtime, extra_runtime),
      runtime_library_option(model.runtime_library),
      threads.value_or(
          Option{"--threads", "N", "Threads for the runtime (default 1)", into_count(model.threads, most_threads)}),
      cores_option(model.cores),
      {"--set", "KEY=VALUE", "A setting of the runtime or of a built-in model", into_settings(model.settings)},
      {"--shape", "[NAME=]SHAPE", "An input's shape, such as 1x3x224x224", into_settings(model.shapes)},
      {"--input", "NAME=VALUE", "An input's data: a .npy file, numbers, or a text", into_settings(model.inputs)},
      {"--inputs", "PATH", "Examples to run: an .npz file, or a folder of them", into_path_of_examples(model.examples)},
  };
}

void add_gpu_options(std::vector<Option>& options, GpuOptions& gpu) {
  static constexpr auto range_kinds = std::to_array<std::string_view>({"kernel", "user"});
  options.push_back(
      {"--gpu-metrics", "NAME,…", "Collect these hardware metrics, or roofline", into_names(gpu.metrics)});
  options.push_back({"--gpu-ranges", "WHICH", "Measure each kernel (the default), or each user range",
                     into_choice<bool>(gpu.of_ranges, range_kinds)});
}

void warn_if_named_as_page(const Path& trace) {
  if (!one_of(lowercase(trace.extension().native()), {".html", ".htm"})) return;
  print_warning(Warning{"trace-named-as-page",
                        fmt::format("-o writes a trace, so {0} will not be a page; for a page, use --html {0}",
                                    shell_word(trace.native()))});
}

}  // namespace opscope
