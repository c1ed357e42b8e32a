#include "outside/analysis/workloads/workload_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "outside/analysis/models.h"

namespace opscope {
namespace {

// Adds "-2", "-3" and so on to a name that is taken.
class UniqueNames {
 public:
  std::string take(const std::string& wanted) {
    std::string name = wanted;
    while (!taken_.insert(name).second) name = fmt::format("{}-{}", wanted, ++repeats_[wanted] + 1);
    return name;
  }

 private:
  std::set<std::string> taken_;
  std::map<std::string, int64_t> repeats_;
};

// Makes "net-forward" of "models/net.pte: forward".
std::string short_model_name(std::string_view model) {
  constexpr size_t most_characters = 40;
  constexpr size_t longest_extension = 7;
  model.remove_prefix(model.find_last_of('/') + 1);
  std::string text(model);
  const size_t file_end = std::min(text.find(": "), text.size());
  const size_t dot = text.rfind('.', file_end);
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  if (dot < file_end && dot > 0 && file_end - dot <= longest_extension &&
      std::ranges::all_of(model.substr(dot + 1, file_end - dot - 1), is_lower))
    text.erase(dot, file_end - dot);

  std::string name;
  for (const char letter : text) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '.') {
      name += letter;
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
    if (name.size() == most_characters) break;
  }
  if (name.ends_with('-')) name.pop_back();
  return name.empty() ? "model" : name;
}

struct SizeRange {
  int64_t least = INT64_MAX;
  int64_t most = -1;
};

// Such as "16-tokens" or "17-32-tokens".
std::string name_of_sizes(SizeRange sizes, std::string_view unit) {
  if (sizes.least < sizes.most) return fmt::format("{}-{}-{}", sizes.least, sizes.most, unit);
  return fmt::format("{}-{}", sizes.most, sizes.most == 1 ? unit.substr(0, unit.size() - 1) : unit);
}

}  // namespace

void name_workloads(Trace& trace) {
  std::vector<SizeRange> sizes(trace.workloads.size());
  for (const Run& run : trace.runs) {
    SizeRange& range = sizes[run.workload];
    if (const auto size = trace.work_of(run).size) range = {std::min(range.least, *size), std::max(range.most, *size)};
  }
  std::map<uint32_t, int> workloads_of_model;
  std::map<std::string_view, int> models_in_phase;
  for (const Workload& workload : trace.workloads) {
    ++workloads_of_model[workload.model];
    ++models_in_phase[workload.phase];
  }

  // A runtime may count each phase as a model, and those share a name.
  std::map<uint32_t, std::string> model_labels;
  std::map<std::string_view, UniqueNames> labels_by_phase;
  for (const Workload& workload : trace.workloads) {
    if (model_labels.contains(workload.model)) continue;
    const std::string label = workload.model == 0
                                  ? "runs"
                                  : short_model_name(without_phase(trace.sites[workload.model].name, workload.phase));
    const bool is_one_phase = workloads_of_model[workload.model] == 1;
    model_labels[workload.model] = labels_by_phase[is_one_phase ? workload.phase : ""].take(label);
  }

  // The phases choose first, so that they keep their plain names.
  UniqueNames names;
  for (Workload& workload : trace.workloads) {
    if (workload.phase.empty()) continue;
    const std::string prefix = models_in_phase[workload.phase] > 1 ? model_labels[workload.model] + ":" : "";
    workload.name = names.take(prefix + std::string(workload.phase));
  }
  std::map<uint32_t, int> unsized;
  for (size_t i = 0; i < trace.workloads.size(); ++i) {
    Workload& workload = trace.workloads[i];
    if (!workload.phase.empty()) continue;
    const std::string& model = model_labels[workload.model];
    if (workloads_of_model[workload.model] == 1) {
      workload.name = names.take(trace.workloads.size() == 1 && workload.model == 0 ? "all" : model);
      continue;
    }
    const std::string own = sizes[i].most >= 0 ? name_of_sizes(sizes[i], workload.size_unit)
                                               : fmt::format("group-{}", ++unsized[workload.model]);
    workload.name = names.take(workloads_of_model.size() > 1 ? fmt::format("{}:{}", model, own) : own);
  }
}

}  // namespace opscope
