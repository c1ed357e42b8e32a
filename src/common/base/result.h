// Expected failures: an Error names the thing and the cause, and its hint gives the way out.
#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>
#include <tl/expected.hpp>
#include <utility>

namespace opscope {

struct Error {
  std::string message;
  std::string hint;

  void fields(auto& field) { field(1, message), field(2, hint); }
};

template <class T = void>
using Result = tl::expected<T, Error>;

inline tl::unexpected<Error> fail(std::string message, std::string hint = {}) {
  return tl::unexpected(Error{std::move(message), std::move(hint)});
}

inline tl::unexpected<Error> fail_errno(std::string_view what, std::string hint = {}) {
  return fail(fmt::format("{}: {}", what, std::generic_category().message(errno)), std::move(hint));
}

// Puts `subject`, usually a path, before a failure's message.
template <class T>
Result<T> about(std::string_view subject, Result<T> result) {
  if (!result) result.error().message = fmt::format("{}: {}", subject, result.error().message);
  return result;
}

template <class T>
T take_value(Result<T>& result) {
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace opscope

// The value of a Result, or a return of its error from the enclosing function.
#define TRY(...)                                                 \
  __extension__({                                                \
    auto tried = (__VA_ARGS__);                                  \
    if (!tried) return tl::unexpected(std::move(tried.error())); \
    ::opscope::take_value(tried);                                \
  })
