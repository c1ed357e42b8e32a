// How a command declares its arguments. Only command.cc sees the parsing library, which is slow to compile.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace opscope {

struct Option {
  std::string names;  // "-o,--output", a word in capitals for a required argument, or "WORD..." for any number
  std::string value;  // what to call its value in the help; empty for a flag
  std::string help;   // empty for a hidden option
  std::function<Result<>(const std::string&)> take;  // called for each occurrence; a failure is a usage error
};

class Command {
 public:
  virtual ~Command() = default;
  virtual std::vector<Option> options() = 0;
  // For a command that runs a program: where to put the words after its options.
  virtual std::vector<std::string>* program() { return nullptr; }
  virtual int execute() = 0;  // returns the exit status
};

struct CommandEntry {
  std::string_view name;
  std::string_view help;  // empty for a hidden command
  std::unique_ptr<Command> (*make)();
  // A command that parses its own arguments sets this instead of `make`.
  int (*pass_on)(std::span<char*> arguments) = nullptr;
};

// Parses the command line and runs the command that it names. Returns the exit status.
int dispatch(std::span<const CommandEntry> commands, int argc, char** argv);

std::unique_ptr<Command> make_run_command();
std::unique_ptr<Command> make_record_command();
std::unique_ptr<Command> make_top_command();
std::unique_ptr<Command> make_report_command();
std::unique_ptr<Command> make_compare_command();
std::unique_ptr<Command> make_tune_command();
std::unique_ptr<Command> make_export_command();
std::unique_ptr<Command> make_fleet_command();
std::unique_ptr<Command> make_machine_command();
std::unique_ptr<Command> make_metrics_command();
std::unique_ptr<Command> make_doctor_command();
int run_bench_command(std::span<char*> words);
int run_fleet_part(std::span<char*> names);

}  // namespace opscope
