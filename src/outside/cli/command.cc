#include "outside/cli/command.h"

#include <CLI/CLI.hpp>

#include "outside/cli/console.h"

namespace opscope {
namespace {

void declare(CLI::App& app, const Option& option) {
  const auto take = [option](const std::string& value) {
    if (const auto taken = option.take(value); !taken) throw CLI::ValidationError(option.names, taken.error().message);
  };
  if (!option.names.starts_with('-')) {
    app.add_option_function<std::string>(option.names, take, option.help)->type_name("")->required();
  } else if (option.value.empty()) {
    app.add_flag_callback(option.names, [take] { take(""); }, option.help);
  } else {
    const auto take_all = [take](const CLI::results_t& values) {
      std::ranges::for_each(values, take);
      return true;
    };
    app.add_option(option.names, take_all, option.help)->type_name(option.value)->take_all();
  }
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
    CLI::App* parser = app.add_subcommand(std::string(entry.name), std::string(entry.help))->footer("");
    if (entry.make == nullptr) continue;
    for (const Option& option : declared.emplace_back(parser, entry.make()).second->options()) declare(*parser, option);
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    const std::string command = app.get_subcommands().empty() ? "" : " " + app.get_subcommands()[0]->get_name();
    return print_error({error.what(), fmt::format("see: opscope{} --help", command)}, exit_usage);
  }
  for (const auto& [parser, command] : declared) {
    if (parser->parsed()) return command->execute();
  }
  std::cerr << app.help();
  return exit_usage;
}

}  // namespace opscope
