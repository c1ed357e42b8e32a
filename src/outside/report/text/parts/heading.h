// The lines above a result's tables. For a profile they say what ran, and give its latency, start-up time and memory.
#pragma once

#include <string>

#include "outside/jobs/report/summarise.h"
#include "outside/report/text/base/output.h"

namespace opscope {

// A label and its facts, such as "Latency" and "median 2.41 ms". A line that is too long breaks between its parts.
struct Line {
  std::string label;
  std::vector<std::string> parts;
};

// Only Markdown includes the warnings. With text, the caller prints them to standard error.
std::string heading(const std::vector<std::string>& title, std::vector<Line> lines, const Warnings& warnings,
                    const Output& output);

std::string heading(const Profile& profile, Detail detail, const Output& output);

// Says where a model ran, unless `target` is empty because it ran on this machine.
void add_target(std::vector<std::string>& parts, const std::string& target);

// Lists the inputs' distinct shapes, up to three of them.
std::string input_shapes(const std::vector<NamedTensor>& inputs);

// A recorded command, cut after the last word that fits on a line.
std::string command_line(const std::vector<std::string>& command);

}  // namespace opscope
