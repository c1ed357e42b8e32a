# The top of the build. docs/building.md describes the presets and the options.

cmake_minimum_required(VERSION 3.25)
project(opscope VERSION 0.1.0 LANGUAGES C CXX)

option(OPSCOPE_TESTS "Build the tests" OFF)
option(OPSCOPE_BENCHMARKS "Build the benchmarks" OFF)
set(OPSCOPE_SANITIZE "" CACHE STRING "The value for -fsanitize=, if any")

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Xnnpack.cmake)
include(cmake/Modules.cmake)

add_subdirectory(src)
if(SKBUILD)
  add_subdirectory(python)
else()
  include(cmake/Install.cmake)
endif()
if(OPSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(OPSCOPE_BENCHMARKS)
  add_subdirectory(bench)
endif()
