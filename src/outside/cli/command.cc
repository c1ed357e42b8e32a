#include "outside/cli/command.h"

#include <CLI/CLI.hpp>

#include "common/base/text.h"
#include "outside/cli/console.h"

namespace opscope {
namespace {

void declare(CLI::App& app, const Option& option) {
  const auto take = [option](const std::string& value) {
    if (const auto taken = option.take(value); !taken) throw CLI::ValidationError(option.names, taken.error().message);
  };
  const auto take_all = [take](const CLI::results_t& values) {
    std::ranges::for_each(values, take);
    return true;
  };
  if (option.names.ends_with("...")) {
    app.add_option(option.names.substr(0, option.names.find('.')), take_all, option.help)
        ->type_name("")
        ->expected(-1)
        ->allow_extra_args()
        ->take_all();
  } else if (!option.names.starts_with('-')) {
    app.add_option_function<std::string>(option.names, take, option.help)->type_name("")->required();
  } else if (option.value.empty()) {
    app.add_flag_callback(option.names, [take] { take(""); }, option.help);
  } else {
    CLI::Option* added = app.add_option(option.names, take_all, option.help)->type_name(option.value)->take_all();
    if (option.help.empty()) added->group("");
  }
}

// Copies the user's program and its arguments into `program`, so that the parser cannot split or reinterpret them. They
// start after "--", or at the first word that is neither an option nor its value. Returns the parser's new argc.
int take_program(std::span<char*> words, const std::vector<Option>& options, std::vector<std::string>& program) {
  const auto takes_value = [&](std::string_view word) {
    return std::ranges::any_of(options, [&](const Option& option) {
      return !option.value.empty() && std::ranges::count(split(option.names, ','), word) != 0;
    });
  };
  size_t ours = 2;
  while (ours < words.size() && words[ours][0] == '-' && std::string_view(words[ours]) != "--")
    ours = std::min(ours + (takes_value(words[ours]) ? 2 : 1), words.size());
  const auto rest = words.subspan(ours + (ours < words.size() && words[ours][0] == '-' ? 1 : 0));
  program.assign(rest.begin(), rest.end());
  return static_cast<int>(ours);
}

}  // namespace

int dispatch(std::span<const CommandEntry> commands, int argc, char** argv) {
  CLI::App app("Says where a model's inference time goes.", "opscope");
  app.set_version_flag("--version", "opscope " OPSCOPE_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Start with: opscope run builtin:mobilenet_v2");
  std::vector<std::pair<CLI::App*, std::unique_ptr<Command>>> declared;
  for (const CommandEntry& entry : commands) {
    if (entry.pass_on != nullptr && argc > 1 && entry.name == argv[1])
      return entry.pass_on(std::span(argv, argc).subspan(2));
    if (entry.help.empty()) continue;
    CLI::App* parser = app.add_subcommand(std::string(entry.name), std::string(entry.help))->footer("");
    if (entry.make == nullptr) continue;
    Command& command = *declared.emplace_back(parser, entry.make()).second;
    const std::vector<Option> options = command.options();
    for (const Option& option : options) declare(*parser, option);
    if (command.program() == nullptr) continue;
    parser->footer("The program and its arguments come last: -- PROGRAM [ARGS]");
    if (argc > 1 && entry.name == argv[1]) argc = take_program(std::span(argv, argc), options, *command.program());
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    const std::string command = app.get_subcommands().empty() ? "" : " " + app.get_subcommands()[0]->get_name();
    return print_error({ErrorId::usage, error.what(), fmt::format("see: opscope{} --help", command)}, exit_usage);
  }
  for (const auto& [parser, command] : declared) {
    if (parser->parsed()) return command->execute();
  }
  std::cerr << app.help();
  return exit_usage;
}

}  // namespace opscope
