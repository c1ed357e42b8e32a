// A dialect is a vocabulary of operator types. It gives each type's kind and cost, and answers the questions that
// the rest of the command would otherwise answer from a type's spelling.
//
// A runtime lists the dialects that it defines in its descriptor. Its probe may instead put the name of an existing
// dialect, such as "onnx", on its sites.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/graph/traffic.h"
#include "common/tracefile/records.h"

namespace opscope {

struct Runtime;

// The cost of one call, worked out from its shapes alone.
struct ShapeCost {
  std::optional<int64_t> macs;
  std::optional<Traffic> traffic;
  // The kind that the shapes show, such as depthwise_conv. A row takes it if all calls that give a kind agree.
  std::optional<Kind> kind;
};

// How to compute the cost of a site's calls when the site has no layer in a source model.
struct Costing {
  ShapeCost (*cost_of_call)(const Site&, const Shapes&) = nullptr;  // null when the cost cannot be known
  ElementType precision = ElementType::unknown;                     // the element type of the arithmetic
  ElementType stored_as = ElementType::unknown;                     // the type of its weights
  bool first_input_is_weights = false;
  bool reports_bytes = true;  // if false, the bytes are used for the roofline bound but are not shown
};

// The work that one call gives to a device's kernels.
struct DeviceCost {
  std::optional<int64_t> macs;  // without those that its kernels are known to skip, as under a causal mask
  std::optional<int64_t> bytes;
  ElementType precision = ElementType::unknown;  // the type of the factors
  bool may_skip_macs = false;                    // `macs` is only the most that it could be
};

// The defaults of a Dialect's members. A dialect's own functions may fall back on them.
namespace dialect_defaults {

inline Kind kind_of(std::string_view /*type*/) { return Kind::other; }
inline bool never(std::string_view /*type*/) { return false; }
inline size_t main_input(std::string_view /*type*/) { return 0; }

// Counts MACs from the site's kind and its tensors, if the probe recorded outputs or the site is a kernel.
Costing costing_of(const Site& site, const Site& parent, const Shapes& first_call);

// Takes the cost that the site's dialect gives the call on a processor.
DeviceCost device_cost_of(const Site& site, const Site& parent, const Shapes& call);

// Drops any details in parentheses.
std::string_view short_type(std::string_view type);

// The type in lower case, without underscores or anything after a dot.
std::string comparable_type(std::string_view type);

}  // namespace dialect_defaults

// A `costing_of` for a probe that records every tensor of a call, weights included. Unlike the default, it also gives
// the precision and the bytes, so rows get a roofline.
Costing costing_from_all_tensors(const Site& site, const Site& parent, const Shapes& first_call);

// Every member has a default and none may be null, so a new dialect needs only a name and `kind_of`.
struct Dialect {
  using TypeTest = bool (*)(std::string_view type);

  std::string_view name;  // as Site::dialect stores it
  Kind (*kind_of)(std::string_view type) = dialect_defaults::kind_of;
  Costing (*costing_of)(const Site& site, const Site& parent, const Shapes& first_call) = dialect_defaults::costing_of;
  DeviceCost (*device_cost_of)(const Site& site, const Site& parent,
                               const Shapes& call) = dialect_defaults::device_cost_of;

  // Whether a type of Kind::other is known to have no MACs of its own. The MACs of any other such type are unknown.
  TypeTest multiplies_nothing = dialect_defaults::never;

  // Whether one site stands for all calls of the type, as in an eager framework, and not for one node of a graph.
  TypeTest shares_sites = dialect_defaults::never;
  // Whether an operator of this type has MACs and may call another that has them too. Only the innermost call counts.
  TypeTest nests_macs = dialect_defaults::never;
  // Whether a call of the type runs several layers, as a fused transformer block does.
  TypeTest holds_several_layers = dialect_defaults::never;
  // Whether the type only converts an input for the next operator. `compare` counts its time with that operator.
  TypeTest prepares_next_input = dialect_defaults::never;

  // Whether the type is a collective operation, in which one rank of a distributed job waits for the others.
  TypeTest is_collective = dialect_defaults::never;

  // Whether the type stands for compiling the model. A run that holds one is warm-up.
  TypeTest is_compilation = dialect_defaults::never;

  // Whether the type is a call that hands a part of the model to a delegate.
  TypeTest is_delegate = dialect_defaults::never;
  // Whether the dialect belongs to a library that other runtimes use as a delegate.
  bool runs_inside_delegates = false;

  // The type of the scope around one step of a language model. The step's first input is its batch of tokens.
  std::string_view step_type;
  // The type of the sites that stand for a transformer's blocks. They are the parents of the blocks' operators.
  std::string_view block_type;

  // Shortens a type for display in a narrow column.
  std::string_view (*short_type)(std::string_view type) = dialect_defaults::short_type;
  // The position of the input whose shape best describes a call. It is not 0 when a bias comes first.
  size_t (*main_input)(std::string_view type) = dialect_defaults::main_input;
  // A spelling that is equal for the same operator in different dialects, such as "relu".
  std::string (*comparable_type)(std::string_view type) = dialect_defaults::comparable_type;
};

// Never fails. An unknown name, as in a trace from a later release, gives a dialect that knows no kinds and no costs.
const Dialect& dialect_named(std::string_view name);

// The runtime whose descriptor defines the dialect. Null for the plain dialect and for an unknown one.
const Runtime* runtime_of_dialect(std::string_view name);

// The functions below take anything that has a type and a dialect, such as a Site, a SourceLayer or a Row.
template <class T>
concept TypedInDialect = requires(const T& typed) {
  std::string_view(typed.dialect);
  std::string_view(typed.type);
};

const Dialect& dialect_of(const TypedInDialect auto& typed) { return dialect_named(typed.dialect); }

bool is_delegate_call(const TypedInDialect auto& typed) { return dialect_of(typed).is_delegate(typed.type); }

bool is_language_model_step(const TypedInDialect auto& typed) {
  return !typed.type.empty() && typed.type == dialect_of(typed).step_type;
}

bool is_transformer_block(const TypedInDialect auto& typed) {
  return !typed.type.empty() && typed.type == dialect_of(typed).block_type;
}

std::string_view short_type_of(const TypedInDialect auto& typed) { return dialect_of(typed).short_type(typed.type); }

// Returns a site's kind from its type alone. A row's kind may be more specific, because it also uses the shapes.
inline Kind kind_of_site(const Site& site) { return dialect_of(site).kind_of(site.type); }

// Whether an operator of this `kind` may multiply although its kind does not say so: it was compiled, or it has no kind
// and its dialect does not list it as multiplying nothing.
bool is_of_unknown_type(const TypedInDialect auto& typed, Kind kind) {
  return kind == Kind::compiled || (kind == Kind::other && !dialect_of(typed).multiplies_nothing(typed.type));
}

// Whether the site stands for every call of an operator type, and not for one node of a graph.
inline bool is_shared_site(const Site& site) {
  return site.level == Level::op && site.name == site.type && dialect_of(site).shares_sites(site.type);
}

// The element type of the first input whose type is known. Most dialects take it as the operator's precision.
ElementType first_known_input_type(const Shapes& shapes);

}  // namespace opscope
