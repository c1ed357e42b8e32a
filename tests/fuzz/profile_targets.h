// The targets for the importers, and for the names that profiles hold.
#pragma once

#include <set>

#include "common/base/text.h"
#include "common/models/onnx_reader.h"
#include "common/models/tflite_reader.h"
#include "fuzz/small_samples.h"
#include "fuzz/stream_targets.h"
#include "fuzz/trace_stages.h"
#include "outside/import/base/outline.h"
#include "outside/import/read_profile.h"
#include "outside/report/names/spellings.h"
#include "outside/trace/calls.h"

namespace opscope::fuzz {

// These targets take no compressed bytes, which would let their input grow a thousandfold.
inline bool read_with(const Importer& importer, std::string_view bytes, Choices& choices) {
  if (is_compressed(bytes) || !importer.recognises(bytes)) return false;
  return use(Input::of(bytes).and_then([&](Input input) { return import_with(importer, input); }), choices);
}

// Adds opscope's exports of the sample, so that the importers of those formats also see devices, counters and layers.
inline Seeds with_exports(std::string_view sample) {
  Seeds seeds = with_shrunk(sample);
  for (const std::string& profile : std::set{std::string(sample), shrunk(sample)}) {
    const auto trace = parse_profile(profile);
    for (const Export write : {export_chrome, export_etdump}) {
      ExportOutput output(-1);  // A seed fits in the buffer, so nothing is written to a file.
      if (trace && write(*trace, output)) seeds.push_back(output.buffer());
    }
  }
  return seeds;
}

// Each importer has a target of its own, so an input that one of them recognises is seldom read here.
inline bool recognise(std::string_view bytes, Choices& choices) {
  if (is_compressed(bytes)) return false;
  const bool is_known = std::ranges::any_of(importers(), [&](const Importer& one) { return one.recognises(bytes); });
  return (is_known && !choices.one_in(16)) || parse_profile(bytes);
}

// The outline has its own target, because a Chrome trace holds it in hexadecimal, which few mutations leave valid.
inline bool read_outline(std::string_view bytes, Choices& choices) {
  return use(decode_outline(bytes).map([](Trace trace) { return put_in_order(trace), trace; }), choices);
}

inline Seeds as_outline(std::string_view sample) {
  Seeds seeds;
  for (const std::string& profile : with_shrunk(sample)) {
    if (const auto trace = parse_profile(profile)) seeds.push_back(encode_outline(*trace));
  }
  return seeds;
}

// Matches another tool's profile to its model, as `report --model` does.
inline bool read_profile_and_model(std::string_view bytes, Choices& choices) {
  const auto [profile, model] = parts_of<2>(bytes);
  if (is_compressed(profile)) return false;
  auto trace = parse_profile(profile);
  const Runtime* runtime = trace ? find_runtime(trace->source.runtime) : nullptr;
  if (runtime == nullptr || !runtime->layers.of_profile) return false;
  auto matched = runtime->layers.of_profile->match(*trace, model);
  if (!matched) return false;
  trace->model = std::move(*matched);
  return use(std::move(trace), choices);
}

inline Seeds profiles_with_models(Samples samples) {
  Seeds seeds;
  for (const std::string& model : samples) {
    if (!tflite::parse(model) && !parse_onnx(model)) continue;
    for (const std::string& profile : samples) {
      if (!tracefile::is_trace(profile) && !is_compressed(profile)) seeds.push_back(joined({shrunk(profile), model}));
    }
  }
  return seeds;
}

// Each line is the name of a layer or of a kernel.
inline bool read_names(std::string_view bytes, Choices&) {
  const std::vector<std::string_view> names = split(bytes, '\n');
  require(path_spellings(names).names.size() == names.size());
  for (const std::string_view name : names) {
    if (is_function_name(name)) require(!function_spellings(name).texts.empty());
  }
  return true;
}

inline Seeds some_names(Samples) {
  return {"/encoder/layer.4/attention/self/query/MatMul\n/encoder/layer.5/attention/self/key/MatMul",
          "model.layers.0.mlp.up_proj\nmodel.layers.1.mlp.down_proj",
          "void at::native::(anonymous namespace)::kernel<4, at::Add<float>, std::array<char*, 3ul> >(int, float*)",
          "void cutlass::Kernel<f(int&)::{lambda()#1}::operator()() const::{lambda(float)#2}, (bool)1>(Params)"};
}

}  // namespace opscope::fuzz
