#include "outside/import/xla/events.h"

#include "common/base/text.h"
#include "common/base/units.h"

namespace opscope::xla {
namespace {

constexpr uint32_t only_process = 1;
// Any number of events can refer to one name, so a name's length must be limited for the time to be linear.
constexpr size_t longest_name_bytes = 4096;

// Splits the name that TensorFlow gives to a node's event, such as "dense/MatMul:_FusedMatMul".
std::optional<Label> graph_operator_in(std::string_view name) {
  const size_t colon = name.find(':');
  if (colon == 0 || colon == std::string_view::npos || contains(name, " ")) return std::nullopt;
  const std::string_view type = name.substr(colon + 1);
  const auto is_of_word = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; };
  const size_t first_letter = type.find_first_not_of('_');
  if (first_letter == std::string_view::npos || type[first_letter] < 'A' || type[first_letter] > 'Z' ||
      !std::ranges::all_of(type, is_of_word))
    return std::nullopt;
  return Label{EventRole::graph_operator, std::string(name.substr(0, colon)), std::string(type)};
}

// TensorFlow calls the function "model" by a name such as "__inference_model_113".
std::string_view function_in(std::string_view name) {
  constexpr std::string_view prefix = "__inference_";
  const size_t number = name.rfind('_');
  return name.starts_with(prefix) && number > prefix.size() ? name.substr(prefix.size(), number - prefix.size()) : name;
}

// The integers after `key` in a text such as "regs:32 grid:4,1,1 block:128,1,1".
Dims numbers_after(std::string_view details, std::string_view key) {
  Dims numbers;
  for (const std::string_view word : split(details, ' ')) {
    if (!word.starts_with(key)) continue;
    for (const std::string_view number : split(word.substr(key.size()), ','))
      numbers.push_back(parse_number<int64_t>(number).value_or(-1));
  }
  return numbers;
}

}  // namespace

void EventStats::set(std::string_view key, std::string_view text, std::optional<int64_t> number) {
  using Text = std::pair<std::string_view, std::string_view EventStats::*>;
  using Number = std::pair<std::string_view, std::optional<int64_t> EventStats::*>;
  static constexpr auto texts = std::to_array<Text>({{"hlo_op", &EventStats::hlo_op},
                                                     {"hlo_module", &EventStats::hlo_module},
                                                     {"eager_op", &EventStats::eager_op},
                                                     {"long_name", &EventStats::long_name},
                                                     {"tf_op", &EventStats::tf_op},
                                                     {"kernel_details", &EventStats::kernel_details},
                                                     {"memcpy_details", &EventStats::transfer_details},
                                                     {"memset_details", &EventStats::transfer_details},
                                                     {"tf_function_call", &EventStats::function_call}});
  static constexpr auto numbers = std::to_array<Number>({{"program_id", &EventStats::program_id},
                                                         {"run_id", &EventStats::run_id},
                                                         {"step_num", &EventStats::step},
                                                         {"is_func", &EventStats::is_function},
                                                         {"correlation_id", &EventStats::correlation_id},
                                                         {"scope_range_id", &EventStats::scope_range_id}});
  text = text.substr(0, longest_name_bytes);
  if (const auto* found = std::ranges::find(texts, key, &Text::first); found != texts.end())
    this->*found->second = text;
  if (const auto* found = std::ranges::find(numbers, key, &Number::first); found != numbers.end())
    this->*found->second = number ? number : parse_number<int64_t>(text);
}

std::optional<uint32_t> Events::lane_of(std::string_view plane, uint32_t line, std::string_view line_name) {
  constexpr std::string_view gpu_prefix = "/device:GPU:";
  plane = plane.substr(0, longest_name_bytes);
  line_name = line_name.substr(0, longest_name_bytes);
  if (plane.starts_with("/host:")) {
    const uint32_t lane = builder.thread(only_process, line);
    // A thread's name ends with its id, as in "tf_XLAEigen/-5988362328910783607".
    builder.trace.lanes[lane].name = line_name.substr(0, line_name.find('/'));
    return lane;
  }
  if (!plane.starts_with(gpu_prefix)) {
    if (plane.starts_with("/device:")) planes_left_out.emplace(plane);
    return std::nullopt;
  }
  // A GPU's other lines hold counters, or repeat the streams' work under the names of operations and modules.
  if (!line_name.starts_with("Stream")) return std::nullopt;
  plane.remove_prefix(gpu_prefix.size());
  const uint32_t gpu = parse_number<uint32_t>(plane.substr(0, plane.find(' '))).value_or(0);
  const uint32_t lane = builder.queue(only_process, gpu, line_name.substr(0, line_name.find('(')));
  name_gpu(lane, {}, {});
  return lane;
}

void Events::name_gpu(uint32_t lane, std::string_view name, std::string_view vendor) {
  const auto index = builder.trace.lanes[lane].device;
  if (!index) return;
  builder.trace.devices[*index].name = name.empty() ? "GPU" : name.substr(0, longest_name_bytes);
  builder.trace.devices[*index].backend = vendor == "AMD" ? "rocm" : "cuda";
}

uint32_t Events::number_of(Label label) {
  const auto [known, added] = label_numbers_.try_emplace(label, labels.size());
  if (added) labels.push_back(std::move(label));
  return known->second;
}

Label Events::hlo_label(const EventStats& stats) {
  Module module{std::string(stats.hlo_module), stats.program_id};
  const auto [known, added] = module_numbers_.try_emplace(module, modules.size());
  if (added) modules.push_back(std::move(module));
  return {.role = EventRole::hlo_operation, .name = std::string(stats.hlo_op), .module = known->second};
}

Label Events::label_on_host(std::string_view name, const EventStats& stats) {
  constexpr std::string_view end_prefix = "end: ";
  const auto as = [](EventRole role, std::string_view text) { return Label{role, std::string(text)}; };
  if (stats.correlation_id) return as(EventRole::launch, name);
  if (!stats.hlo_op.empty()) return hlo_label(stats);
  if (name.starts_with(end_prefix)) return as(EventRole::end_marker, name.substr(end_prefix.size()));
  if (stats.run_id && name == "ThunkExecutor::Execute (wait for completion)") return as(EventRole::completion, name);
  if (name.starts_with("ThunkExecutor::Execute")) return as(EventRole::executor, name);
  if (stats.step) return as(EventRole::step, name);
  if (one_of(name, {"backend_compile", "backend_compile_and_load", "lower_sharding_computation",
                    "trace_to_jaxpr_dynamic", "tf.function-graph_building", "XlaCompile"}))
    return as(EventRole::compiling, name);
  is_from_tensorflow = is_from_tensorflow || one_of(name, {"EagerExecute", "ExecutorState::Process", "SessionRun"});
  if (!stats.function_call.empty() || name == "SessionRun") return as(EventRole::function_call, name);
  if (name == "EagerExecute" && !stats.eager_op.empty()) {
    if (stats.is_function.value_or(0) != 0) return as(EventRole::function_call, function_in(stats.eager_op));
    return {EventRole::eager_operator, std::string(stats.eager_op), std::string(stats.eager_op)};
  }
  return graph_operator_in(name).value_or(as(EventRole::other, name));
}

void Events::add_launcher(uint32_t link, const EventStats& stats) {
  const auto label = stats.hlo_op.empty() ? graph_operator_in(stats.tf_op) : hlo_label(stats);
  const Launcher launcher{label ? number_of(*label) : 0, stats.scope_range_id};
  if (const auto [known, added] = launchers.try_emplace(link, launcher); known->second.label != launcher.label)
    known->second.label = 0;
}

void Events::add(uint32_t lane, int64_t start_ns, int64_t duration_ns, std::string_view name, const EventStats& stats) {
  name = (stats.long_name.empty() ? name : stats.long_name).substr(0, longest_name_bytes);
  // These only say which thread handed a task to which. They are most of a profile's events.
  if (name.starts_with("ThreadpoolListener::") || !builder.check_times(start_ns, duration_ns)) return;
  Event event{start_ns, duration_ns, stats.run_id.value_or(no_run_id), lane};
  event.link = static_cast<uint32_t>(stats.correlation_id.value_or(0));
  if (!builder.trace.lanes[lane].device) {
    event.label = number_of(label_on_host(name, stats));
  } else if (!stats.transfer_details.empty() || name.starts_with("Memcpy") || name.starts_with("Memset")) {
    const Dims bytes = numbers_after(stats.transfer_details, name.starts_with("Memset") ? "num_bytes:" : "size:");
    event.label = number_of({EventRole::transfer, std::string(name)});
    event.shapes = builder.transfer_shapes(bytes.empty() ? -1 : bytes[0]);
  } else {
    event.label = number_of({EventRole::kernel, std::string(name)});
    event.shapes = builder.kernel_shapes(numbers_after(stats.kernel_details, "grid:"),
                                         numbers_after(stats.kernel_details, "block:"));
  }
  if (builder.trace.lanes[lane].device && event.link != 0) add_launcher(event.link, stats);
  all.push_back(event);
}

}  // namespace opscope::xla
