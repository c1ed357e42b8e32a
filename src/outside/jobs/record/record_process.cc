// `opscope record --pid`.

#include <thread>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/tracefile/clock.h"
#include "outside/attach/attachment.h"
#include "outside/jobs/destination.h"
#include "outside/jobs/record/live_recording.h"
#include "outside/jobs/record/record.h"
#include "outside/jobs/record/resident_meter.h"
#include "outside/machine/conditions/meter.h"
#include "outside/machine/conditions/working_core.h"
#include "outside/machine/machine.h"
#include "outside/measure/installation.h"
#include "outside/measure/interrupt.h"

namespace opscope {
namespace {

// The spool is in memory, and counts towards the limit of the process's container.
constexpr uint64_t largest_backlog_in_memory = 64 << 20;

Recording describe_process(pid_t process, bool uses_device) {
  // As with --delay, no run is then taken for warm-up.
  Recording recording{.delay_ns = 1, .attached_to = process};
  const std::string command = read_text(fmt::format("/proc/{}/cmdline", process));
  for (const std::string_view word : split(command, '\0')) recording.command.emplace_back(word);
  while (!recording.command.empty() && recording.command.back().empty()) recording.command.pop_back();
  if (uses_device)
    recording.warnings.add(
        Warning{"late-start", "work on a GPU is seen only if the program is started under opscope record"});
  return recording;
}

// opscope's own quota is not that of a process in another cgroup.
Machine describe_machine_of(pid_t process) {
  Machine machine = describe_machine();
  if (read_text(fmt::format("/proc/{}/cgroup", process)) != read_text("/proc/self/cgroup")) machine.cpu_quota.reset();
  return machine;
}

void wait_while(int64_t until_ns, const std::function<bool()>& goes_on) {
  while (interrupt_count() == 0 && goes_on() && now_ns() < until_ns)
    std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(until_ns - now_ns(), 50 * millisecond_ns)));
}

Result<Trace> attach_and_record(const RecordOptions& options, const Path& destination,
                                const std::function<bool()>& goes_on) {
  const pid_t process = *options.process;
  const Path agent = TRY(installed_file("libopscope.so.1"));
  SpoolOffer offer = TRY(load_agent(process, agent, options.modules));
  Spool spool =
      TRY(Spool::create_in(std::move(offer.file), spool_size(options, destination, largest_backlog_in_memory)));
  spool.file().set_enabled(false);
  Recording recording = describe_process(process, offer.uses_device);
  Machine machine = describe_machine_of(process);
  const auto live = TRY(LiveRecording::create(std::move(spool), options, destination, recording, machine));
  const int spool_file = live->spool().file().descriptor();
  std::optional<Attachment> attachment(std::in_place, spool_file, live->spool().header());
  TRY(live->start([&] { return attachment->wait_until_recording(process); }));

  if (options.samples_code) live->sample_code(process, 0);
  UnrecordedProcesses unrecorded(process, spool_file, true);
  ConditionsMeter conditions_meter([&] { return busiest_core_of(process); });
  ResidentMeter resident_meter;
  wait_while(options.duration_ns ? now_ns() + *options.duration_ns : INT64_MAX, [&] {
    conditions_meter.sample_if_due();
    unrecorded.look_if_due();
    resident_meter.sample_if_due(unrecorded.running());
    // Only a flight recorder goes on after its spool has been full.
    const tracefile::Header& header = live->spool().header();
    const bool has_stopped =
        tracefile::observe(header.full) != 0 || (!options.last_ns && tracefile::observe(header.stopped) != 0);
    return goes_on() && is_running(process) && !has_stopped;
  });
  machine.conditions = std::move(conditions_meter).finish();
  recording.resident = resident_meter.largest();
  return live->finish(recording, machine, unrecorded, [&] { attachment.reset(); });
}

}  // namespace

Result<Trace> record_process(const RecordOptions& options, const std::function<bool()>& goes_on) {
  const Path destination = TRY(destination_of(options.output, {}));
  TRY(check_replaceable(destination));
  catch_interrupts();
  wait_while(now_ns() + options.delay_ns, [&] { return is_running(*options.process); });
  if (interrupt_count() != 0) return fail(ErrorId::interrupted, "interrupted before recording began");
  auto trace = about(fmt::format("process {}", *options.process), attach_and_record(options, destination, goes_on));
  if (!trace && trace.error().hint.empty()) trace.error().hint = "start the program under opscope record instead";
  return trace;
}

}  // namespace opscope
