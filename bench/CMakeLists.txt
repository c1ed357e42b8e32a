# The benchmarks' programs. bench/run.py runs them.

# A worker that has no agent, and whose timing loop shares no code with opscope's.
add_executable(bench-peer peer.cc)
target_link_libraries(bench-peer PRIVATE inside_runtimes_xnnpack_runner)
opscope_conda_package(tracy tracy_prefix)
if(tracy_prefix)
  # This is a separate program, because Tracy starts threads as soon as it is loaded.
  add_executable(bench-peer-tracy peer.cc)
  target_compile_definitions(bench-peer-tracy PRIVATE TRACY_ENABLE)
  target_include_directories(bench-peer-tracy SYSTEM PRIVATE ${tracy_prefix}/include/tracy)
  target_link_libraries(bench-peer-tracy PRIVATE inside_runtimes_xnnpack_runner ${tracy_prefix}/lib/libTracyClient.so)
endif()

add_executable(bench-pair pair.cc)
target_link_libraries(bench-pair PRIVATE opscope-host)
add_dependencies(bench-pair opscope)

add_executable(bench-google google.cc)
target_link_libraries(bench-google PRIVATE inside_runtimes_onnxruntime_runner benchmark::benchmark)

add_executable(bench-spans spans.cc)
target_link_libraries(bench-spans PRIVATE common_tracefile)

add_executable(bench-parse parse.cc)
target_link_libraries(bench-parse PRIVATE simdjson::simdjson Threads::Threads)

add_executable(bench-ranges ranges.cc)
target_link_libraries(bench-ranges PRIVATE opscope-library common_base)

add_executable(bench-marks marks.cc)
target_link_libraries(bench-marks PRIVATE opscope-library common_base)

add_executable(bench-clock clock.cc)

add_library(bench-take-over MODULE take_over.cc)
target_link_libraries(bench-take-over PRIVATE common_base ${CMAKE_DL_LIBS})

# XNNPACK's own model benchmark, built from the source of the embedded library and linked to that library.
# It is slow to compile, so only `make bench` builds it.
if(EXISTS ${OPSCOPE_XNNPACK_TREE}/bench/models/benchmark.cc)
  set(tree ${OPSCOPE_XNNPACK_TREE})
  file(GLOB models ${tree}/bench/models/*.cc)
  add_executable(bench-twin EXCLUDE_FROM_ALL ${models} ${tree}/bench/utils.cc ${tree}/src/allocator.c twin_allocator.c)
  target_include_directories(bench-twin SYSTEM PRIVATE ${tree}/bench ${tree}/src)
  target_compile_options(bench-twin PRIVATE -w)
  target_link_libraries(bench-twin PRIVATE xnnpack benchmark::benchmark)
else()
  add_custom_target(bench-twin)
endif()
