#include "outside/report/html/page.h"

#include <algorithm>

#include "common/base/units.h"
#include "outside/report/html/page_parts.h"
#include "outside/report/json/run_arguments.h"

namespace opscope {
namespace {

constexpr size_t most_listed_rows = 3000;
constexpr size_t most_listed_blocks = 1000;
constexpr size_t most_workloads = 8;  // page/style.css has as many colours

// The workloads get the room that the result and the timeline leave, which keeps a page under 10 MB.
constexpr size_t bytes_of_result = 3'500'000;
constexpr size_t bytes_of_workloads = 3'000'000;
constexpr size_t bytes_of_all_three = 9'300'000;
constexpr size_t bytes_of_a_row = 1000;  // with its shapes, and names of a usual length

// Fills the template. The caller must have limited the size of `result` and of `parts`.
std::string filled_page(std::string_view kind, Json result, const std::vector<std::string>& notes, Json parts) {
  set_fields(parts, {{"kind", kind}, {"version", OPSCOPE_VERSION}, {"notes", notes}});
  parts["result"] = std::move(result);
  constexpr std::string_view mark = "@DATA@";
  std::string text(page_template());
  return text.replace(text.find(mark), mark.size(), script_json(parts));
}

// The same, but `result` is cut to fit here.
std::string page(std::string_view kind, Json result, std::vector<std::string> notes = {}, Json parts = Json::object()) {
  std::ranges::move(fit_for_page(result, bytes_of_result), std::back_inserter(notes));
  return filled_page(kind, std::move(result), notes, std::move(parts));
}

// The profiles of a sweep, which share the room of one.
Json page_points(std::span<const SweptProfile> sweep, std::vector<std::string>& notes) {
  const size_t count = std::max<size_t>(sweep.size(), 1);
  return list(sweep, [&](const SweptProfile& point) {
    PageProfile own = page_profile(point.profile, most_listed_rows / count, bytes_of_result / count);
    if (!own.notes.empty()) notes = std::move(own.notes);
    own.result["varied"] = settings_json(point.varied);
    return std::move(own.result);
  });
}

}  // namespace

std::vector<const WorkloadUse*> main_workloads(const Profile& profile) {
  if (profile.workloads.size() < 2) return {};
  return longest_workloads(profile.workloads, most_workloads);
}

std::string page_of(const Profile& profile, const Trace& trace, Counting counting, std::span<const Profile> alone) {
  const std::vector<const WorkloadUse*> main = main_workloads(profile);
  PageProfile whole = page_profile(profile, most_listed_rows, bytes_of_result);
  PageTimeline timeline = page_timeline(trace, main, whole);
  size_t room = 0;
  if (!alone.empty()) {
    const size_t used = script_json(whole.result).size() + script_json(timeline.json).size();
    room = std::min(bytes_of_workloads, bytes_of_all_three - std::min(used, bytes_of_all_three)) / alone.size();
  }
  Json views = Json::array();
  for (const WorkloadUse& use : profile.workloads) {
    const auto own = std::ranges::find_if(
        alone, [&](const Profile& other) { return !other.workloads.empty() && other.workloads[0].index == use.index; });
    if (own == alone.end()) continue;
    const std::string name = page_text(use.name, longest_name);
    const PageProfile view = page_profile(*own, room / bytes_of_a_row, room);
    for (const std::string& note : view.notes) whole.notes.push_back(fmt::format("Workload {}: {}", name, note));
    views.push_back(object({{"workload", use.index}, {"result", view.result}, {"label_rows", timeline.rows_in(view)}}));
  }
  if (!main.empty() && main.size() < profile.workloads.size())
    whole.notes.push_back(fmt::format("The switch has the {} workloads with the most time.", main.size()));
  Json parts = object({{"label_rows", timeline.rows_in(whole)}, {"runs", page_runs(trace, profile, counting)}});
  parts["timeline"] = std::move(timeline.json);
  parts["views"] = std::move(views);
  return filled_page("profile", std::move(whole.result), whole.notes, std::move(parts));
}

std::string page_of(const Difference& found) {
  std::vector<std::string> notes;
  Json result = page_comparison(found, most_listed_rows, notes);
  link_blocks(result, "layers", most_listed_blocks, notes);
  return page("compare", std::move(result), std::move(notes));
}

std::string page_of(const Tuning& tuning) {
  Json result = tuning_json(tuning);
  set_fields(result, {{"model_name", tuning.start.model},
                      {"runtime", tuning.runtime + " " + tuning.runtime_version},
                      {"settings", tuning.settings()},
                      {"command", run_command_line(tuning.best)}});
  return page("tune", std::move(result));
}

std::string page_of(std::span<const SweptProfile> sweep) {
  std::vector<std::string> notes;
  const Json points = page_points(sweep, notes);
  return page("sweep", object({{"sweep", points}}), std::move(notes));
}

std::string page_of(const Ranking& ranking) {
  constexpr size_t most_wins = 10;  // of each runtime, so that the table shows every runtime without being opened
  std::vector<std::string> notes;
  Json result = ranking_json(ranking, page_points(ranking.sweep, notes), largest_wins(ranking.blocks, most_wins));
  result["ranking"]["conclusion"] = ranking.conclusion();
  return page("sweep", std::move(result), std::move(notes));
}

std::string page_of(const Fleet& fleet) {
  Json result = fleet_json(fleet, fleet.operators);
  result["title"] = fmt::format("{} · {}", fleet.folder, plural(fleet.files, "file"));
  std::vector<std::string> notes;
  link_blocks(result, "ops", most_listed_blocks, notes);
  return page("profile", std::move(result), std::move(notes));
}

std::string plain_page(std::string_view title, std::string_view text) {
  return page("plain", object({{"title", title}}), {}, object({{"text", text}}));
}

}  // namespace opscope
