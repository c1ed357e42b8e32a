#include "common/runtimes/openvino/ir.h"

#include <boost/property_tree/detail/rapidxml.hpp>
#include <map>

#include "common/base/saturating.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/graph/type_table.h"

namespace opscope::openvino {
namespace {

// The parser behind Boost's read_xml(), which would copy the whole document into a tree of strings.
namespace xml = boost::property_tree::detail::rapidxml;
using Element = xml::xml_node<>;

// The parser recurses, so it must not see more levels than a small stack has room for.
bool is_too_deep(std::string_view text) {
  constexpr int deepest = 200;
  int depth = 0;
  for (size_t at = 0; at + 1 < text.size() && depth <= deepest; ++at) {
    const std::string_view pair = text.substr(at, 2);
    if (pair == "</" || pair == "/>") {
      depth = std::max(depth - 1, 0);
    } else if (pair[0] == '<' && pair != "<?" && pair != "<!") {
      ++depth;
    }
  }
  return depth > deepest;
}

std::vector<const Element*> children(const Element* parent, const char* name) {
  std::vector<const Element*> found;
  if (parent == nullptr) return found;
  for (const Element* child = parent->first_node(name); child != nullptr; child = child->next_sibling(name))
    found.push_back(child);
  return found;
}

std::string_view text_of(const Element* element, const char* attribute) {
  const auto* found = element->first_attribute(attribute);
  return found == nullptr ? std::string_view() : std::string_view(found->value(), found->value_size());
}

// Anything but a count, such as "?" or "1..8", gives -1.
int64_t count_in(std::string_view text) { return std::max<int64_t>(parse_number<int64_t>(text).value_or(-1), -1); }

Tensor tensor_of(const Element* port) {
  Tensor tensor{element_type_named(text_of(port, "precision"))};
  for (const Element* dim : children(port, "dim")) tensor.dims.push_back(count_in({dim->value(), dim->value_size()}));
  return tensor;
}

// The names are separated by commas, and a comma in a name is written as "\,".
std::vector<std::string> names_of(const Element* port) {
  std::vector<std::string> names;
  for (const std::string_view part : split(text_of(port, "names"), ',')) {
    if (!names.empty() && names.back().ends_with('\\')) {
      names.back().back() = ',';
      names.back() += part;
    } else if (!part.empty()) {
      names.emplace_back(part);
    }
  }
  return names;
}

class IrReader {
 public:
  Result<Ir> read(const Element* net) && {
    ir_.name = text_of(net, "name");
    for (const Element* layer : children(net->first_node("layers"), "layer")) add_layer(layer);
    if (ir_.graph.layers.empty()) return fail(ErrorId::bad_model, "it has no layers");
    for (const Element* edge : children(net->first_node("edges"), "edge")) {
      const auto from = outputs_.find({text_of(edge, "from-layer"), text_of(edge, "from-port")});
      const auto to = inputs_.find({text_of(edge, "to-layer"), text_of(edge, "to-port")});
      if (from == outputs_.end() || to == inputs_.end())
        return fail(ErrorId::bad_model, "one of its edges joins a port that does not exist");
      ir_.graph.layers[to->second.first].inputs[to->second.second] = from->second;
    }
    for (const Layer& layer : ir_.graph.layers) {
      if (std::ranges::count(layer.inputs, none) != 0)
        return fail(ErrorId::bad_model, fmt::format("no edge leads to an input of layer \"{}\"", layer.name));
    }
    if (topological_order(ir_.graph).size() != ir_.graph.layers.size())
      return fail(ErrorId::bad_model, "its layers form a cycle");
    return std::move(ir_);
  }

 private:
  using PortId = std::pair<std::string_view, std::string_view>;  // a layer's id, and a port's

  void add_layer(const Element* element) {
    Graph& graph = ir_.graph;
    const auto index = static_cast<int>(graph.layers.size());
    Layer& layer = graph.layers.emplace_back();
    layer.name = text_of(element, "name");
    layer.type = text_of(element, "type");
    for (const Element* data : children(element, "data")) {
      for (const auto* field = data->first_attribute(); field != nullptr; field = field->next_attribute())
        layer.attributes[field->name()].text = field->value();
    }
    for (const Element* port : children(element->first_node("input"), "port")) {
      inputs_[{text_of(element, "id"), text_of(port, "id")}] = {index, layer.inputs.size()};
      layer.inputs.push_back(none);
    }
    for (const Element* port : children(element->first_node("output"), "port")) {
      const auto value = static_cast<int>(graph.values.size());
      const std::string name =
          layer.outputs.empty() ? layer.name : fmt::format("{}:{}", layer.name, layer.outputs.size());
      graph.values.push_back({{name, tensor_of(port), layer.type == "Const"}, index});
      layer.outputs.push_back(outputs_[{text_of(element, "id"), text_of(port, "id")}] = value);
      if (!one_of(layer.type, {"Parameter", "Input"})) continue;
      graph.inputs.push_back(value);
      std::ranges::move(names_of(port), std::back_inserter(ir_.input_names));
    }
    const int64_t size = count_in(layer.attribute("size").text);
    if (layer.type == "Const" && size > 0)
      ir_.weights_bytes = std::max(ir_.weights_bytes, add(count_in(layer.attribute("offset").text), size));
  }

  Ir ir_;
  std::map<PortId, int> outputs_;                    // the value that each writes
  std::map<PortId, std::pair<int, size_t>> inputs_;  // the layer of each, and its position there
};

}  // namespace

// A byte order mark may come first.
bool begins_as_ir(std::string_view bytes) {
  return contains(bytes.substr(0, 4), "<") && contains(bytes.substr(0, 512), "<net ");
}

Result<Ir> parse_ir(std::string_view xml) {
  if (xml.starts_with("\xff\xfe") || xml.starts_with("\xfe\xff"))
    return fail(ErrorId::bad_model, "it is saved as UTF-16, and must be UTF-8");
  if (is_too_deep(xml)) return fail(ErrorId::bad_model, "its XML is nested too deeply");
  std::string text(xml);  // The parser writes into it.
  const auto document = std::make_unique<xml::xml_document<>>();
  try {
    document->parse<xml::parse_validate_closing_tags | xml::parse_trim_whitespace>(text.data());
  } catch (const xml::parse_error& error) {
    const std::string_view before = xml.substr(0, error.where<char>() - text.data());
    return fail(ErrorId::bad_model,
                fmt::format("its XML is damaged in line {}: {}", std::ranges::count(before, '\n') + 1, error.what()));
  }
  const Element* net = document->first_node("net");
  if (net == nullptr) return fail(ErrorId::unknown_format, "it is not an OpenVINO model: it has no <net> element");
  return IrReader().read(net);
}

ElementType element_type_named(std::string_view name) {
  using enum ElementType;
  static const auto* types = new TypeTable<ElementType>{
      {fp32, "f32 fp32"}, {fp16, "f16 fp16"},  {fp64, "f64 fp64"},  {bf16, "bf16"},           {int4, "i4"},
      {int8, "i8"},       {int16, "i16"},      {int32, "i32"},      {int64, "i64"},           {uint2, "u2"},
      {uint4, "u4"},      {uint8, "u8"},       {uint16, "u16"},     {uint32, "u32"},          {uint64, "u64"},
      {string, "string"}, {fp4, "nf4 f4e2m1"}, {fp8e8m0, "f8e8m0"}, {boolean, "bool boolean"}};
  return types->find(lowercase(name)).value_or(unknown);
}

}  // namespace opscope::openvino
