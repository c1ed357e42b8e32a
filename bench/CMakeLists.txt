# The benchmarks' programs. bench/run.py runs them.

# A worker with no agent, whose timing loop shares nothing with ours.
add_executable(bench-peer peer.cc)
target_link_libraries(bench-peer PRIVATE inside_runtimes_xnnpack xnnpack)
opscope_conda_package(tracy tracy_prefix)
if(tracy_prefix)
  # A program of its own, because Tracy starts threads as it is loaded.
  add_executable(bench-peer-tracy peer.cc)
  target_compile_definitions(bench-peer-tracy PRIVATE TRACY_ENABLE)
  target_include_directories(bench-peer-tracy SYSTEM PRIVATE ${tracy_prefix}/include/tracy)
  target_link_libraries(bench-peer-tracy PRIVATE inside_runtimes_xnnpack xnnpack ${tracy_prefix}/lib/libTracyClient.so)
endif()

add_executable(bench-pair pair.cc)
target_link_libraries(bench-pair PRIVATE outside_measure)
add_dependencies(bench-pair worker-xnnpack worker-onnxruntime)

add_executable(bench-spans spans.cc)
target_link_libraries(bench-spans PRIVATE common_tracefile)
