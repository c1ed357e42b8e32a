// Puts the parts of a profile together as text or Markdown, in one layout.
#pragma once

#include <algorithm>
#include <string>

#include "outside/analysis/grouping.h"
#include "outside/jobs/report/summarise.h"
#include "outside/report/text/base/output.h"

namespace opscope {

inline constexpr size_t screen_lines = 24;

// How much of each part an overview shows.
struct ProfileLayout {
  size_t findings;
  size_t kinds;
  size_t least_rows;  // of the hottest layers; more are shown if they fit
  size_t blocks = 0;  // With 0, a model's blocks get a single line.
  bool with_fixes = true;
};

inline size_t count_lines(const std::string& text) { return std::ranges::count(text, '\n'); }

// `has_blocks` says whether the model has a structure that the first screen shows.
std::string render_in_layout(const Profile& profile, const View& view, Detail detail, const Output& output,
                             const ProfileLayout& layout, bool has_blocks);

}  // namespace opscope
