#include "outside/report/json/run_arguments.h"

#include "common/base/text.h"

namespace opscope {

std::vector<std::string> run_arguments(const ModelOptions& options) {
  std::vector<std::string> words = {options.model, "--threads", std::to_string(options.threads)};
  if (!options.cores.empty()) words.insert(words.end(), {"--cores", options.cores});
  if (!options.runtime.empty()) words.insert(words.end(), {"--runtime", options.runtime});
  if (!options.runtime_library.empty()) words.insert(words.end(), {"--runtime-lib", options.runtime_library});
  for (const auto& [flag, settings] :
       {std::pair("--set", &options.settings), {"--shape", &options.shapes}, {"--input", &options.inputs}}) {
    for (const Setting& setting : *settings) words.insert(words.end(), {flag, as_argument(setting)});
  }
  if (!options.examples.empty()) words.insert(words.end(), {"--inputs", options.examples});
  if (!options.target.empty()) words.insert(words.end(), {"--on", options.target});
  return words;
}

std::string run_command_line(const ModelOptions& options) {
  std::string command = "opscope run";
  for (const std::string& word : run_arguments(options)) command += " " + shell_word(word);
  return command;
}

std::string as_argument(const Setting& setting) {
  return setting.key.empty() ? setting.value : setting.key + "=" + setting.value;
}

}  // namespace opscope
