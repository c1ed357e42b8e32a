// The data that a page holds besides the public JSON. Only the page's scripts read it; page/types.d.ts describes it.
#pragma once

#include <map>
#include <span>
#include <string_view>

#include "outside/report/json/objects.h"

namespace opscope {

inline constexpr size_t longest_name = 100;  // in bytes, for the names that are not in the public JSON

// The files of page/, joined into one document. cmake/EmbedPage.cmake generates this function.
std::string_view page_template();

// The public JSON of a profile within a page's limits, with a few more fields in its rows and blocks.
struct PageProfile {
  Json result;
  std::map<uint32_t, size_t> row_of_site;  // the index in "ops" of a site's row, or of the row that it was merged into
  std::vector<std::string> notes;          // what was merged or left out
};

PageProfile page_profile(const Profile& profile, size_t most_rows, size_t most_bytes);

// The public JSON of a comparison with at most `most_layers` of its layers, and a few more fields.
Json page_comparison(const Difference& found, size_t most_layers, std::vector<std::string>& notes);

// Keeps the `most_blocks` of a document's "blocks" that have the most time. Each of them, and each item of the list
// that `rows` names, gets the index of the block that holds it.
void link_blocks(Json& document, const char* rows, size_t most_blocks, std::vector<std::string>& notes);

// The times of the runs that the profile's latency summarises, as histograms and series. There is one item for each
// main workload and one for all others, or a single one if the profile has only one workload.
Json page_runs(const Trace& trace, const Profile& profile, Counting counting);

struct PageTimeline {
  Json json;                    // null when the trace has only totals and no spans
  std::vector<uint32_t> sites;  // the site of each label, or 0 for a run

  // For each label, the index of its row in `profile`, or -1.
  Json rows_in(const PageProfile& profile) const;
};

// The timeline's labels take their names from the rows of `whole`, where they can.
PageTimeline page_timeline(const Trace& trace, std::span<const WorkloadUse* const> workloads, const PageProfile& whole);

// Escapes control characters, and cuts the middle out of a text that is longer than `max_bytes`.
std::string page_text(std::string_view text, size_t max_bytes);

// Serialises `json` for a <script> element. Every "<" is escaped, so no name from a model can close the element.
std::string script_json(const Json& json);

// Drops null fields, escapes control characters, and shortens texts and lists until `json` takes at most `most_bytes`.
// Returns notes for the reader on what was cut.
std::vector<std::string> fit_for_page(Json& json, size_t most_bytes);

}  // namespace opscope
