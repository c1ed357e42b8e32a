#include "inside/runner/examples.h"

#include <fmt/ranges.h>

#include <set>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "inside/runner/arrays.h"
#include "inside/runner/elements.h"

namespace opscope {
namespace {

struct OpenExample {
  MappedFile file;
  GivenArrays arrays;
  std::vector<std::string> unused;  // The names of the arrays that are for no input.
};

// The inputs that the examples' arrays are named for.
std::span<const InputSpec> named_inputs(std::span<const InputSpec> specs, const ExampleSet& set) {
  return set.leading_inputs.empty() ? specs : set.leading_inputs;
}

// numpy.savez names its positional arguments arr_0, arr_1 and so on. Their inputs are certain only if every input has
// one. A model's only input may lack a name of its own, and is then called input0.
std::optional<size_t> input_of_array(std::span<const InputSpec> specs, const Example& example,
                                     const std::string& name) {
  if (const auto input = find_input(specs, name)) return *input;
  if (example.arrays.size() != specs.size()) return std::nullopt;
  if (specs.size() == 1 && specs[0].name == "input0") return 0;
  const auto is_positional = [](const ExampleArray& array) { return array.name.starts_with("arr_"); };
  if (!std::ranges::all_of(example.arrays, is_positional)) return std::nullopt;
  const auto position = parse_number<size_t>(std::string_view(name).substr(4));
  return position && *position < specs.size() ? position : std::nullopt;
}

std::string array_label(const ExampleArray& array) {
  return array.name.empty() ? "its array" : fmt::format("array \"{}\"", array.name);
}

Result<OpenExample> open_example(std::span<const InputSpec> specs, const ExampleSet& set, const Example& example) {
  OpenExample opened{TRY(MappedFile::open(set.data_file)), GivenArrays(specs.size())};
  for (const ExampleArray& array : example.arrays) {
    const auto input = input_of_array(specs, example, array.name);
    if (!input) {
      opened.unused.push_back(array.name);
      continue;
    }
    opened.arrays[*input] = TRY(parse_npy(opened.file.bytes().substr(array.offset, array.size)));
  }
  return opened;
}

std::vector<std::string_view> inputs_without_data(std::span<const InputSpec> specs, const GivenArrays& arrays,
                                                  const LoadRequest& request) {
  std::vector<std::string_view> names;
  for (size_t i = 0; i < specs.size(); ++i) {
    const auto is_for_it = [&](const Setting& value) { return find_input(specs, value.key).value_or(SIZE_MAX) == i; };
    if (!arrays[i] && std::ranges::none_of(request.inputs, is_for_it)) names.push_back(specs[i].name);
  }
  return names;
}

// An array for no input is harmless beside a full set, as a label is. If an input has no data, it is probably misnamed.
Result<> check_array_names(std::span<const InputSpec> specs, const OpenExample& opened, const LoadRequest& request) {
  if (opened.unused.empty()) return {};
  const bool is_any_used = std::ranges::any_of(opened.arrays, [](const auto& array) { return array.has_value(); });
  if (is_any_used && inputs_without_data(specs, opened.arrays, request).empty()) return {};
  if (opened.unused[0].empty()) {
    return fail(ErrorId::bad_input,
                fmt::format("it is one array, and the model has {}", plural(std::ssize(specs), "input")),
                "save each example with numpy.savez(file, NAME=array, …); " + list_inputs(specs));
  }
  return fail(ErrorId::bad_input, fmt::format("the model has no input for its array \"{}\"", opened.unused[0]),
              "name each array for an input; " + list_inputs(specs));
}

Result<> check_example_array(const InputSpec& spec, const NpyArray& array) {
  const Dims& dims = array.tensor.dims;
  if (fits(spec, dims)) return check_array(array, spec);
  Dims with_batch = dims;
  with_batch.insert(with_batch.begin(), 1);
  const std::string_view advice = fits(spec, with_batch) ? "add the batch dimension, as array[None] does"
                                                         : "an example must have the input's rank and its fixed sizes";
  return fail(ErrorId::bad_input,
              fmt::format("the shape {} does not fit input {}", format_dims(dims), describe_input(spec)),
              std::string(advice));
}

Result<> check_same_inputs(std::span<const InputSpec> specs, const OpenExample& opened, const OpenExample& first,
                           const std::string& first_file) {
  for (size_t i = 0; i < specs.size(); ++i) {
    if (opened.arrays[i].has_value() == first.arrays[i].has_value()) continue;
    return fail(ErrorId::bad_input,
                fmt::format("it has {} array for input \"{}\", unlike {}", opened.arrays[i] ? "an" : "no",
                            specs[i].name, first_file),
                "give every example arrays for the same inputs");
  }
  return {};
}

// --input and --shape are for the inputs that the examples leave out.
Result<> check_other_options(std::span<const InputSpec> specs, const GivenArrays& arrays, const LoadRequest& request) {
  for (const Setting& value : request.inputs) {
    if (const size_t i = TRY(find_input(specs, value.key)); arrays[i]) {
      return fail(ErrorId::bad_input, fmt::format("both this example and --input give input \"{}\"", specs[i].name),
                  "with --inputs, use --input only for an input that the examples lack");
    }
  }
  if (!request.example_set.leading_inputs.empty()) return {};
  const bool is_complete = std::ranges::all_of(arrays, [](const auto& array) { return array.has_value(); });
  for (const Setting& shape : request.shapes) {
    for (size_t i = 0; i < specs.size(); ++i) {
      const bool names_it =
          !shape.key.empty() && (shape.key == specs[i].name || std::ranges::count(specs[i].symbols, shape.key) != 0);
      if (!arrays[i] || !(names_it || (is_complete && shape.key.empty()))) continue;
      return fail(ErrorId::bad_input,
                  fmt::format("both this example and --shape give the shape of input \"{}\"", specs[i].name),
                  "with --inputs, use --shape only for an input that the examples lack");
    }
  }
  return {};
}

Result<> check_example(std::span<const InputSpec> specs, const LoadRequest& request, const Example& example,
                       const OpenExample& opened, const OpenExample& first) {
  TRY(check_array_names(specs, opened, request));
  TRY(check_same_inputs(specs, opened, first, request.example_set.examples[0].file));
  TRY(check_other_options(specs, opened.arrays, request));
  for (const ExampleArray& array : example.arrays) {
    if (const auto i = input_of_array(specs, example, array.name))
      TRY(about(array_label(array), check_example_array(specs[*i], opened.arrays[*i].value_or(NpyArray()))));
  }
  return {};
}

// Builds the inputs that the leading model gets, and gives their values to this one as reference inputs. The request's
// --input options are the leader's. So are its --shape options, unless this model has shapes of its own.
Result<ModelInputs> follow_example(std::span<const InputSpec> specs, const LoadRequest& request,
                                   const GivenArrays& arrays) {
  LoadRequest leading{.inputs = request.inputs, .reference_inputs = request.reference_inputs};
  LoadRequest own{.takes_reference_shapes = request.takes_reference_shapes};
  (request.takes_reference_shapes ? leading : own).shapes = request.shapes;
  const ModelInputs led = TRY(make_inputs(request.example_set.leading_inputs, leading, arrays));
  for (const InputTensor& input : led.inputs) {
    own.reference_inputs.push_back(
        {input.name, input.tensor.dims, load_values(input.tensor, input.quantization, input.buffer.data(), SIZE_MAX)});
  }
  return make_inputs(specs, own);
}

Warnings warnings_about_arrays(const std::vector<std::string_view>& missing, const std::set<std::string>& unused) {
  constexpr size_t most_named = 4;
  const auto some_of = [&](const auto& names) {
    const auto shown = static_cast<ptrdiff_t>(std::min(names.size(), most_named));
    return fmt::format("\"{}\"{}", fmt::join(names.begin(), std::next(names.begin(), shown), "\", \""),
                       names.size() > most_named ? fmt::format(" and {} more", names.size() - most_named) : "");
  };
  Warnings warnings;
  if (!missing.empty()) {
    warnings.push_back(
        Warning{"missing-array", fmt::format("the examples have no array for {}, so the values are those of a run "
                                             "without --inputs; add arrays, or give values with --input",
                                             some_of(missing))});
  }
  if (!unused.empty()) {
    warnings.push_back(
        Warning{"unused-array", fmt::format("the model has no input for the examples' {}; leave such arrays out, "
                                            "because they can count in an example's shape and size",
                                            some_of(unused))});
  }
  return warnings;
}

}  // namespace

Result<ModelInputs> make_example(std::span<const InputSpec> specs, const LoadRequest& request, uint32_t index) {
  const ExampleSet& set = request.example_set;
  const Example& example = set.examples.at(index);
  const OpenExample opened = TRY(open_example(named_inputs(specs, set), set, example));
  return about(example.file, set.leading_inputs.empty() ? make_inputs(specs, request, opened.arrays)
                                                        : follow_example(specs, request, opened.arrays));
}

Result<CheckedExamples> check_examples(std::span<const InputSpec> specs, const LoadRequest& request) {
  const ExampleSet& set = request.example_set;
  const auto named = named_inputs(specs, set);
  const OpenExample first = TRY(open_example(named, set, set.examples.at(0)));
  CheckedExamples checked{.took_reference_inputs = true};
  std::set<std::string> unused;
  for (uint32_t index = 0; index < set.examples.size(); ++index) {
    const Example& example = set.examples[index];
    const OpenExample opened = TRY(open_example(named, set, example));
    TRY(about(example.file, check_example(named, request, example, opened, first)));
    unused.insert(opened.unused.begin(), opened.unused.end());
    if (example.shape != index) continue;
    const ModelInputs made = TRY(make_example(specs, request, index));
    merge_shapes(checked.inputs, {made.inputs.begin(), made.inputs.end()});
    checked.took_reference_inputs &= made.took_reference_inputs;
  }
  if (set.leading_inputs.empty())
    checked.warnings = warnings_about_arrays(inputs_without_data(specs, first.arrays, request), unused);
  return checked;
}

void merge_shapes(std::vector<NamedTensor>& all, const std::vector<NamedTensor>& more) {
  for (size_t i = 0; i < more.size(); ++i) {
    Dims& dims = (i < all.size() ? all[i] : all.emplace_back(more[i])).tensor.dims;
    const Dims& other = more[i].tensor.dims;
    if (dims.size() != other.size()) dims = {-1};
    for (size_t axis = 0; axis < std::min(dims.size(), other.size()); ++axis) {
      if (dims[axis] != other[axis]) dims[axis] = -1;
    }
  }
}

}  // namespace opscope
