// The fuzzer's targets, and the seeds that each starts from.

#include "fuzz/readers.h"

#include <fcntl.h>
#include <minizip/zip.h>
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>

#include "common/graph/cost.h"
#include "common/graph/instructions.h"
#include "common/models/onnx_reader.h"
#include "common/models/onnx_shapes.h"
#include "common/models/onnx_skeleton.h"
#include "common/runtimes/openvino/ir.h"
#include "common/runtimes/openvino/node_records.h"
#include "common/runtimes/pytorch/inductor_kernel.h"
#include "inside/runner/arrays.h"
#include "outside/analysis/split_by_shapes.h"
#include "outside/analysis/workloads/sort_runs.h"
#include "outside/export/chrome.h"
#include "outside/export/etdump.h"
#include "outside/export/folded.h"
#include "outside/export/perfetto.h"
#include "outside/import/base/outline.h"
#include "outside/import/chrome/event_stream.h"
#include "outside/import/read_profile.h"
#include "outside/jobs/compare/compare_saved.h"
#include "outside/layers/find_layers.h"
#include "outside/layers/match_model.h"
#include "outside/report/text/difference.h"
#include "outside/report/text/profile.h"
#include "outside/runtimes/litert/tflite_layers.h"
#include "outside/runtimes/onnxruntime/optimizer_rules.h"
#include "outside/targets/npz.h"
#include "outside/trace/calls.h"

namespace opscope {
namespace {

using Seeds = std::vector<std::string>;
using Export = Result<> (*)(const Trace&, ExportOutput&);

void require(bool holds) {
  if (!holds) std::abort();
}

// Matches a model with a trace in which a runtime ran each layer once, but renamed half of the tensors.
void match_with_itself(const Graph& graph) {
  Trace trace;
  Lane& lane = trace.lanes.emplace_back();
  for (const Layer& layer : graph.layers) {
    const auto id = static_cast<uint32_t>(trace.sites.size());
    Site& site = trace.sites.emplace_back(Site{.id = id, .name = layer.name, .type = layer.type});
    site.dialect = dialects::onnx;
    site.inputs = graph.names(layer.inputs);
    site.outputs = graph.names(layer.outputs);
    for (std::string& name : id % 2 == 0 ? site.outputs : site.inputs) name += "'";
    trace.shapes.push_back({id, graph.tensors(layer.inputs)});
    lane.add(id, 1, id, id);
  }
  const SourceIndex source(graph);
  const OptimizerRules rules = onnxruntime::optimizer_rules();
  match_model(source, executed_operators(trace), find_layer_calls(source, trace, rules), rules);
  match_model(source, executed_operators(trace), {}, rules);
}

// Matches a model with a trace in which a delegate ran every second node of each subgraph.
void match_with_itself(const tflite::Model& model) {
  Trace trace;
  Lane& lane = trace.lanes.emplace_back();
  const auto add = [&](Site site) {
    site.id = static_cast<uint32_t>(trace.sites.size());
    site.dialect = dialects::tflite;
    lane.add(site.id, 1, site.id, 0);
    return trace.sites.emplace_back(std::move(site)).id;
  };
  for (uint32_t subgraph = 0; subgraph < model.subgraphs.size(); ++subgraph) {
    const auto& nodes = model.subgraphs[subgraph].nodes;
    for (size_t i = 0; i < nodes.size(); ++i) {
      const std::string type = i % 2 == 0 ? nodes[i].type : "TfLiteXNNPackDelegate";
      const uint32_t site = add({.name = instruction_name(type, i), .type = type, .subgraph = subgraph});
      if (i % 2 != 0) add({.name = "inner", .type = nodes[i].type, .parent = site});
    }
  }
  litert::match_tflite_model(model, executed_operators(trace), litert::FileSizes::fixed_and_batch);
}

void report(Trace trace) {
  if (!trace.model) trace.model = find_recorded_layers(trace).model;
  sort_into_workloads(trace);
  render(summarise(trace, Counting::steady_runs, 2), {}, Detail::statistics, {});
  for (const RunSelection& selection :
       {RunSelection{.workload = trace.workloads.back().name}, RunSelection{.run = 1}}) {
    if (select_runs(trace, selection)) render(summarise(trace, Counting::steady_runs), {}, Detail::statistics, {});
  }
  std::ignore = select_runs(trace, {});
  if (const auto found = compare_saved({"a", trace}, {"b", trace}, 0.01)) render(*found, {}, {});
  split_by_shapes(trace);
  const Profile profile = summarise(trace, trace.sites.size() % 2 == 0 ? Counting::all_spans : Counting::steady_runs);
  for (const Format format : {Format::text, Format::json, Format::csv, Format::markdown}) {
    render(profile, {}, Detail::overview, {format});
    render(profile, {.by = GroupBy::layer}, Detail::statistics, {format});
  }
}

void export_every_way(const Trace& trace) {
  static const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  for (const Export write : {export_chrome, export_perfetto, export_folded}) {
    ExportOutput output(nowhere.get());
    std::ignore = write(trace, output);
  }
}

bool read_onnx_model(std::string_view bytes) {
  onnx_skeleton(bytes);
  auto graph = parse_onnx(bytes);
  if (!graph) return false;
  match_with_itself(*graph);
  add_declared_shapes(*graph, bytes);
  return true;
}

bool read_tflite_model(std::string_view bytes) {
  return tflite::parse(bytes).map([](const tflite::Model& model) { match_with_itself(model); }).has_value();
}

// Reads the XML both as a model and as a runtime model, and matches them with a trace in which each node ran once.
bool read_openvino_model(std::string_view bytes) {
  auto ir = openvino::parse_ir(bytes);
  const auto graph = openvino::parse_runtime_graph(bytes);
  if (!ir || !graph) return false;
  Trace trace;
  Lane& lane = trace.lanes.emplace_back();
  for (const openvino::Node& node : openvino::with_repeatable_shapes(*graph, nullptr).nodes) {
    const auto id = static_cast<uint32_t>(trace.sites.size());
    trace.sites.emplace_back(openvino::site_of(node, 0)).id = id;
    trace.shapes.emplace_back(openvino::shapes_of(node)).id = id;
    lane.add(id, 1, id, id);
  }
  trace.model_files.push_back(openvino::file_of(*graph, 0));
  const Runtime& runtime = *find_runtime(openvino::runtime_name);
  require(find_layers(runtime, {{.graph = std::move(ir->graph)}, trace, std::nullopt}).model.has_value());
  return runtime.layers.of_recorded(trace.model_files[0], executed_operators(trace)).has_value();
}

bool read_inductor_kernels(std::string_view bytes) {
  bool multiplies = false;
  for (const auto& [name, source] : inductor::split_into_kernels(bytes))
    multiplies |= inductor::describe_kernel(name, source).macs([](size_t) { return 3; }).has_value();
  return multiplies;
}

bool read_npy(std::string_view bytes) {
  const auto array = parse_npy(bytes);
  if (!array) return false;
  for (const ElementType type : {ElementType::fp16, ElementType::int32, ElementType::boolean})
    static_cast<void>(check_array(*array, {.tensor = {type}}));
  return true;
}

// The archive is read by its path, so the bytes go into a file in memory.
bool read_npz(std::string_view bytes) {
  constexpr uint64_t most_unpacked_bytes = 1 << 20;  // `--inputs` also limits the stated sizes before it unpacks.
  const Descriptor file(memfd_create("npz", MFD_CLOEXEC));
  require(file && write_all(file.get(), bytes));
  const auto archive = NpzFile::open(fmt::format("/proc/self/fd/{}", file.get()));
  if (!archive) return false;
  bool has_array = false;
  uint64_t room = most_unpacked_bytes;
  for (const NpzFile::Entry& entry : archive->entries()) {
    if (entry.size > room) return false;
    room -= entry.size;
    const auto unpacked = archive->unpack(entry);
    require(!unpacked || unpacked->size() == entry.size);
    has_array |= unpacked && read_npy(*unpacked);
  }
  return has_array;
}

// The importers' targets take no compressed bytes, which would let their input grow a thousandfold.
bool is_compressed(std::string_view bytes) {
  const bool is_skippable = bytes.size() >= 4 && (bytes[0] & 0xf0) == 0x50 && bytes.substr(1, 3) == "*M\x18";
  return is_skippable || bytes.starts_with("\x1f\x8b") || bytes.starts_with("\x28\xb5\x2f\xfd");
}

bool use(Result<Trace> trace) {
  if (!trace) return false;
  export_every_way(*trace);
  report(std::move(*trace));
  return true;
}

bool read_with(const Importer& importer, std::string_view bytes) {
  if (is_compressed(bytes) || !importer.recognises(bytes)) return false;
  return use(Input::of(bytes).and_then([&](Input input) { return import_with(importer, input); }));
}

bool recognise(std::string_view bytes) { return !is_compressed(bytes) && parse_profile(bytes); }

// The outline has its own target, because a Chrome trace holds it in hexadecimal, which few mutations leave valid.
bool read_outline(std::string_view bytes) {
  return use(decode_outline(bytes).map([](Trace trace) { return put_in_order(trace), trace; }));
}

// Reads the input once in blocks and once in lines, and checks that the two agree.
bool read_input(std::string_view bytes) {
  constexpr size_t most = size_t{4} << 20;
  auto blocks = Input::of(bytes);
  if (!blocks) return false;
  std::string text;
  for (size_t size = 1; text.size() < most; size *= 3) {
    const std::string peeked(blocks->peek(size / 2));
    const size_t held = text.size();
    text.resize(held + size);
    text.resize(held + blocks->read(&text[held], size));
    require(std::string_view(text).substr(held).starts_with(peeked));
    if (text.size() < held + size) break;
  }
  if (!is_compressed(bytes)) require(text == bytes || text.size() >= most);
  if (text.size() >= most || blocks->was_truncated()) return false;
  ptrdiff_t lines = 0;
  const bool has_ended = Input::of(bytes)->for_each_line(64, [&](std::string_view) { ++lines; });
  ptrdiff_t endings = 0;
  for (size_t i = 0; i < text.size(); ++i)
    endings += text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n') ? 1 : 0;
  require(lines == endings + (has_ended ? 0 : 1));
  return is_compressed(bytes);
}

// Reads events in windows so small that even a short input is split among several threads.
bool read_windows(std::string_view bytes) {
  struct Sink : EventSink {
    uint32_t describe(const json::Value&) override { return descriptions++; }
    void add_untimed(const json::Value&) override {}
    void add(std::span<const TimedEvent> events) override {
      for (const TimedEvent& event : events)
        require(event.description < descriptions && event.start_ns >= 0 && event.duration_ns >= 0);
    }
    uint32_t descriptions = 0;
  } sink;
  auto input = Input::of(bytes);
  if (!input || is_compressed(bytes)) return false;
  read_events(*input, sink, 256);
  return sink.descriptions > 0;
}

Seeds unchanged(std::string_view sample) { return {std::string(sample)}; }

// Adds opscope's exports of the sample, so that the importers of those formats also see devices, counters and layers.
Seeds with_exports(std::string_view sample) {
  Seeds seeds = unchanged(sample);
  const auto trace = parse_profile(sample);
  for (const Export write : {export_chrome, export_etdump}) {
    ExportOutput output(-1);  // A seed fits in the buffer, so nothing is written to a file.
    if (trace && write(*trace, output)) seeds.push_back(output.buffer());
  }
  return seeds;
}

Seeds as_outline(std::string_view sample) {
  const auto trace = parse_profile(sample);
  return trace ? Seeds{encode_outline(*trace)} : Seeds();
}

// Puts an array into an archive under two names, as numpy.savez and numpy.savez_compressed do.
Seeds as_npz(std::string_view sample) {
  if (!parse_npy(sample)) return {};
  const auto folder = ScratchFolder::create();
  require(folder.has_value());
  const Path path = folder->path() / "seed.npz";
  Seeds seeds;
  for (const int method : {0, Z_DEFLATED}) {
    zipFile archive = zipOpen64(path.c_str(), APPEND_STATUS_CREATE);
    for (const char* name : {"ids.npy", "mask.npy"}) {
      zipOpenNewFileInZip(archive, name, nullptr, nullptr, 0, nullptr, 0, nullptr, method, Z_DEFAULT_COMPRESSION);
      zipWriteInFileInZip(archive, sample.data(), static_cast<unsigned>(sample.size()));
      zipCloseFileInZip(archive);
    }
    zipClose(archive, nullptr);
    seeds.push_back(read_text(path));
  }
  return seeds;
}

Seeds compressed(std::string_view sample) {
  std::string plain(sample.substr(0, 2000));
  std::string zstd(2 * plain.size() + 256, '\0');
  std::string gzip = zstd;
  zstd.resize(ZSTD_compress(zstd.data(), zstd.size(), plain.data(), plain.size(), 3));
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(plain.data()),
                  .avail_in = static_cast<uInt>(plain.size()),
                  .next_out = reinterpret_cast<Bytef*>(gzip.data()),
                  .avail_out = static_cast<uInt>(gzip.size())};
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  deflate(&stream, Z_FINISH);
  gzip.resize(stream.total_out);
  deflateEnd(&stream);
  return {gzip, zstd, gzip + gzip, zstd + zstd};
}

}  // namespace

std::vector<FuzzTarget> fuzz_targets() {
  std::vector<FuzzTarget> targets = {
      {"onnx-model", read_onnx_model, unchanged},
      {"tflite-model", read_tflite_model, unchanged},
      {"openvino-model", read_openvino_model, unchanged},
      {"inductor-kernels", read_inductor_kernels, unchanged},
      {"npy", read_npy, unchanged},
      {"npz", read_npz, as_npz},
      {"input", read_input, compressed},
      {"windows", read_windows, unchanged},
      {"outline", read_outline, as_outline},
      {"recognition", recognise, unchanged},
  };
  for (const Importer& importer : importers())
    targets.push_back({importer.name, std::bind_front(read_with, importer), with_exports});
  return targets;
}

bool accepts(const FuzzTarget& target, std::string_view bytes) {
  const std::vector<char> aligned(bytes.begin(), bytes.end());
  return target.read({aligned.data(), aligned.size()});
}

size_t read_every_way(std::string_view bytes) {
  const auto read_profile = [](std::string_view profile) { return use(parse_profile(profile)); };
  return std::ranges::count_if(std::array{read_onnx_model, read_tflite_model, read_openvino_model,
                                          read_inductor_kernels, read_npy, +read_profile},
                               [&](auto read) { return accepts({"", read}, bytes); });
}

}  // namespace opscope
