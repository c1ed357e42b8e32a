// What the C++ tests share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>

#include "common/base/result.h"

namespace opscope {

using testing::ElementsAre;
using testing::HasSubstr;

// The value, or a failure of the test with the error's message.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return take_value(result);
}

template <class T>
std::string error_of(const Result<T>& result) {
  return result ? "(no error)" : result.error().message + "\n" + result.error().hint;
}

}  // namespace opscope
