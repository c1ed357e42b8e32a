// Keeps tensors until the other side has computed their partners.
#pragma once

#include <map>

#include "common/base/files.h"
#include "outside/accuracy/arrangement.h"

namespace opscope {

// Two runtimes may take parallel branches in opposite orders, so that many tensors wait at once. Past a limit, their
// values go to a temporary file.
class HeldTensors {
 public:
  // Returns a tensor with room for its values. It stays in memory until the next call of this.
  Result<ShownTensor*> add(ObservedTensor tensor);
  bool has(const TensorId& id) const { return tensors_.contains(id); }
  Result<ShownTensor*> get(const TensorId& id);
  void erase(const TensorId& id);
  int64_t bytes() const { return bytes_; }
  int64_t bytes_in_memory() const { return bytes_in_memory_; }

 private:
  struct Held {
    ShownTensor shown;
    std::optional<uint64_t> offset_in_file;
  };

  Result<> make_room();

  std::map<TensorId, Held> tensors_;
  int64_t bytes_ = 0;  // in memory and in the file
  int64_t bytes_in_memory_ = 0;
  Descriptor file_;
  uint64_t file_size_ = 0;
};

}  // namespace opscope
