#include "inside/api/session_trace.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/tracefile/device_records.h"
#include "common/tracefile/records.h"
#include "common/tracefile/trace_file.h"

namespace opscope::api {
namespace {

using tracefile::TraceFile;

// Returns the definitions that the spans need, and gives the spans their new ids.
tracefile::Renumbered renumber(SessionEvents& events, const tracefile::Definitions& definitions) {
  std::set<uint32_t> sites;
  std::set<uint32_t> shapes;
  for (const auto& [id, lane] : events.lanes) {
    for (const tracefile::Span& span : lane.spans) sites.insert(span.site), shapes.insert(span.shapes);
  }
  tracefile::Renumbered renumbered(definitions, std::move(sites), shapes);
  for (auto& [id, lane] : events.lanes) renumbered.apply_to(lane.spans);
  return renumbered;
}

// Builds the session's Recording. A session begins in a running program, so its first run is not a warm-up. As with
// `record --delay`, a non-zero `delay_ns` stops the trace's reader from treating that run as one.
Recording recording_of(bool uses_devices, std::string_view missed) {
  utsname system{};
  uname(&system);
  Recording recording{.delay_ns = 1, .architecture = system.machine};
  const std::string command = read_text("/proc/self/cmdline");
  for (const std::string_view word : split(command, '\0')) recording.command.emplace_back(word);
  recording.command.pop_back();
  for (const std::string_view line : split(missed, '\n')) {
    if (!line.empty())
      recording.warnings.add(Warning{"session-incomplete", fmt::format("the session may have missed {}", line)});
  }
  if (uses_devices)
    recording.warnings.add(
        Warning{"session-incomplete", "a session leaves out the work on devices; the trace of opscope record has it"});
  return recording;
}

}  // namespace

Result<> write_session_trace(const SessionReader& reader, SessionEvents events, std::string_view missed,
                             const Path& path) {
  TraceFile file = TRY(TraceFile::create(path.parent_path(), "session", tracefile::header_bytes));
  renumber(events, reader.definitions()).for_each_record([&](const auto& record) { file.append(record); });
  bool uses_devices = false;
  for (const auto& [type, payload] : reader.descriptions()) {
    uses_devices |= type == DeviceQueue::record_type;
    if (type == ProbeStatus::record_type || type == Machine::record_type) file.append(tracefile::Record{type, payload});
  }
  for (const RunUsage& usage : events.usages) file.append(usage);
  for (const std::string& notice : events.notices) file.append(tracefile::Record{DeviceNotice::record_type, notice});
  file.append(recording_of(uses_devices, missed));
  for (const auto& [id, lane] : events.lanes)
    TRY(file.append_spans_ns(static_cast<uint32_t>(getpid()), lane.thread, lane.spans));
  if (events.lanes.empty()) {
    const auto warning = Warning{"nothing-recorded", "nothing ran during the session in a runtime that opscope knows"};
    file.append(DeviceNotice{.message = warning.message, .id = warning.id});
  }
  TRY(file.finish());
  return file.keep_as(path);
}

}  // namespace opscope::api
