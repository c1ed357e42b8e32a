// The opscope command.

#include <malloc.h>

#include <array>
#include <exception>

#include "outside/cli/command.h"
#include "outside/cli/console.h"
#include "outside/jobs/serve/serve.h"
#include "outside/targets/remote/message.h"

int main(int argc, char** argv) {
  using namespace opscope;
  static constexpr auto commands = std::to_array<CommandEntry>({
      {"run", "Profile a model", make_run_command},
      {"record", "Profile any program, unchanged", make_record_command},
      {"top", "Watch a running program's models", make_top_command},
      {"report", "Show a saved trace or another tool's profile", make_report_command},
      {"compare", "Say whether B is faster than A, and which layers changed", make_compare_command},
      {"tune", "Search for the settings that suit a model", make_tune_command},
      {"export", "Write a trace in another tool's format", make_export_command},
      {"fleet", "Summarise a folder of any number of traces", make_fleet_command},
      {"fleet-part", "", nullptr, run_fleet_part},
      {serve_command, "", nullptr,
       [](std::span<char*> arguments) {
         const auto served = serve_job(arguments);
         return served ? 0 : print_error(served.error());
       }},
      {"bench", "Run the model benchmark suite", nullptr, run_bench_command},
      {"metrics", "List, plan and evaluate GPU hardware metrics", make_metrics_command},
      {"machine", "Measure this machine's peaks", make_machine_command},
      {"doctor", "Say which runtimes can be used here", make_doctor_command},
  });
  // By default, glibc keeps up to 64 MB of freed lists resident, on top of the next analysis's own.
  constexpr int large_list_bytes = 8 << 20;
  mallopt(M_MMAP_THRESHOLD, large_list_bytes);
  mallopt(M_TRIM_THRESHOLD, large_list_bytes);
  // Catching unwinds the stack, which ends the workers and removes the scratch files.
  try {
    return dispatch(commands, argc, argv);
  } catch (const std::bad_alloc&) {
    return print_error({ErrorId::out_of_memory, "out of memory", "measure for less time, or use a machine with more"});
  } catch (const std::exception& error) {
    return print_error({ErrorId::internal, error.what()});
  }
}
