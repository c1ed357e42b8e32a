// Redirects calls by rewriting symbols and slots. We never export a runtime's names: an exported
// wrapper is missed by dlsym and makes an absent runtime look present.
#pragma once

#include <span>
#include <string_view>

#include "common/base/result.h"
#include "inside/probe/library.h"

namespace opscope {

// Stores `value` in words of `library` that may be read-only.
Result<> overwrite(const Library& library, std::span<uintptr_t* const> slots, uintptr_t value);

Result<> redirect_address(const Library& library, std::string_view name, uintptr_t replacement);

// Sends every caller of the function `name`, which `library` defines, to `replacement`: those that
// are bound already, those that bind later, and dlsym. `original` is set first.
template <class Function>
Result<> redirect(const Library& library, std::string_view name, Function* replacement, Function*& original) {
  original = library.function<Function>(name);
  return redirect_address(library, name, reinterpret_cast<uintptr_t>(replacement));
}

// Sends only `library`'s own calls of the imported function `name` to `replacement`.
template <class Function>
Result<> redirect_import(const Library& library, std::string_view name, Function* replacement) {
  const auto slots = library.import_slots(name);
  if (slots.empty()) return fail(fmt::format("it does not import {}", name));
  return overwrite(library, slots, reinterpret_cast<uintptr_t>(replacement));
}

}  // namespace opscope
