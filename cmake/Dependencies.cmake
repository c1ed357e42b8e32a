# The libraries that come from the system. scripts/packages.sh installs them on Debian.

if(NOT OPSCOPE_LIBRARY_ONLY)
  find_package(benchmark REQUIRED)
  find_package(CLI11 REQUIRED)
  find_package(hwy REQUIRED)
  find_package(nlohmann_json REQUIRED)
  find_package(simdjson REQUIRED)
  find_package(SQLite3 REQUIRED)
  find_package(ZLIB REQUIRED)
  find_package(zstd REQUIRED)
  # A shared minizip in the wheel would look for the system's zlib.
  find_library(MINIZIP_ARCHIVE NAMES libminizip.a minizip REQUIRED)
  find_path(MINIZIP_INCLUDE_DIR minizip/unzip.h REQUIRED)
  find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
  find_library(ELF_LIBRARY elf REQUIRED)
  find_library(ZYDIS_LIBRARY Zydis REQUIRED)
  include_directories(SYSTEM ${MINIZIP_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
endif()
find_package(Boost REQUIRED CONFIG)
find_package(fmt 9 REQUIRED)
find_package(Threads REQUIRED)
find_package(tl-expected REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

find_path(OPENCL_INCLUDE_DIR CL/cl_icd.h REQUIRED)
include_directories(SYSTEM ${FLATBUFFERS_INCLUDE_DIR} ${OPENCL_INCLUDE_DIR})
add_library(protozero INTERFACE)
target_include_directories(protozero SYSTEM INTERFACE ${PROTOZERO_INCLUDE_DIR})

# fmt's shared library cannot be used, because libopscope must not bring libraries into the profiled process.
# fmt_core.cc knows the internals of fmt 9 only, so any other release is used as headers, which compiles more slowly.
if(fmt_VERSION VERSION_LESS 10)
  add_library(opscope-fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt_core.cc)
  target_include_directories(opscope-fmt SYSTEM PUBLIC
    $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
else()
  add_library(opscope-fmt INTERFACE)
  target_link_libraries(opscope-fmt INTERFACE fmt::fmt-header-only)
endif()

# Sets `variable` to the prefix of a pinned conda-forge package, or to an empty string if it cannot be installed.
function(opscope_conda_package name variable)
  if(CMAKE_CROSSCOMPILING)
    set(${variable} "" PARENT_SCOPE)
    return()
  endif()
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/conda.sh ${name}
    OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed)
  if(failed AND DEFINED ENV{CI})
    message(FATAL_ERROR "conda-forge's ${name} is needed in CI")
  endif()
  set(${variable} "${prefix}" PARENT_SCOPE)
endfunction()
