// Writes an ov::Model as XML. OpenVINO's C API cannot show a model's nodes, so this uses the C++ class
// ov::pass::Serialize. Its symbols are the same with either of libstdc++'s string ABIs. Checked on 2025.3 to 2026.5.
#pragma once

#include <memory>
#include <sstream>

#include "common/runtimes/openvino/runtime_graph.h"

namespace opscope::openvino {

using Handle = std::shared_ptr<void>;  // stands for a std::shared_ptr to any of OpenVINO's classes

// Room for an object of one of OpenVINO's classes, whose size differs among releases.
struct alignas(64) ObjectRoom {
  std::array<std::byte, 2048> bytes;
};

class Serializer {
 public:
  Serializer() = default;
  // `find` returns the address of a symbol of libopenvino, or null.
  explicit Serializer(auto find)
      : construct_(reinterpret_cast<Construct*>(find("_ZN2ov4pass9SerializeC1ERSoS2_NS1_7VersionE"))),
        run_(reinterpret_cast<Run*>(find("_ZN2ov4pass9Serialize12run_on_modelERKSt10shared_ptrINS_5ModelEE"))) {}

  bool is_complete() const { return construct_ != nullptr && run_ != nullptr; }

  Result<RuntimeGraph> read(const Handle& runtime_model) const {
    if (!is_complete()) return fail(ErrorId::unsupported, "this release of OpenVINO cannot write its runtime model");
    std::ostringstream xml;
    std::ostringstream weights;  // A runtime model has none.
    try {
      ObjectRoom room;
      construct_(&room, xml, weights, 0);
      const std::unique_ptr<void, void (*)(void*)> pass(&room, destroy);
      run_(pass.get(), runtime_model);
    } catch (const std::exception& error) {
      return fail(ErrorId::runtime_failed, fmt::format("OpenVINO could not write its runtime model: {}", error.what()));
    }
    return parse_runtime_graph(xml.view());
  }

 private:
  using Construct = void(void* pass, std::ostream& xml, std::ostream& weights, uint8_t version);
  using Run = bool(void* pass, const Handle& model);

  // The destructor is the first virtual function.
  static void destroy(void* pass) { (**static_cast<void (***)(void*)>(pass))(pass); }

  Construct* construct_ = nullptr;
  Run* run_ = nullptr;
};

}  // namespace opscope::openvino
