// What a probe knows of each loaded copy of its library, found by an address in that copy.
#pragma once

#include <algorithm>
#include <atomic>

#include "inside/probe/library.h"

namespace opscope {

template <class T>
class Copies {
 public:
  // Never freed: a program may use its runtime as it exits.
  void add(const Library& library, T value) {
    uintptr_t size = 0;
    for (const auto& segment : library.segments) size = std::max(size, segment.p_vaddr + segment.p_memsz);
    newest_ = new Copy{library.base, size, newest_, std::move(value)};
  }

  // The newest first, since it may lie where an unloaded one did.
  template <class Pointee>
  const T& at(Pointee* address) const {
    const Copy* copy = newest_.load(std::memory_order_acquire);
    while (copy->older != nullptr && reinterpret_cast<uintptr_t>(address) - copy->base >= copy->size)
      copy = copy->older;
    return copy->value;
  }

 private:
  struct Copy {
    uintptr_t base;
    uintptr_t size;
    const Copy* older;
    T value;
  };

  std::atomic<const Copy*> newest_ = nullptr;
};

}  // namespace opscope
