#include "outside/import/xla/scopes.h"

#include "common/base/text.h"
#include "outside/trace/path_sites.h"

namespace opscope::xla {
namespace {

// Splits at each '/' that is outside brackets. An instruction that replaces several lists their names with a ';'
// between them, and the first is taken. A scope's name may have a bracket that never closes; brackets are then text.
std::vector<std::string_view> parts_of(std::string_view name) {
  const auto count = [&](char bracket) { return std::ranges::count(name, bracket); };
  const bool brackets_nest = count('(') + count('[') == count(')') + count(']');
  std::vector<std::string_view> parts;
  size_t begin = 0;
  size_t at = 0;
  for (int depth = 0; at < name.size() && (depth > 0 || name[at] != ';'); ++at) {
    if (brackets_nest && (name[at] == '(' || name[at] == '[')) ++depth;
    if (name[at] == ')' || name[at] == ']') depth = std::max(depth - 1, 0);
    if (name[at] != '/' || depth > 0) continue;
    parts.push_back(name.substr(begin, at - begin));
    begin = at + 1;
  }
  parts.push_back(name.substr(begin, at - begin));
  return parts;
}

// A transformation wraps the next scope, as in "transpose(jvp(mlp))". A compiled function is no scope, because most
// are a library's, such as "jit(relu)".
std::string_view without_transformations(std::string_view part) {
  while (part.ends_with(')')) {
    const std::string_view wrapper = part.substr(0, part.find('('));
    if (one_of(wrapper, {"jit", "pjit", "pmap", "xla_pmap"})) return {};
    if (!one_of(wrapper, {"jvp", "transpose", "vmap", "remat", "custom_jvp", "custom_vjp", "shmap"})) break;
    part = part.substr(wrapper.size() + 1, part.size() - wrapper.size() - 2);
  }
  return part;
}

bool is_added_by_framework(std::string_view part) {
  return one_of(part, {"closed_call", "core_call", "checkpoint", "rematted_computation", "custom_jvp_call",
                       "custom_vjp_call", "shard_map", "while"}) ||
         contains(part, "->") ||  // the formula of an einsum
         part.starts_with("PartitionedCall") || part.starts_with("StatefulPartitionedCall");
}

// Whether two parts name a control-flow operator and one of its bodies.
bool is_body_of(std::string_view outer, std::string_view inner) {
  return (one_of(outer, {"while", "scan"}) && one_of(inner, {"body", "cond", "body_pred"})) ||
         (outer == "cond" && inner.starts_with("branch_"));
}

}  // namespace

std::string path_in_source_name(std::string_view name) {
  std::vector<std::string_view> parts = parts_of(name.substr(0, 4 * longest_path_bytes));
  parts.pop_back();  // the operator's own name
  std::string path;
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::string_view part = without_transformations(parts[i]);
    if (i + 1 < parts.size() && is_body_of(part, parts[i + 1])) {
      ++i;
    } else if (!is_added_by_framework(part)) {
      path = nested_path(path, part);
    }
  }
  return path;
}

}  // namespace opscope::xla
