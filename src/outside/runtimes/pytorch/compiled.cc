// The dialect of the code that torch.compile and AOTInductor generate, and the findings about compiling.

#include <fmt/format.h>

#include <map>
#include <set>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/graph/inductor_types.h"
#include "outside/findings/context.h"
#include "outside/runtimes/pytorch/parts.h"

namespace opscope::pytorch {
namespace {

using findings::FindingContext;
using findings::Problem;

bool is_compilation(std::string_view type) {
  return type == inductor::compilation_type || type == inductor::recompilation_type;
}

Kind kind_of_compiled(std::string_view type) {
  if (type == inductor::region_type || is_compilation(type)) return Kind::control;
  if (type == inductor::batch_norm_type) return Kind::norm;
  if (!type.starts_with(inductor::kernel_prefix)) return Kind::other;
  const auto* found = std::ranges::find(kind_names, type.substr(inductor::kernel_prefix.size()));
  return found == kind_names.end() ? Kind::compiled : static_cast<Kind>(found - kind_names.begin());
}

ShapeCost cost_of_compiled(const Site& site, const Shapes& shapes) {
  if (!has_macs(kind_of_site(site))) return {.macs = 0};
  if (shapes.arguments.empty() || shapes.arguments[0].values.empty()) return {};
  return {.macs = shapes.arguments[0].values[0]};
}

Costing costing_of_compiled(const Site& site, const Site& /*parent*/, const Shapes& first_call) {
  if (site.level != Level::op) return {};
  return {cost_of_compiled, has_macs(kind_of_site(site)) ? first_known_input_type(first_call) : ElementType::unknown};
}

std::string comparable_without_prefix(std::string_view type) {
  return dialect_defaults::comparable_type(
      type.substr(type.starts_with(inductor::kernel_prefix) ? inductor::kernel_prefix.size() : 0));
}

std::string_view place_in(std::string_view name) { return name.substr(0, name.find(inductor::before_reason)); }

// The sites of this type in their order, leaving out those of models that have no rows.
std::vector<const Site*> events_of_type(const FindingContext& context, std::string_view type) {
  std::set<uint32_t> models = {0};
  for (const Row& row : context.breakdown.rows) models.insert(context.trace.sites[row.site].model);
  std::vector<const Site*> found;
  for (const Site& site : context.trace.sites) {
    if (site.dialect == inductor::dialect && site.type == type && models.contains(site.model)) found.push_back(&site);
  }
  return found;
}

void shorten_evidence(std::vector<std::string>& lines) {
  constexpr size_t most_lines = 2 * findings::max_evidence_lines;
  if (lines.size() <= most_lines + 1) return;
  const std::string rest = fmt::format("and {} more", lines.size() - most_lines);
  lines.resize(most_lines);
  lines.push_back(rest);
}

}  // namespace

Dialect compiled_dialect() {
  return {.name = inductor::dialect,
          .kind_of = kind_of_compiled,
          .costing_of = costing_of_compiled,
          .is_compilation = is_compilation,
          .comparable_type = comparable_without_prefix};
}

// What fusing across the breaks would save is unknown. The saving is only the time of leaving and entering graphs.
std::optional<Problem> graph_breaks(const FindingContext& context) {
  Problem problem;
  std::set<std::string_view> places;
  for (const Site* site : events_of_type(context, inductor::graph_break_type)) {
    if (places.insert(place_in(site->name)).second) problem.evidence.push_back(site->name);
  }
  if (places.empty()) return std::nullopt;
  const std::string_view first = place_in(problem.evidence[0]);
  problem.message = places.size() == 1
                        ? fmt::format("torch.compile breaks the graph at {}", first)
                        : fmt::format("torch.compile breaks the graph in {} places, first at {}", places.size(), first);
  shorten_evidence(problem.evidence);
  const auto is_overhead = [](const Row& row) {
    return row.type == inductor::region_type || row.type == "TorchDynamo Cache Lookup";
  };
  const auto breaks = static_cast<double>(places.size());
  problem.saving_ns = context.ns(context.where(is_overhead)) * breaks / (breaks + 1);
  problem.evidence.emplace_back("the saving leaves out the kernels that one graph could fuse");
  problem.fix =
      "move that code out of the compiled function, or write it with tensors; torch.compile(model, "
      "fullgraph=True) makes each break an error that explains it";
  return problem;
}

std::optional<Problem> recompilations(const FindingContext& context) {
  const std::vector<const Site*> sites = events_of_type(context, inductor::recompilation_type);
  std::map<uint32_t, int64_t> ns_by_site;
  int64_t count = 0;
  for (const Compilation& compilation : context.trace.compilations) {
    if (!std::ranges::binary_search(sites, &context.trace.sites[compilation.site])) continue;
    ns_by_site[compilation.site] = add(ns_by_site[compilation.site], compilation.duration_ns);
    ++count;
  }
  if (ns_by_site.empty()) return std::nullopt;

  Problem problem{.measured = true, .is_paid_once = true};
  bool is_for_shapes = false;
  for (const auto& [site, ns] : ns_by_site) {
    const std::string& name = context.trace.sites[site].name;
    problem.evidence.push_back(fmt::format("{} ({})", name, format_duration(static_cast<double>(ns))));
    problem.saving_ns += static_cast<double>(ns);
    is_for_shapes |= contains(name.substr(place_in(name).size()), "size");
  }
  shorten_evidence(problem.evidence);
  const std::string_view first = place_in(context.trace.sites[ns_by_site.begin()->first].name);
  problem.message = count == 1 ? fmt::format("torch.compile recompiles {}", first)
                               : fmt::format("torch.compile recompiles {} times, beginning with {}", count, first);
  problem.fix = is_for_shapes ? "torch.compile(model, dynamic=True), or torch._dynamo.mark_dynamic on the sizes that "
                                "vary; or run every shape once at start-up"
                              : "keep that value the same in every call, or pass it as a tensor";
  return problem;
}

}  // namespace opscope::pytorch
