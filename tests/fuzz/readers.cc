// The list of the fuzzer's targets, with the seeds that each starts from.

#include "fuzz/readers.h"

#include "fuzz/array_targets.h"
#include "fuzz/code_targets.h"
#include "fuzz/link_target.h"
#include "fuzz/model_targets.h"
#include "fuzz/profile_targets.h"
#include "fuzz/recording_targets.h"
#include "fuzz/stream_targets.h"

namespace opscope {

using namespace fuzz;

std::vector<FuzzTarget> fuzz_targets() {
  std::vector<FuzzTarget> targets = {
      {"onnx-model", read_onnx_model, unchanged},
      {"tflite-model", read_tflite_model, unchanged},
      {"openvino-model", read_openvino_model, from_each(with_single_layers)},
      {"stored-tflite", read_stored_tflite_model, from_each(as_stored_tflite_model)},
      {"stored-openvino", read_stored_openvino_model, from_each(as_stored_openvino_model)},
      {"inductor-kernels", read_inductor_kernels, unchanged},
      {"hlo", read_hlo, from_each(programs_in)},
      {"npy", read_npy, unchanged},
      {"npz", read_npz, from_each(as_npz)},
      {"elf", read_library, as_library},
      {"instructions", read_instructions, some_instructions},
      {"link", read_link, some_messages},
      {"spool", read_spool, from_each(as_spool)},
      {"flight", read_flight_recording, from_each(as_flight_recording)},
      {"counter-image", read_counter_image, from_each(as_counter_image)},
      {"input", read_input, from_each(compressed)},
      {"windows", read_windows, from_each(with_shrunk)},
      {"outline", read_outline, from_each(as_outline)},
      {"names", read_names, some_names},
      {"with-model", read_profile_and_model, profiles_with_models},
      {"recognition", recognise, from_each(with_shrunk)},
  };
  for (const Importer& importer : importers())
    targets.push_back({importer.name, std::bind_front(read_with, importer), from_each(with_exports)});
  return targets;
}

bool accepts(const FuzzTarget& target, std::string_view bytes, Stages stages) {
  const std::vector<char> aligned(bytes.begin(), bytes.end());
  Choices choices(bytes, stages);
  return target.read({aligned.data(), aligned.size()}, choices);
}

size_t read_every_way(std::string_view bytes) {
  const auto read_profile = [](std::string_view profile, Choices& choices) {
    return use(parse_profile(profile), choices);
  };
  return std::ranges::count_if(std::array{read_onnx_model, read_tflite_model, read_openvino_model,
                                          read_inductor_kernels, read_npy, +read_profile},
                               [&](auto read) { return accepts({"", read}, bytes, Stages::all); });
}

}  // namespace opscope
