#include "outside/import/base/recent_spans.h"

#include "common/tracefile/reader.h"
#include "outside/import/base/opscope_trace.h"
#include "outside/live/snapshot.h"
#include "outside/trace/calls.h"
#include "outside/trace/launches.h"

namespace opscope {

Result<RecentSpans> read_recent_spans(const Path& path, int64_t from_ns) {
  const std::optional<Snapshot> snapshot = TRY(Snapshot::take(path));
  const MappedFile file = TRY(MappedFile::open(path));
  if (!tracefile::is_trace(file.bytes()))
    return fail(ErrorId::bad_profile, fmt::format("{}: not a trace of opscope's", path.native()),
                "give the file that opscope record is writing");
  if (!snapshot || !snapshot->is_being_recorded()) return RecentSpans{};
  PageReleaser keeps_pages;
  tracefile::Contents contents = TRY(tracefile::read(snapshot->bytes(), keeps_pages));
  const auto is_old = [&](const tracefile::Span& span) { return contents.to_ns(span.start) < from_ns; };
  for (tracefile::SpanChunk& chunk : contents.span_chunks) {
    const bool is_all_old = chunk.spans.empty() || is_old(chunk.spans.back());
    chunk.spans = {is_all_old ? chunk.spans.end() : std::ranges::find_if_not(chunk.spans, is_old), chunk.spans.end()};
  }
  std::erase_if(contents.span_chunks, [](const tracefile::SpanChunk& chunk) { return chunk.spans.empty(); });

  RecentSpans recent{import_contents(contents)};
  Trace& trace = recent.trace;
  for (const tracefile::SpanChunk& chunk : contents.span_chunks) {
    for (const tracefile::Span& span : chunk.spans) {
      const bool is_open = span.duration == tracefile::still_open || span.start + span.duration > contents.stopped;
      if (is_open && span.site < trace.sites.size() && trace.sites[span.site].role != Role::work)
        recent.oldest_open_run_ns = std::min(recent.oldest_open_run_ns.value_or(INT64_MAX), contents.to_ns(span.start));
    }
  }
  put_in_order(trace);
  merge_same_calls(trace);
  link_launches(trace);
  return recent;
}

}  // namespace opscope
