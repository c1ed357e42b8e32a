// Findings as a numbered list, in text or Markdown.
#pragma once

#include <span>
#include <string>

#include "outside/findings/findings.h"
#include "outside/report/text/base/output.h"

namespace opscope {

// Every finding, with its evidence and its fix.
std::string render(std::span<const Finding> findings, const Output& output);

// At most `count` findings as text, without their evidence, and a line that says how many more there are.
std::string render_briefly(std::span<const Finding> findings, size_t count, bool with_fixes, const Output& output);

}  // namespace opscope
