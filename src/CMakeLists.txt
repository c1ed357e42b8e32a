# The modules, the library, the workers and the command. docs/architecture.md says what each module is for, and which
# modules it may use.

# Every runtime. A model runs on the first one that takes its format. What is built for NAME depends on its files:
#   outside/runtimes/NAME/          its descriptor, which every runtime has
#   common/runtimes/NAME/           what its descriptor shares with its probe or its runner
#   inside/runtimes/NAME/probe.h    its probe, which goes into libopscope
#   inside/runtimes/NAME/runner/    its runner, which goes into its worker
#   inside/worker/NAME.cc           its worker, the program worker-NAME
#   inside/worker/python/*.py       the workers that are Python scripts
set(runtimes xnnpack onnxruntime executorch litert ggml pytorch openvino onednn blas acl threads tensorrt tensorflow xla)

# Sets `variable` to the runtimes that have a file which matches the pattern, with their name in place of NAME.
function(runtimes_with pattern variable)
  set(found "")
  foreach(runtime IN LISTS runtimes)
    string(REPLACE NAME ${runtime} path ${pattern})
    file(GLOB files CONFIGURE_DEPENDS ${path})
    if(files)
      list(APPEND found ${runtime})
    endif()
  endforeach()
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

runtimes_with(common/runtimes/NAME/*.cc runtimes_with_common_code)
runtimes_with(inside/runtimes/NAME/probe.h runtimes_with_probe)
runtimes_with(inside/runtimes/NAME/runner/*.cc runtimes_with_runner)
runtimes_with(inside/worker/NAME.cc runtimes_with_worker)

list(JOIN runtimes ") X(" all_names)
list(JOIN runtimes_with_probe ") X(" probed_names)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/runtime_list.h CONTENT [[
// Generated from the list of runtimes in src/CMakeLists.txt.
#pragma once
#define OPSCOPE_RUNTIMES(X) X(@all_names@)
#define OPSCOPE_PROBED_RUNTIMES(X) X(@probed_names@)
]] @ONLY)

# The code that both the host and the profiled process use.

opscope_module(common/base LIBRARIES opscope-fmt tl::expected protozero)
opscope_module(common/tracefile USES common/base LIBRARIES Threads::Threads)
opscope_module(common/graph USES common/base)
opscope_module(common/models USES common/graph)
add_library(common_runtimes INTERFACE)
foreach(runtime IN LISTS runtimes_with_common_code)
  opscope_module(common/runtimes/${runtime} USES common/graph LIBRARIES Boost::headers)
  target_link_libraries(common_runtimes INTERFACE common_runtimes_${runtime})
endforeach()

# libopscope, which is loaded into the profiled process.

# The text of the scripts that the PyTorch probe runs.
file(GLOB script_files CONFIGURE_DEPENDS inside/runtimes/pytorch/python/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script_files})
set(scripts "")
foreach(script_file IN LISTS script_files)
  cmake_path(GET script_file STEM name)
  file(READ ${script_file} script)
  string(APPEND scripts "{\"${name}\", R\"script(${script})script\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/pytorch_scripts.h CONTENT [[
// Generated from the scripts in inside/runtimes/pytorch/python.
#pragma once
#include <string_view>
struct EmbeddedScript {
  std::string_view name;
  const char* text;
};
inline constexpr EmbeddedScript embedded_scripts[] = {@scripts@};
]] @ONLY)

opscope_module(inside/probe USES common/tracefile LIBRARIES ${CMAKE_DL_LIBS})
opscope_module(inside/allocations USES inside/probe)
foreach(runtime IN LISTS runtimes_with_probe)
  opscope_module(inside/runtimes/${runtime} USES inside/allocations common/models common/runtimes)
  list(APPEND probes inside/runtimes/${runtime})
endforeach()
opscope_module(inside/devices/capture USES inside/probe)
foreach(backend cuda nvtx opencl)
  opscope_module(inside/devices/${backend} USES inside/devices/capture)
  list(APPEND backends inside/devices/${backend})
endforeach()
opscope_module(inside/agent USES ${backends} ${probes})

# The agent and the public API are one library, so that a program which links the API still has one copy of the probes
# when `record` preloads the agent. The library cannot be unloaded, since patched runtimes point into it.
opscope_folder_sources(api_sources inside/api)
add_library(opscope-library SHARED ${api_sources})
target_include_directories(opscope-library PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(opscope-library PRIVATE inside_agent)
target_link_options(opscope-library PRIVATE
  -Wl,--no-undefined,-z,now,-z,nodelete,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/inside/api/exports.map)
opscope_hide_libstdcxx(opscope-library)
set_target_properties(opscope-library PROPERTIES
  OUTPUT_NAME opscope EXPORT_NAME opscope SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(OPSCOPE_LIBRARY_ONLY)
  return()
endif()

# The workers. Every target named worker-* is built with the command, and is installed with it.

opscope_module(inside/runner USES common/tracefile LIBRARIES Boost::headers)
foreach(runtime IN LISTS runtimes_with_runner)
  opscope_module(inside/runtimes/${runtime}/runner USES inside/runner common/models common/runtimes
    LIBRARIES ${CMAKE_DL_LIBS})
endforeach()

# Each runtime has its own program, because the runtimes' symbols clash. A worker links libopscope instead of having
# it preloaded, because LD_PRELOAD cannot hold a path with a space in it.
foreach(runtime IN LISTS runtimes_with_worker)
  add_executable(worker-${runtime} inside/worker/${runtime}.cc)
  target_link_libraries(worker-${runtime} PRIVATE
    -Wl,--push-state,--no-as-needed opscope-library -Wl,--pop-state
    $<TARGET_NAME_IF_EXISTS:inside_runtimes_${runtime}_runner> inside_runner)
  opscope_private(worker-${runtime})
  opscope_hide_libstdcxx(worker-${runtime})
endforeach()

# XNNPACK is the one runtime that is linked. The other runners load theirs with dlopen.
target_link_libraries(inside_runtimes_xnnpack_runner PUBLIC xnnpack)
target_compile_definitions(inside_runtimes_xnnpack_runner PRIVATE OPSCOPE_XNNPACK_VERSION="${OPSCOPE_XNNPACK_VERSION}")

add_library(worker-python MODULE inside/worker/python.cc)
target_link_libraries(worker-python PRIVATE inside_runner)
set_target_properties(worker-python PROPERTIES PREFIX "")
opscope_private(worker-python)
opscope_hide_libstdcxx(worker-python)
opscope_copy_scripts(${OPSCOPE_LIB_DIR}/python inside/worker/python/*.py outside/jobs/python/*.py)

add_executable(worker-devices inside/worker/devices.cc)
target_link_libraries(worker-devices PRIVATE opscope-library inside_devices_cuda)
opscope_private(worker-devices)

# The benchmark suite runs without the agent, and shares the system's libstdc++ with Google Benchmark.
add_executable(worker-bench inside/worker/bench.cc)
target_link_libraries(worker-bench PRIVATE inside_runtimes_xnnpack_runner benchmark::benchmark)
opscope_private(worker-bench)

# The host code: every folder of outside/ that has sources, apart from the command line. Its modules are joined in one
# library, because early modules look up runtimes whose descriptors are defined in later ones.

file(GLOB_RECURSE host_modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} outside/*.cc)
list(TRANSFORM host_modules REPLACE "/[^/]*$" "")
list(REMOVE_DUPLICATES host_modules)
list(REMOVE_ITEM host_modules outside/cli)

add_library(opscope-host STATIC page_template.cc)
foreach(module IN LISTS host_modules)
  opscope_module(${module} KIND OBJECT USES common/tracefile common/models common/runtimes LIBRARIES hwy::hwy
    Boost::headers nlohmann_json::nlohmann_json simdjson::simdjson SQLite::SQLite3 ${MINIZIP_ARCHIVE} ZLIB::ZLIB
    zstd::libzstd_shared)
  string(REPLACE "/" "_" target ${module})
  target_compile_definitions(${target} PUBLIC OPSCOPE_VERSION="${PROJECT_VERSION}")
  target_link_libraries(opscope-host PUBLIC ${target})
endforeach()

target_link_libraries(outside_machine PRIVATE cpuinfo-library)
target_link_libraries(outside_sampling PUBLIC ${ELF_LIBRARY} ${ZYDIS_LIBRARY})

# The loops that measure the machine's peaks give wrong figures unless they are optimized, in any type of build.
file(GLOB peak_loops outside/machine/*_kernels.cc)
set_source_files_properties(${peak_loops} PROPERTIES COMPILE_OPTIONS -O2)

file(GLOB page_sources CONFIGURE_DEPENDS outside/report/html/page/*)
add_custom_command(OUTPUT page_template.cc DEPENDS ${page_sources} ${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/outside/report/html/page -DOUTPUT=page_template.cc
    -P ${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake VERBATIM)

# The command.

opscope_folder_sources(cli_sources outside/cli)
add_executable(opscope ${cli_sources})
target_link_libraries(opscope PRIVATE opscope-host CLI11::CLI11)
set_target_properties(opscope PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${OPSCOPE_BIN_DIR})
# On AArch64 the command needs cpuinfo. A run path that CMake replaces when it installs would have an empty entry, which
# makes the loader search the current folder.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set_target_properties(opscope PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../lib/opscope")
endif()
get_property(workers DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
list(FILTER workers INCLUDE REGEX "^worker-")
add_dependencies(opscope ${workers})
