#include "outside/jobs/run/sweep.h"

#include <functional>

#include "common/base/text.h"
#include "common/base/units.h"
#include "outside/runtimes/runtime.h"

namespace opscope {
namespace {

using Points = std::vector<SweepPoint>;

// Replaces each point by `count` copies, and has `change` give each copy its value from a list.
Result<> multiply(Points& points, size_t count, const std::function<void(SweepPoint&, size_t)>& change) {
  if (points.size() * count > most_sweep_points)
    return fail(ErrorId::usage, fmt::format("the lists make more than {} runs", most_sweep_points), "shorten them");
  Points more;
  for (const SweepPoint& point : points) {
    for (size_t i = 0; i < count; ++i) {
      const size_t varied = more.emplace_back(point).varied.size();
      change(more.back(), i);
      if (count == 1) more.back().varied.resize(varied);
    }
  }
  points = std::move(more);
  return {};
}

bool has_one_input(const ModelOptions& model) {
  const auto source = read_source_model(format_of(model.model), model.model, model.settings);
  return source && source->input_count == 1;
}

// Joins several --shape options for the same input into one comma-separated list. Shapes without a name are joined only
// if the model has a single input.
std::vector<Setting> joined_shapes(const ModelOptions& model) {
  const bool joins_nameless = std::ranges::count(model.shapes, "", &Setting::key) > 1 && has_one_input(model);
  std::vector<Setting> joined;
  for (const Setting& shape : model.shapes) {
    const auto earlier = std::ranges::find(joined, shape.key, &Setting::key);
    if (earlier == joined.end() || (shape.key.empty() && !joins_nameless)) {
      joined.push_back(shape);
    } else if (earlier->value != shape.value) {
      earlier->value += "," + shape.value;
    }
  }
  return joined;
}

Result<> sweep_shapes(Points& points, const std::vector<Setting>& shapes) {
  size_t count = 1;
  for (const Setting& shape : shapes) {
    const size_t listed = split(shape.value, ',').size();
    if (listed > 1 && count > 1 && listed != count)
      return fail(ErrorId::usage, fmt::format("one --shape lists {} shapes, and another {}", count, listed),
                  "lists of shapes advance together, so give each as many");
    count = std::max(count, listed);
  }
  return multiply(points, count, [&](SweepPoint& point, size_t i) {
    point.plan.model.shapes = shapes;
    for (Setting& shape : point.plan.model.shapes) {
      if (!contains(shape.value, ",")) continue;
      shape.value = std::string(split(shape.value, ',')[i]);
      point.varied.push_back({shape.key.empty() ? "shape" : shape.key, shape.value});
    }
  });
}

// Whether the value is a list to sweep. Commas are literal if the setting takes free text, or if its key has a dot, as
// the keys of a runtime's configuration entries and of environment variables do.
bool is_list(const Setting& setting) {
  const auto takes_free_text = [&](const Runtime* runtime) {
    return std::ranges::count(runtime->running->free_text_settings, setting.key) != 0;
  };
  return contains(setting.value, ",") && !contains(setting.key, ".") &&
         std::ranges::none_of(runnable_runtimes(), takes_free_text);
}

}  // namespace

Result<std::vector<SweepPoint>> sweep_points(const RunPlan& plan, std::span<const int> threads,
                                             std::span<const int64_t> periods_ns) {
  const ModelOptions& model = plan.model;
  Points points = {{plan}};
  TRY(sweep_shapes(points, joined_shapes(model)));
  for (size_t place = 0; place < model.settings.size(); ++place) {
    if (!is_list(model.settings[place])) continue;
    const auto values = split(model.settings[place].value, ',');
    TRY(multiply(points, values.size(), [&](SweepPoint& point, size_t i) {
      point.plan.model.settings[place].value = values[i];
      point.varied.push_back(point.plan.model.settings[place]);
    }));
  }
  TRY(multiply(points, periods_ns.size(), [&](SweepPoint& point, size_t i) {
    point.plan.budget.period_ns = periods_ns[i];
    point.varied.push_back({"rate", fmt::format("{:.6g}/s", second_ns / static_cast<double>(periods_ns[i]))});
  }));
  TRY(multiply(points, threads.size(), [&](SweepPoint& point, size_t i) {
    point.plan.model.threads = threads[i];
    point.varied.push_back({"threads", std::to_string(threads[i])});
  }));
  return points;
}

Path with_suffix(Path output, std::string_view suffix) {
  if (output.empty()) return output;
  return output.replace_filename(fmt::format("{}-{}{}", output.stem().native(), suffix, output.extension().native()));
}

Path trace_path_of(const Path& output, size_t index, size_t count) {
  return count == 1 ? output : with_suffix(output, std::to_string(index + 1));
}

Error with_hint_on_commas(Error error, const ModelOptions& model) {
  const auto has_only_commas = [](const Setting& shape) {
    return contains(shape.value, ",") && !contains(shape.value, "x");
  };
  // A runtime that does not declare the ranks of its inputs fails only when it runs the model.
  const bool may_be_about_shapes = error.id == ErrorId::bad_input || error.id == ErrorId::runtime_failed;
  if (may_be_about_shapes && std::ranges::any_of(model.shapes, has_only_commas))
    error.hint = "a comma starts another run of a sweep; sizes are joined by x, as in 1x3x224x224";
  return error;
}

}  // namespace opscope
