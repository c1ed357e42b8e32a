#include "outside/export/etdump.h"

#include <flatbuffers/flatbuffers.h>

#include <algorithm>

#include "common/base/units.h"
#include "common/graph/instructions.h"
#include "outside/import/etdump_schema.h"
#include "outside/trace/lane_index.h"

namespace opscope {
namespace {

namespace profile_field = etdump::profile_field;
using flatbuffers::FieldIndexToOffset;
using Table = flatbuffers::Offset<flatbuffers::Table>;

constexpr int64_t most_spans = 10'000'000;  // a FlatBuffer is limited to 2 GiB

bool belongs_to_instruction(const Site& site) {
  return instruction_index(site.name, site.type) || is_delegate(site.type) || is_xnnpack(site.type);
}

// ExecuTorch names a kernel without its namespace, as in "add.out". An operator from another runtime keeps the
// namespace, because it has no overload name such as ".out" by which an importer could recognise it.
std::string kernel_name(const Site& site) {
  return std::string(etdump::kernel_prefix) +
         (belongs_to_instruction(site) ? site.type.substr(site.type.rfind(':') + 1) : site.type);
}

class EtdumpWriter {
 public:
  explicit EtdumpWriter(const Trace& trace)
      : trace_(trace),
        all_lanes_(trace, std::ranges::count(trace.runs, 0, &Run::thread),
                   [](const Lane&) { return LaneIndex::Group(); }),
        lanes_by_thread_(trace, trace.runs.size(),
                         [](const Lane& lane) { return LaneIndex::Group(lane.process, lane.thread); }),
        run_name_(std::ranges::any_of(trace.sites, belongs_to_instruction) ? "Execute"
                                                                           : etdump::run_without_instructions) {}

  void add_run(const Run& run) {
    for (const Lane* lane :
         run.thread == 0 ? all_lanes_.lanes_in({}, run) : lanes_by_thread_.lanes_in({run.process, run.thread}, run))
      add_operators(*lane, run);
    add_event(profile_field::name, "Method::execute", -1, run.start_ns, run.end_ns);
    const auto name = builder_.CreateSharedString(run_name_);
    const auto events = builder_.CreateVector(std::exchange(events_, {}));
    const auto start = builder_.StartTable();
    builder_.AddOffset(FieldIndexToOffset(etdump::run_field::name), name);
    builder_.AddOffset(FieldIndexToOffset(etdump::run_field::events), events);
    runs_.emplace_back(builder_.EndTable(start));
  }

  std::string finish() {
    const auto runs = builder_.CreateVector(runs_);
    const auto start = builder_.StartTable();
    builder_.AddOffset(FieldIndexToOffset(etdump::root_field::run_data), runs);
    builder_.FinishSizePrefixed(Table(builder_.EndTable(start)), "ED00");
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
  }

 private:
  void add_operators(const Lane& lane, const Run& run) {
    auto i = static_cast<size_t>(std::ranges::lower_bound(lane.start_ns, run.start_ns) - lane.start_ns.begin());
    for (int unnumbered = 0; i < lane.size() && lane.start_ns[i] < run.end_ns; ++i) {
      const Site& site = trace_.sites[lane.site[i]];
      if (site.level != Level::op) continue;
      const auto add = [&](int field, const std::string& name, int instruction) {
        add_event(field, name, instruction, lane.start_ns[i], lane.end_ns(i));
      };
      const Site& owner = is_xnnpack(site.type) ? trace_.sites[site.parent] : site;
      const int instruction = instruction_index(owner.name, owner.type).value_or(&owner == &site ? unnumbered++ : 0);
      if (is_xnnpack(site.type)) {
        add(profile_field::delegate_debug_id_str, site.name, instruction);
      } else if (is_delegate(site.type)) {
        add(profile_field::name, "DELEGATE_CALL", instruction);
      } else {
        // ExecuTorch's tracer writes two events for each operator, and its Inspector expects both.
        add(profile_field::name, kernel_name(site), instruction);
        add(profile_field::name, "OPERATOR_CALL", instruction);
      }
    }
  }

  void add_event(int field, const std::string& name, int instruction, int64_t start_ns, int64_t end_ns) {
    const auto text = builder_.CreateSharedString(name);
    auto start = builder_.StartTable();
    builder_.AddOffset(FieldIndexToOffset(field), text);
    builder_.AddElement<int32_t>(FieldIndexToOffset(profile_field::chain_index), std::min(instruction, 0), 0);
    builder_.AddElement<int32_t>(FieldIndexToOffset(profile_field::instruction_id), instruction, -1);
    builder_.AddElement<int64_t>(FieldIndexToOffset(profile_field::start_time), start_ns, 0);
    builder_.AddElement<int64_t>(FieldIndexToOffset(profile_field::end_time), end_ns, 0);
    const Table profile_event(builder_.EndTable(start));
    start = builder_.StartTable();
    builder_.AddOffset(FieldIndexToOffset(etdump::event_field::profile_event), profile_event);
    events_.emplace_back(builder_.EndTable(start));
  }

  const Trace& trace_;
  LaneIndex all_lanes_;
  LaneIndex lanes_by_thread_;
  std::string run_name_;
  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Table> events_;
  std::vector<Table> runs_;
};

}  // namespace

Result<> export_etdump(const Trace& trace, ExportOutput& output) {
  if (trace.runs.empty())
    return fail(ErrorId::bad_profile, "it marks no run, and an ETDump is a list of runs",
                "export a trace that has runs");
  auto spans = std::ssize(trace.runs);
  for (const Lane& lane : trace.lanes) spans += std::ssize(lane);
  if (spans > most_spans)
    return fail(ErrorId::unsupported, fmt::format("an ETDump holds {} at most", plural(most_spans, "span")),
                "record for less time");
  EtdumpWriter writer(trace);
  for (const Run& run : trace.runs) {
    if (!run.warm_up) writer.add_run(run);
  }
  output.buffer() += writer.finish();
  return {};
}

}  // namespace opscope
