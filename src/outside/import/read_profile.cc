#include "outside/import/read_profile.h"

#include <fmt/ranges.h>

#include "common/base/units.h"
#include "common/models/onnx_reader.h"
#include "common/models/tflite_reader.h"
#include "common/tracefile/reader.h"
#include "outside/import/base/opscope_trace.h"
#include "outside/import/chrome/chrome_trace.h"
#include "outside/import/chrome/event_stream.h"
#include "outside/import/chrome/onnxruntime_profile.h"
#include "outside/import/etdump.h"
#include "outside/import/google_benchmark.h"
#include "outside/import/nsight.h"
#include "outside/import/onednn_log.h"
#include "outside/import/ranks.h"
#include "outside/import/tflite_log.h"
#include "outside/import/trtexec.h"
#include "outside/import/xla/log_folder.h"
#include "outside/import/xla/trace_json.h"
#include "outside/import/xla/xspace.h"
#include "outside/live/snapshot.h"
#include "outside/trace/calls.h"
#include "outside/trace/launches.h"

namespace opscope {
namespace {

// A file is read by the first importer that recognises it.
constexpr auto all_importers = std::to_array<Importer>({
    {"opscope", "its own traces", tracefile::is_trace, import_opscope_trace},
    {"etdump", "ExecuTorch's ETDump", is_etdump, import_etdump},
    {"nsight", "Nsight Systems' SQLite", is_sqlite, import_nsight},
    {"xplane", "JAX's and TensorFlow's .xplane.pb", is_xspace, import_xspace},
    {xspace_json_format, "JAX's trace.json", is_xspace_json, import_xspace_json},
    {"onnxruntime", "ONNX Runtime's JSON profiles", is_onnxruntime_profile, import_onnxruntime_profile},
    {"chrome", "PyTorch's, Glow's and other Chrome traces", is_chrome_trace, import_chrome_trace},
    {"trtexec", "trtexec's profiles", is_trtexec_profile, import_trtexec_profile},
    {"gbench", "Google Benchmark's JSON", is_google_benchmark, import_google_benchmark},
    {"tflite", "benchmark_model's output", is_tflite_log, import_tflite_log},
    {"onednn", "oneDNN's verbose logs", is_onednn_log, import_onednn_log},
});

tl::unexpected<Error> explain_unknown_format(Input& input) {
  const std::string_view head = input.peek(longest_head_bytes);
  if (head.empty())
    return fail(ErrorId::bad_profile,
                input.was_truncated() ? "it is truncated, and nothing can be decompressed" : "the file is empty",
                "copy it again");
  if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff"))
    return fail(ErrorId::unknown_format, "it is text in UTF-16", "convert it with: iconv -f UTF-16 -t UTF-8");
  if (head.starts_with("NVIDIA Tegra Profiler Report"))
    return fail(ErrorId::unknown_format, "it is Nsight Systems' own report",
                "convert it with: nsys export --type sqlite");
  if (tflite::is_model(head) || head.starts_with("GGUF") ||
      (head.starts_with('\x08') && input.whole().and_then(parse_onnx)))
    return fail(ErrorId::not_a_profile, "it is a model, not a profile", "to profile it, use opscope run");
  std::vector<std::string_view> known;
  for (const Importer& importer : all_importers) known.push_back(importer.description);
  return fail(ErrorId::unknown_format, "not a profile that opscope knows",
              fmt::format("opscope reads these, plain or compressed with gzip or zstd: {}", fmt::join(known, "; ")));
}

Result<Trace> import_any(Input input) {
  // Most formats can be recognised from their first bytes, so a short prefix is tried first.
  for (const size_t size : {size_t{1} << 16, longest_head_bytes}) {
    const std::string_view head = input.peek(size);
    const auto* importer =
        std::ranges::find_if(all_importers, [&](const Importer& one) { return one.recognises(head); });
    if (importer != all_importers.end()) return import_with(*importer, input);
  }
  return input.failure() ? tl::unexpected(*input.failure()) : explain_unknown_format(input);
}

Result<Trace> read_file(const Path& path) {
  const std::optional<Snapshot> snapshot = TRY(Snapshot::take(path));
  return (snapshot ? Input::of(snapshot->bytes()) : Input::open(path)).and_then(import_any);
}

int64_t earliest_start_ns(const Trace& trace) {
  int64_t earliest = latest_time_ns;
  for (const Lane& lane : trace.lanes) earliest = std::min(earliest, lane.start_ns[0]);
  return earliest;
}

// JAX's JSON lacks the scopes and shapes that the file beside it has. Equal times show that both are of one session.
Result<Trace> read_file_or_original(const Path& path) {
  Trace trace = TRY(read_file(path));
  const auto original = trace.source.format == xspace_json_format ? original_of(path) : std::nullopt;
  if (!original) return trace;
  Result<Trace> fuller = read_file(*original);
  const bool is_same = fuller && fuller->source.complete && fuller->source.invalid == 0 &&
                       earliest_start_ns(*fuller) == earliest_start_ns(trace);
  return is_same ? std::move(*fuller) : std::move(trace);
}

Result<Trace> read_folder(const Path& folder) {
  const ProfilerSession session = latest_session_in(folder);
  Trace trace = TRY(session.files.size() == 1
                        ? about(session.files[0].lexically_relative(folder).native(), read_file(session.files[0]))
                        : read_ranks(session.files.empty() ? files_in(folder) : session.files));
  append(trace.notices, session.warnings);
  return trace;
}

}  // namespace

std::span<const Importer> importers() { return all_importers; }

Result<Trace> import_with(const Importer& importer, Input& input) {
  Result<Trace> imported = importer.import(input);
  if (input.failure()) return tl::unexpected(*input.failure());
  Trace trace = TRY(std::move(imported));
  if (trace.source.format.empty()) trace.source.format = importer.name;
  trace.source.complete = trace.source.complete && !input.was_truncated();
  put_in_order(trace);
  if (trace.lanes.empty() && trace.runs.empty() && trace.summaries.empty() && importer.name != "opscope" &&
      (trace.source.invalid > 0 || !trace.source.complete)) {
    return fail(
        ErrorId::bad_profile,
        trace.source.invalid > 0
            ? fmt::format("no event can be read: each one is damaged, larger than {}, or nested more than {} deep",
                          format_bytes(json_event_limit_bytes), json_depth_limit)
            : "it is truncated before the end of its first event",
        "copy or record it again");
  }
  merge_same_calls(trace);
  link_launches(trace);
  return trace;
}

Result<Trace> parse_profile(std::string_view bytes) { return Input::of(bytes).and_then(import_any); }

Result<Trace> read_profile(const Path& path) {
  std::error_code ignored;
  return about(path == "-" ? "standard input" : path.native(),
               std::filesystem::is_directory(path, ignored) ? read_folder(path) : read_file_or_original(path));
}

bool repeats_another_file(const Path& path) { return original_of(path).has_value(); }

}  // namespace opscope
