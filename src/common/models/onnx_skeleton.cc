#include "common/models/onnx_skeleton.h"

#include <algorithm>
#include <array>
#include <span>

#include "common/base/wire.h"
#include "common/models/flat_table.h"
#include "common/models/onnx_proto.h"
#include "common/models/onnx_reader.h"

namespace opscope {
namespace {

using namespace onnx_proto;

enum class Message : uint8_t { model, function, graph, node, attribute, tensor, data };

// One field of an `outer` message that holds an `inner` message. Fields that hold `data` are dropped.
struct Nesting {
  Message outer;
  uint32_t field;
  Message inner;
};

constexpr auto nestings = std::to_array<Nesting>({
    {Message::model, model_field::graph, Message::graph},
    {Message::model, model_field::functions, Message::function},
    {Message::function, function_field::node, Message::node},
    {Message::function, function_field::defaults, Message::attribute},
    {Message::graph, graph_field::node, Message::node},
    {Message::graph, graph_field::initializer, Message::tensor},
    {Message::graph, graph_field::sparse_initializer, Message::data},
    {Message::node, node_field::attribute, Message::attribute},
    {Message::attribute, attribute_field::tensor, Message::tensor},
    {Message::attribute, attribute_field::graph, Message::graph},
});

// Whether a field that holds no nested message is copied as it is. Any field that parse_onnx() does not read may be
// large in these three messages, as are a model's training graph and an attribute's list of strings.
bool is_copied(Message message, uint32_t field) {
  switch (message) {
    case Message::model: return field == model_field::ir_version;
    case Message::tensor:
      return field == tensor_field::dims || field == tensor_field::type || field == tensor_field::name;
    case Message::attribute:
      return field == attribute_field::name || field == attribute_field::integer || field == attribute_field::reference;
    default: return true;
  }
}

// Writes an attribute's values, unless they are weights, such as a tree ensemble's nodes or a compiled model. Costs
// depend only on lists with one or two entries for each axis, and on short texts. Of longer values only a hash stays,
// which still shows whether two layers are the same.
void add_values(protozero::pbf_writer& out, Bytes text, const std::vector<int64_t>& integers, int64_t floats) {
  constexpr size_t most_integers = 64;
  constexpr size_t most_text_bytes = 256;
  if (floats != 0) out.add_int64(attribute_field::dropped_floats, floats);
  if (integers.size() > most_integers)
    text = {reinterpret_cast<const char*>(integers.data()), std::span(integers).size_bytes()};
  if (text.size() > most_text_bytes)
    return out.add_string(attribute_field::text, std::to_string(std::hash<Bytes>()(text)));
  if (!text.empty()) out.add_string(attribute_field::text, text.data(), text.size());
  out.add_packed_int64(attribute_field::integers, integers.begin(), integers.end());
}

std::string copy_structure(std::string_view bytes, Message message, int depth) {
  std::string copy;
  if (message == Message::attribute) {
    protozero::pbf_writer out(copy);
    add_values(out, single(bytes, attribute_field::text), integers(bytes, attribute_field::integers),
               count_floats(bytes));
  }
  for (protozero::pbf_reader in(bytes.data(), bytes.size());;) {
    const char* start = in.data().data();
    if (!in.next()) return copy;
    const uint32_t field = in.tag();
    const auto* nesting = std::ranges::find_if(
        nestings, [&](const Nesting& known) { return known.outer == message && known.field == field; });
    const bool nested = nesting != nestings.end() && depth < 4 * onnx_depth_limit;
    if (nested && nesting->inner != Message::data) {
      protozero::pbf_writer(copy).add_message(field, copy_structure(wire::bytes(in), nesting->inner, depth + 1));
      continue;
    }
    in.skip();
    if (!nested && is_copied(message, field)) copy.append(start, in.data().data());
  }
}

void add_weight_files(Bytes bytes, Message message, int depth, std::set<Bytes>& files) {
  if (message == Message::tensor && last_integer(bytes, tensor_field::data_location, 0) == tensor_field::is_external) {
    for (const Bytes entry : repeated(bytes, tensor_field::external_data)) {
      if (single(entry, entry_field::key) == "location") files.insert(single(entry, entry_field::value));
    }
  }
  for (const Nesting& nesting : nestings) {
    if (nesting.outer != message || nesting.inner == Message::data || depth >= 4 * onnx_depth_limit) continue;
    for (const Bytes inner : repeated(bytes, nesting.field)) add_weight_files(inner, nesting.inner, depth + 1, files);
  }
}

// The indices of the fields in the tables of an .ort file, from ort.fbs.
namespace ort {
enum : uint8_t { model_of_session = 1, graph_of_model = 7 };
enum : uint8_t { initializers = 0, nodes = 2, graph_inputs = 5, graph_outputs = 6 };
enum : uint8_t { node_name = 0, domain = 2, node_type = 5, node_inputs = 8, node_outputs = 9, attributes = 10 };
enum : uint8_t { attribute_name = 0, attribute_type = 2, integer = 4, text = 5, body = 7, floats = 8, integers = 9 };
enum : uint8_t { tensor_name = 0, dims = 2, element_type = 3 };
constexpr int32_t integer_attribute = 2, graph_attribute = 5;  // values of `attribute_type`
}  // namespace ort

std::string convert_ort_graph(const FlatTable& graph, int depth);

std::string convert_ort_attribute(const FlatTable& attribute, int depth) {
  std::string converted;
  protozero::pbf_writer out(converted);
  const auto type = attribute.number<int32_t>(ort::attribute_type);
  out.add_string(attribute_field::name, attribute.text(ort::attribute_name));
  add_values(out, attribute.text(ort::text), attribute.numbers<int64_t>(ort::integers),
             static_cast<int64_t>(attribute.count(ort::floats)));
  if (type == ort::integer_attribute) out.add_int64(attribute_field::integer, attribute.number<int64_t>(ort::integer));
  if (type == ort::graph_attribute)
    out.add_message(attribute_field::graph, convert_ort_graph(attribute.table(ort::body), depth + 1));
  return converted;
}

std::string convert_ort_graph(const FlatTable& graph, int depth) {
  FlatGuard::require(depth <= onnx_depth_limit);
  std::string converted;
  protozero::pbf_writer out(converted);
  for (const FlatTable& node : graph.tables(ort::nodes)) {
    protozero::pbf_writer added(out, graph_field::node);
    added.add_string(node_field::name, node.text(ort::node_name));
    added.add_string(node_field::type, node.text(ort::node_type));
    added.add_string(node_field::domain, node.text(ort::domain));
    for (const std::string& name : node.texts(ort::node_inputs)) added.add_string(node_field::input, name);
    for (const std::string& name : node.texts(ort::node_outputs)) added.add_string(node_field::output, name);
    for (const FlatTable& attribute : node.tables(ort::attributes))
      added.add_message(node_field::attribute, convert_ort_attribute(attribute, depth));
  }
  for (const FlatTable& tensor : graph.tables(ort::initializers)) {
    protozero::pbf_writer added(out, graph_field::initializer);
    added.add_string(tensor_field::name, tensor.text(ort::tensor_name));
    added.add_int32(tensor_field::type, tensor.number<int32_t>(ort::element_type));
    for (const int64_t size : tensor.numbers<int64_t>(ort::dims)) added.add_int64(tensor_field::dims, size);
  }
  for (const std::string& name : graph.texts(ort::graph_inputs))
    protozero::pbf_writer(out, graph_field::input).add_string(value_info_field::name, name);
  for (const std::string& name : graph.texts(ort::graph_outputs))
    protozero::pbf_writer(out, graph_field::output).add_string(value_info_field::name, name);
  return converted;
}

std::string convert_ort_model(std::string_view bytes) {
  FlatGuard guard(bytes);
  const std::string graph =
      convert_ort_graph(FlatTable::root(bytes, guard).table(ort::model_of_session).table(ort::graph_of_model), 0);
  std::string converted;
  if (!graph.empty()) protozero::pbf_writer(converted).add_message(model_field::graph, graph);
  return converted;
}

}  // namespace

bool is_ort_file(std::string_view bytes) { return bytes.size() >= 8 && bytes.substr(4, 4) == "ORTM"; }

std::string onnx_skeleton(std::string_view model) {
  try {
    return is_ort_file(model) ? convert_ort_model(model) : copy_structure(model, Message::model, 0);
  } catch (const protozero::exception&) {
    return {};
  } catch (const std::out_of_range&) {
    return {};
  }
}

std::set<std::string_view> weight_files(std::string_view model) {
  std::set<std::string_view> files;
  try {
    if (!is_ort_file(model)) add_weight_files(model, Message::model, 0, files);
  } catch (const protozero::exception&) {
    return {};
  }
  return files;
}

int64_t count_floats(std::string_view attribute) {
  int64_t floats = 0;
  for (protozero::pbf_reader in(attribute.data(), attribute.size()); in.next();) {
    if (in.tag() == attribute_field::dropped_floats)
      return wire::expect(in, protozero::pbf_wire_type::varint).get_int64();
    if (in.tag() == attribute_field::floats && in.wire_type() == protozero::pbf_wire_type::length_delimited) {
      floats += static_cast<int64_t>(wire::bytes(in).size() / sizeof(float));
      continue;
    }
    floats += in.tag() == attribute_field::floats ? 1 : 0;
    in.skip();
  }
  return floats;
}

}  // namespace opscope
