// Converts opscope's own trace files to and from a Trace.
#pragma once

#include <string_view>

#include "common/tracefile/trace_file.h"
#include "outside/import/base/input.h"
#include "outside/trace/trace.h"

namespace opscope {

Result<Trace> import_opscope_trace(Input& input);
Trace import_contents(const tracefile::Contents& contents);

// Reads only the spans that began before `begun_before_ns` and have not ended. That takes little memory however large
// the trace is. A program may still be writing it.
Result<Trace> read_open_spans(const Path& file, int64_t begun_before_ns = INT64_MAX);

// Encode and decode records in the form that a trace file stores them. Chrome exports embed the result.
std::string encode_records(const TraceRecords& records);
Result<Trace> decode_records(std::string_view bytes);

// Appends an imported trace's sites, spans and runs to a trace file. The file must have no sites yet.
Result<> append_spans(const Trace& trace, tracefile::TraceFile& file);

}  // namespace opscope
