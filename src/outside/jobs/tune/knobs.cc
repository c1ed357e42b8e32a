#include "outside/jobs/tune/knobs.h"

#include <algorithm>
#include <set>

#include "common/base/text.h"
#include "outside/machine/core_list.h"
#include "outside/runtimes/tuning.h"

namespace opscope {
namespace {

constexpr int64_t largest_batch_factor = 32;

// The value that the user gave, or else the runtime's default.
std::string starting_value(const TunableSetting& tunable, const ModelOptions& options) {
  if (tunable.read != nullptr) return tunable.read(options);
  std::string value = tunable.values.at(0).value;
  for (const Setting& setting : options.settings) {
    if (setting.key == tunable.key) value = lowercase(setting.value);
  }
  return value;
}

Choice setting_choice(const TunableSetting& tunable, const std::string& value) {
  const Setting setting{std::string(tunable.key), value};
  const auto apply = [setting, write = tunable.write](ModelOptions& options) {
    if (write != nullptr) return write(options, setting.value);
    std::erase_if(options.settings, [&](const Setting& earlier) { return earlier.key == setting.key; });
    if (!setting.value.empty()) options.settings.push_back(setting);
  };
  return {.settings = {setting}, .apply = apply};
}

Knob setting_knob(const TunableSetting& tunable, const ModelOptions& options) {
  const std::string start = starting_value(tunable, options);
  Knob knob = {setting_choice(tunable, start)};
  for (const TunableValue& value : tunable.values) {
    const bool is_start = value.value == start || (!value.alias.empty() && value.alias == start);
    Choice& choice = is_start ? knob[0] : knob.emplace_back(setting_choice(tunable, value.value));
    if (!value.in_code.empty()) choice.code = fmt::format(fmt::runtime(tunable.code), value.in_code);
  }
  return knob;
}

// Combines `threads` with each way of waiting for work. A single thread never waits, so it gets just one choice.
std::vector<Choice> thread_choices(int threads, const Knob& waiting) {
  std::vector<Choice> choices = threads == 1 || waiting.empty() ? Knob(1) : waiting;
  for (Choice& choice : choices) {
    choice.settings.insert(choice.settings.begin(), {"threads", std::to_string(threads)});
    choice.apply = [threads, apply_waiting = choice.apply](ModelOptions& options) {
      options.threads = threads;
      if (apply_waiting) apply_waiting(options);
    };
  }
  return choices;
}

// Tries a cluster by itself: with a thread for each of its cores, and with one thread.
void add_cluster_choices(Knob& knob, const std::vector<int>& cluster, int usable_cores, const Knob& waiting) {
  const std::string list = format_core_list(cluster);
  for (const int threads : std::set<int, std::greater<>>{std::min(static_cast<int>(cluster.size()), usable_cores), 1}) {
    for (Choice& choice : thread_choices(threads, waiting)) {
      choice.settings.push_back({"cores", list});
      choice.apply = [list, apply_threads = choice.apply](ModelOptions& options) {
        options.cores = list;
        apply_threads(options);
      };
      knob.push_back(std::move(choice));
    }
  }
}

// The best number of threads depends on how they wait and on their cores, so one knob varies all three. After the
// starting count, it tries, in descending order, the number of cores, half that number, each power of two below it, and
// the counts that just fill the fastest clusters. Then it tries each cluster that those counts do not get by itself.
Knob threads_knob(const TuningSupport& support, const ModelOptions& options, const TunedCores& tuned) {
  const int cores = tuned.count;
  std::set<int, std::greater<>> counts = {cores, (cores + 1) / 2};
  for (int threads = 1; threads < cores; threads *= 2) counts.insert(threads);
  int filled = 0;
  for (const std::vector<int>& cluster : tuned.clusters) {
    filled += static_cast<int>(cluster.size());
    counts.insert(std::min(filled, cores));
  }
  counts.erase(options.threads);

  const Knob waiting = support.thread_waiting ? setting_knob(*support.thread_waiting, options) : Knob();
  Knob knob = thread_choices(options.threads, waiting);
  const auto with_starting_count = std::ssize(knob);
  for (const int threads : counts) std::ranges::move(thread_choices(threads, waiting), std::back_inserter(knob));
  // A starting count above the number of cores is unlikely to win, so its other ways of waiting are tried last.
  if (options.threads > cores) std::rotate(knob.begin() + 1, knob.begin() + with_starting_count, knob.end());
  // Few threads get the fastest cluster anyway, unless the user listed the cores.
  const size_t first = parse_core_list(options.cores) && tuned.clusters.size() > 1 ? 0 : 1;
  for (size_t i = first; i < tuned.clusters.size(); ++i) add_cluster_choices(knob, tuned.clusters[i], cores, waiting);
  return knob;
}

// The first dimension of the first input that has several dimensions, or 0 if there is no such input.
int64_t batch_size_of(std::span<const NamedTensor> inputs) {
  const auto found =
      std::ranges::find_if(inputs, [](const NamedTensor& input) { return input.tensor.dims.size() > 1; });
  return found == inputs.end() ? 0 : found->tensor.dims[0];
}

// A --shape for each input. Every input whose first dimension is the present batch size gets the new size.
std::vector<Setting> shapes_for_batch(std::span<const NamedTensor> inputs, int64_t size) {
  std::vector<Setting> shapes;
  for (const NamedTensor& input : inputs) {
    Dims dims = input.tensor.dims;
    if (dims.size() > 1 && dims[0] == batch_size_of(inputs)) dims[0] = size;
    if (!dims.empty()) shapes.push_back({input.name, format_dims(dims)});
  }
  return shapes;
}

}  // namespace

std::vector<Knob> knobs_of(const TuningSupport& support, const TunedModel& model, const TunedCores& cores) {
  std::vector<Knob> knobs = {threads_knob(support, model.options, cores)};
  if (support.settings == nullptr) return knobs;
  for (const TunableSetting& tunable : support.settings(model)) {
    if (Knob knob = setting_knob(tunable, model.options); knob.size() > 1) knobs.push_back(std::move(knob));
  }
  return knobs;
}

Knob batch_knob(std::span<const NamedTensor> inputs) {
  const int64_t start = batch_size_of(inputs);
  Knob knob;
  for (int64_t factor = 1; start > 0 && factor <= largest_batch_factor; factor *= 2) {
    const int64_t size = start * factor;
    const auto apply = [shapes = shapes_for_batch(inputs, size)](ModelOptions& options) {
      options.shapes = shapes;
      options.inputs.clear();  // The user's files have the old shapes.
      options.examples.clear();
    };
    knob.push_back({.settings = {{"batch_size", std::to_string(size)}},
                    .apply = apply,
                    .code = fmt::format("# run {} inputs at once", size),
                    .batch_factor = static_cast<double>(factor)});
  }
  return knob;
}

}  // namespace opscope
