#include "outside/observe/held_tensors.h"

#include <fcntl.h>

namespace opscope {
namespace {

constexpr int64_t most_waiting_bytes = int64_t{128} << 20;

int64_t bytes_of_values(const ObservedTensor& shown) {
  return element_count(shown.tensor.dims) * int64_t{sizeof(float)};
}

}  // namespace

Result<> HeldTensors::make_room() {
  for (auto& [id, held] : tensors_) {
    if (bytes_in_memory_ <= most_waiting_bytes) break;
    if (held.shown.values.empty()) continue;
    if (!file_) {
      const ScratchFolder folder = TRY(ScratchFolder::create());
      file_ = Descriptor(open((folder.path() / "tensors").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
      if (!file_) return fail_errno(ErrorId::file, "cannot make a temporary file", "set TMPDIR to another folder");
    }
    if (!held.offset_in_file) {
      TRY(about("a temporary file", write_at(file_.get(), file_size_, bytes_of(std::span(held.shown.values)))));
      held.offset_in_file = std::exchange(file_size_, file_size_ + bytes_of_values(held.shown));
    }
    held.shown.values = std::vector<float>();
    bytes_in_memory_ -= bytes_of_values(held.shown);
  }
  return {};
}

Result<ShownTensor*> HeldTensors::add(ObservedTensor tensor) {
  TRY(make_room());
  bytes_ += bytes_of_values(tensor);
  bytes_in_memory_ += bytes_of_values(tensor);
  ShownTensor& shown = tensors_[tensor.id].shown;
  shown.values.resize(element_count(tensor.tensor.dims));
  static_cast<ObservedTensor&>(shown) = std::move(tensor);
  return &shown;
}

Result<ShownTensor*> HeldTensors::get(const TensorId& id) {
  auto& [shown, offset_in_file] = tensors_.at(id);
  if (!shown.values.empty() || !offset_in_file) return &shown;
  shown.values.resize(element_count(shown.tensor.dims));
  bytes_in_memory_ += bytes_of_values(shown);
  if (!read_at(file_.get(), *offset_in_file,
               {reinterpret_cast<char*>(shown.values.data()), shown.values.size() * sizeof(float)}))
    return fail_errno(ErrorId::file, "cannot read a temporary file");
  return &shown;
}

void HeldTensors::erase(const TensorId& id) {
  const ShownTensor& shown = tensors_.at(id).shown;
  bytes_ -= bytes_of_values(shown);
  if (!shown.values.empty()) bytes_in_memory_ -= bytes_of_values(shown);
  tensors_.erase(id);
  if (tensors_.empty()) file_size_ = 0;
}

}  // namespace opscope
