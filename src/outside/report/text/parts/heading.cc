#include "outside/report/text/parts/heading.h"

#include <map>

#include "common/base/text.h"
#include "common/base/units.h"
#include "outside/analysis/total_macs.h"
#include "outside/machine/machine.h"
#include "outside/report/text/base/figures.h"
#include "outside/report/text/base/terminal.h"
#include "outside/report/text/parts/conditions.h"
#include "outside/report/text/parts/generation.h"
#include "outside/report/text/parts/memory.h"
#include "outside/report/text/parts/profile_tables.h"
#include "outside/runtimes/runtime.h"

namespace opscope {
namespace {

using Parts = std::vector<std::string>;

// Lists the types in which more than 5% of the MACs are computed, such as "int8+fp32". "int4 as fp32" means that int4
// weights are converted to fp32 first. The profile does not show the type of every operator.
std::string precision(const Breakdown& breakdown) {
  std::map<std::string, double> macs;
  double total = 0;
  for (const Row& row : breakdown.rows) {
    if (row.level != Level::op) continue;  // A kernel's MACs are already in those of its operator.
    const bool has_blocks = row.stored_as >= first_block_type;
    const bool widened = has_blocks || (bits_of(row.stored_as) != 0 && bits_of(row.stored_as) < bits_of(row.precision));
    std::string name(name_of(row.precision));
    if (widened) name = fmt::format("{} as {}", name_of(row.stored_as), name);
    if (row.precision == ElementType::unknown) name = widened ? fmt::format("{} weights", name_of(row.stored_as)) : "";
    macs[name] += static_cast<double>(row.macs.value_or(0));
    total += static_cast<double>(row.macs.value_or(0));
  }
  std::multimap<double, std::string_view, std::greater<>> ranked;
  for (const auto& [name, count] : macs) {
    if (count > total / 20 && !name.empty()) ranked.emplace(count, name);
  }
  std::string text;
  for (const auto& [count, name] : ranked) text.append(text.empty() ? "" : "+").append(name);
  if (const double unknown = macs[""]; !text.empty() && unknown > total / 20)
    text += fmt::format(", and {} of MACs in an unknown type", format_share(unknown / total));
  return text;
}

std::string macs_text(int64_t macs, bool is_whole) {
  return fmt::format("{}{} MACs", is_whole ? "" : "at least ", format_count(static_cast<double>(macs)));
}

// A mean over runs that do different work describes none of them.
bool do_runs_differ(const Profile& profile) { return profile.models.size() > 1 || profile.workloads.size() > 1; }

Parts title(const Profile& profile) {
  Parts parts = {profile.source.format + " profile"};
  if (const auto& measured = profile.measurement) {
    parts = {measured->model, measured->runtime + " " + measured->runtime_version, precision(profile.breakdown),
             input_shapes(measured->inputs)};
    if (measured->examples.size() > 1) parts.push_back(plural(std::ssize(measured->examples), "example"));
    parts.push_back(plural(measured->threads, "thread"));
    if (const auto cores = profile.machine ? confinement_of(*profile.machine) : std::nullopt)
      parts.back() += " on " + describe_cores(*cores);
    add_target(parts, measured->target);
  }
  if (profile.recording) {
    parts = {command_line(profile.recording->command), fmt::format("{}", fmt::join(profile.runtimes, ", "))};
  }
  const Breakdown& breakdown = profile.breakdown;
  if (const auto& macs = breakdown.known_macs_per_run; (breakdown.macs_per_run || macs > 0) && !do_runs_differ(profile))
    parts.push_back(macs_text(macs.value_or(0), breakdown.macs_per_run.has_value()));
  std::erase(parts, "");
  return parts;
}

std::string overhead(const Ratio& ratio) {
  const std::string adds = "adds " + format_share(ratio.estimate - 1);
  if (!ratio.low || !ratio.high) return adds + " (too few runs for an interval)";
  return fmt::format("{} ({} to {})", adds, format_share(*ratio.low - 1), format_share(*ratio.high - 1));
}

Line profiler_line(const Profile& profile) {
  Line line{"Profiler"};
  const auto& measured = profile.measurement;
  if (measured)
    line.parts.emplace_back(measured->profiler == Profiler::probe ? "opscope's probe" : "the runtime's own");
  if (measured && measured->overhead) {
    line.parts[0] += " " + overhead(*measured->overhead);
  } else {
    line.parts.emplace_back("profiled runs only, so the latency includes an unknown overhead");
  }
  if (measured) line.parts.push_back(plural(profile.breakdown.runs, "profiled run"));
  if (measured && !measured->profiler_reason.empty())
    line.parts.push_back("not the probe: " + measured->profiler_reason);
  return line;
}

Line memory_line(const Profile& profile, Detail detail) {
  const auto bytes = [](int64_t count) { return format_bytes(static_cast<double>(count)); };
  const MemoryGrowth& growth = profile.measurement->memory;
  Line line{"Memory", {fmt::format("+{} at peak", bytes(growth.peak_bytes))}};
  if (detail == Detail::statistics) {
    line.parts.push_back(fmt::format("+{} after load", bytes(growth.after_load_bytes)));
    line.parts.push_back(fmt::format("+{} after one run", bytes(growth.after_first_run_bytes)));
  }
  if (profile.tensors) {
    line.parts.push_back("weights " + bytes(profile.tensors->weights_bytes));
    line.parts.push_back("activations " + bytes(profile.tensors->activations_bytes));
  }
  return line;
}

void add_delegation(std::vector<Line>& all, const Breakdown& breakdown) {
  if (std::ranges::none_of(breakdown.rows, [](const Row& row) { return row.delegated.has_value(); })) return;
  std::vector<Row> undelegated;
  std::ranges::copy_if(breakdown.rows, std::back_inserter(undelegated),
                       [](const Row& row) { return row.delegated == false; });
  if (undelegated.empty()) return all.push_back({"Delegate", {"it has every operator"}});
  double self_ns = 0;
  for (const Row& row : undelegated) self_ns += static_cast<double>(row.self_ns);
  Line line{"Delegate",
            {fmt::format("not delegated: {}, with {} of the time", plural(std::ssize(undelegated), "operator"),
                         share_of(self_ns, breakdown))}};
  for (const Row& group : rows_in_view(undelegated, {.by = GroupBy::type, .top = 2}))
    line.parts.push_back(fmt::format("{} × {} {}", group.operators, group.name,
                                     share_of(static_cast<double>(group.self_ns), breakdown)));
  all.push_back(std::move(line));
}

Line latency_line(const Latency& latency) {
  Line times{"Latency"};
  if (latency.median_ns) times.parts.push_back("median " + duration(latency.median_ns));
  if (latency.p90_ns) times.parts.push_back("p90 " + duration(latency.p90_ns));
  times.parts.push_back(latency.p99_ns ? "p99 " + duration(latency.p99_ns) : "max " + duration(latency.max_ns));
  times.parts.push_back("mean " + duration(latency.mean_ns));
  times.parts.push_back(plural(latency.runs, "run"));
  return times;
}

Line latency_line(const Latency& latency, const Profile& profile) {
  Line line = latency_line(latency);
  if (do_runs_differ(profile))
    line.parts.emplace_back(profile.models.size() > 1 ? "of all models together" : "of all workloads together");
  return line;
}

bool takes_modules_option(std::string_view runtime_name) {
  const Runtime* runtime = find_runtime(runtime_name);
  return runtime != nullptr && runtime->probe && runtime->probe->names_modules;
}

// Says what --modules would add, unless it was given or the program did its work in another runtime.
void add_modules_hint(std::vector<Line>& all, const Profile& profile) {
  const auto can_name_modules = [](const Row& row) {
    const Runtime* runtime = row.level == Level::op ? runtime_of_dialect(row.dialect) : nullptr;
    return runtime != nullptr && takes_modules_option(runtime->name);
  };
  const auto& rows = profile.breakdown.rows;
  const auto is_work_without_module = [&](const Row& row) {
    return row.model.empty() && (!profile.latency || has_macs(row.kind)) && can_name_modules(row);
  };
  const auto is_in_module = [&](const Row& row) { return row.is_in_module() && can_name_modules(row); };
  if (std::ranges::none_of(profile.runtimes, takes_modules_option) || std::ranges::any_of(rows, is_in_module) ||
      std::ranges::none_of(rows, is_work_without_module))
    return;
  all.push_back(
      {"More",
       {fmt::format("record --modules adds {}blocks, and prefill and decoding", profile.latency ? "" : "runs, ")}});
}

// A limit leaves out the operators that have no bound. This says so if they take much of the time.
void add_unbounded_share(Line& limit, double share) {
  constexpr double least_share = 0.1;
  if (share > least_share)
    limit.parts.push_back(fmt::format("operators with {} of the time have no bound", format_share(share)));
}

void add_clusters(std::vector<Line>& all, const Profile& profile) {
  Line line{"Cores"};
  for (const ClusterRuns& part : profile.cluster_runs)
    line.parts.push_back(fmt::format("{} on {}", plural(part.runs, "run"), describe_cores(part.cluster)));
  if (!line.parts.empty()) all.push_back(std::move(line));
}

void add_window(std::vector<Line>& all, const Profile& profile) {
  const auto& life = profile.lifetime;
  if (!life) return;
  const int64_t runs = profile.breakdown.runs;
  Line whole{"Lifetime", {duration(life->duration_ns), plural(life->spans, "span")}};
  if (life->all.runs > 0) {
    whole.parts.back() = plural(life->all.runs, "run");
    whole.parts.push_back(fmt::format("the slowest {} (see --slowest)", duration(life->all.max_ns)));
  }
  all.push_back(std::move(whole));
  const bool has_latency_line = profile.latency && !profile.generation;
  Line window{"Window",
              {fmt::format("the last {}{}", duration(life->window_ns), runs > 0 ? ", with " + plural(runs, "run") : ""),
               fmt::format("it gives all figures{}", has_latency_line ? " but the latency" : "")}};
  if (runs == 0 && life->all.runs > 0) window.parts.back() = "it has no whole run; raise --last or --max-size";
  all.push_back(std::move(window));
}

// Where runs overlap, the latency does not tell the throughput. A language model's is given in tokens.
void add_throughput(std::vector<Line>& all, const Profile& profile) {
  const auto& between = profile.between_runs;
  const auto rate = between ? between->runs_per_second() : std::nullopt;
  if (!rate || between->most_at_once < 2 || profile.generation) return;
  all.push_back({"Rate",
                 {fmt::format("{:.{}f} runs/s", *rate, *rate < 100 ? 1 : 0),
                  fmt::format("up to {} at a time", between->most_at_once)}});
}

void add_time_between_runs(std::vector<Line>& all, const Profile& profile) {
  const auto& between = profile.between_runs;
  if (!between || between->extent_ns <= 0) return;
  const double share = static_cast<double>(between->time_ns) / static_cast<double>(between->extent_ns);
  Line line{"Between",
            {fmt::format("{} outside runs, {} of the time", duration(between->time_ns), format_share(share))}};
  if (share >= 0.1 && !profile.breakdown.sampling && !profile.lifetime)
    line.parts.emplace_back("record --sample says where");
  all.push_back(std::move(line));
}

std::vector<Line> recorded_lines(const Profile& profile) {
  const Breakdown& breakdown = profile.breakdown;
  if (!profile.latency) {
    if (breakdown.rows.empty()) return {};
    std::vector<Line> all = {
        {"Recorded", {duration(breakdown.profiled_ns) + " from the first span to the last; times are totals"}},
        {"Latency", {breakdown.failed_runs > 0 ? "unknown: every run failed" : "unknown: no run is marked"}}};
    add_window(all, profile);
    add_modules_hint(all, profile);
    return all;
  }
  std::vector<Line> all = {latency_line(*profile.latency, profile)};
  if (profile.generation) all.clear();  // Prefill and decoding differ too much to share one latency.
  add_generation(all, profile);
  if (profile.latency->first_ns && !profile.generation)
    all.push_back({"Start-up", {"first run " + duration(profile.latency->first_ns)}});
  add_throughput(all, profile);
  add_time_between_runs(all, profile);
  add_window(all, profile);
  add_clusters(all, profile);
  add_delegation(all, profile.breakdown);
  add_modules_hint(all, profile);
  all.push_back(profiler_line(profile));
  return all;
}

// The total time and MACs of the operators, or of the kernels if the profile has no operators.
Line total_line(const Breakdown& breakdown) {
  const std::optional<int64_t> of_operators = known_macs(breakdown);
  std::optional<int64_t> of_kernels = 0;
  for (const Row& row : breakdown.rows) {
    if (row.level == Level::kernel && has_macs(row.kind)) of_kernels = add(of_kernels, row.macs);
  }
  const int64_t macs = of_operators.value_or(of_kernels.value_or(0));
  Line line{"Total", {duration(breakdown.profiled_ns)}};
  if (std::ranges::max(breakdown.whole_ns) > breakdown.profiled_ns) line.parts[0] += " from the first span to the last";
  if (macs > 0) line.parts.push_back(macs_text(macs, !of_operators || are_all_macs_known(breakdown)));
  return line;
}

// A limit is that of the mean run. A set of examples may differ in size, so that its median run does much less work.
double time_beside_limit(const Profile& profile, const Latency& latency) {
  const bool has_set = profile.measurement && profile.measurement->examples.size() > 1;
  if (has_set && latency.pacing) return per_run(profile.breakdown.profiled_ns, profile.breakdown);
  if (latency.pacing) return static_cast<double>(latency.pacing->service_ns);
  return static_cast<double>(has_set ? latency.mean_ns : latency.median_ns.value_or(latency.mean_ns));
}

std::vector<Line> lines(const Profile& profile, Detail detail) {
  if (profile.recording) return recorded_lines(profile);
  if (!profile.latency) {
    const int64_t runs = profile.breakdown.runs;
    if (runs == 0 && profile.measurement) return {{"Latency", {"unknown: no measured run ended"}}};
    if (runs == 0) {
      std::vector<Line> all = {{"Latency", {"unknown: the file marks no whole run; times are totals"}},
                               total_line(profile.breakdown)};
      add_generation(all, profile);
      return all;
    }
    return {{"Latency", {fmt::format("unknown: the file has only its operators' sums over {}", plural(runs, "run"))}}};
  }
  const Latency& latency = *profile.latency;
  std::vector<Line> all = {latency_line(latency, profile)};
  if (profile.generation && !profile.measurement && do_runs_differ(profile)) all.clear();
  if (const auto& pacing = latency.pacing) {
    all.push_back(
        {"Pacing",
         {fmt::format("{:.4g}/s, counted from when due", second_ns / static_cast<double>(pacing->period_ns)),
          "a run alone " + duration(pacing->service_ns), "longest wait " + duration(pacing->longest_wait_ns)}});
  }
  if (latency.load_ns)
    all.push_back({"Start-up", {"load " + duration(latency.load_ns), "first run " + duration(latency.first_ns)}});
  add_generation(all, profile);
  if (profile.measurement) all.push_back(memory_line(profile, detail));
  if (const auto& bound_ns = profile.breakdown.bound_ns) {
    const double share = *bound_ns / std::max(time_beside_limit(profile, latency), 1.0);
    all.push_back({"Limit",
                   {fmt::format("{} at this machine's peaks; the model runs at {} of that speed",
                                format_duration(*bound_ns), format_share(share))}});
    if (is_mostly_unbounded(profile.breakdown)) all.back().parts = {"unknown"};
    add_unbounded_share(all.back(), unbounded_share(profile.breakdown));
  }
  add_delegation(all, profile.breakdown);
  all.push_back(profiler_line(profile));
  return all;
}

// Devices work beside the host and beside each other, so their limit is compared with their own time, not a run's.
std::vector<Line> with_device_limit(std::vector<Line> all, const Breakdown& breakdown) {
  RowSums sums;
  for (const Row& row : breakdown.rows) {
    if (row.on_device) merge_members<RowSums>(sums, row);
  }
  if (const auto share = sums.of_peak()) {
    const double measured_ns = per_run(sums.bounded_ns, breakdown);
    all.push_back(
        {"Limit",
         {fmt::format("{} at the GPU's nominal peaks, for {} of kernels ({})", format_duration(*share * measured_ns),
                      format_duration(measured_ns), format_share(*share))}});
    add_unbounded_share(all.back(),
                        unbounded_share(breakdown, [](const Row& row) { return row.device_ns.value_or(0); }));
  }
  return all;
}

Parts converted(Parts parts, std::string (*convert)(std::string_view)) {
  for (std::string& part : parts) part = convert(part);
  return parts;
}

}  // namespace

std::string command_line(const std::vector<std::string>& command) {
  constexpr size_t widest = 76;
  std::string line;
  for (const std::string& word : command) {
    const std::string typed = line.empty() ? shell_word(split(word, '/').back()) : " " + shell_word(word);
    if (!line.empty() && line.size() + typed.size() > widest) return line + " …";
    line += typed;
  }
  return line;
}

void add_target(Parts& parts, const std::string& target) {
  if (!target.empty()) parts.push_back("on " + target);
}

std::string input_shapes(const std::vector<NamedTensor>& inputs) {
  Parts shapes;
  for (const NamedTensor& input : inputs) {
    const std::string shape = format_dims(input.tensor.dims);
    if (!input.tensor.dims.empty() && std::ranges::count(shapes, shape) == 0 && shapes.size() < 4)
      shapes.push_back(shape);
  }
  if (shapes.size() == 4) shapes.back() = "…";
  return fmt::format("{}", fmt::join(shapes, ", "));
}

std::string heading(const Parts& title, std::vector<Line> lines, const Warnings& warnings, const Output& output) {
  if (output.format == Format::markdown) {
    std::string text = fmt::format("### {}\n\n", fmt::join(converted(title, markdown_text), " · "));
    for (const Line& line : lines)
      text += fmt::format("- **{}:** {}\n", line.label, fmt::join(converted(line.parts, markdown_text), "; "));
    for (const Warning& warning : warnings) text += fmt::format("- **Warning:** {}\n", markdown_text(warning.message));
    return text;
  }

  const std::string indent(10, ' ');
  std::string text = styled(flow(converted(title, printable), " · ", output.width), Style::bold, output.colour) + '\n';
  for (Line& line : lines) {
    line.parts[0].insert(0, fmt::format("{:{}}", line.label, indent.size()));
    const std::string flowed = flow(converted(line.parts, printable), "   ", output.width, indent);
    text += styled(line.label, Style::bold, output.colour) + flowed.substr(line.label.size());
  }
  return text;
}

std::string heading(const Profile& profile, Detail detail, const Output& output) {
  std::vector<Line> all = with_device_limit(lines(profile, detail), profile.breakdown.of_runs());
  add_memory(all, profile, detail);
  add_conditions(all, profile);
  if (profile.selection) all.insert(all.begin(), {"Selected", profile.selection->description});
  return heading(title(profile), std::move(all), profile.warnings, output);
}

}  // namespace opscope
