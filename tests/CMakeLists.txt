# The C++ tests. Their folders mirror src/, and each new .cc file in those folders is found by itself. The test_*.py
# files beside them drive the built command, and pytest runs them.

find_package(GTest REQUIRED)
find_package(OpenCL REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Makes a GoogleTest program. Optimizing the tests would take far longer than running them unoptimized.
function(opscope_test_program program)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;LIBRARIES")
  add_executable(${program} ${ARG_SOURCES})
  target_include_directories(${program} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${program} PRIVATE TEST_DATA="data")
  target_link_libraries(${program} PRIVATE ${ARG_LIBRARIES} GTest::gtest_main GTest::gmock)
  opscope_lower_optimization(${program} -O0)
  # RC_PARAMS seeds the property tests.
  gtest_discover_tests(${program} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST
    DISCOVERY_TIMEOUT 300 PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=200" TIMEOUT 900)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS common/*.cc inside/*.cc outside/*.cc)
list(FILTER sources EXCLUDE REGEX "/recorder_test\\.cc$|/inside/api/[^/]*$")
opscope_join_sources(sources ${sources})
opscope_test_program(unit-tests SOURCES ${sources} fuzz/readers.cc
  LIBRARIES opscope-host inside_runner inside_probe inside_devices_cuda rapidcheck)

# Two tests compare our declarations with the runtimes' own headers, where those can be installed.
opscope_conda_package(onnxruntime onnxruntime_prefix)
if(onnxruntime_prefix)
  target_include_directories(unit-tests SYSTEM PRIVATE ${onnxruntime_prefix}/include/onnxruntime/core/session)
endif()
opscope_conda_package(llama llama_prefix)
if(llama_prefix)
  # This folder is searched last, because it also has other libraries' headers.
  target_compile_options(unit-tests PRIVATE "SHELL:-idirafter \"${llama_prefix}/include\"")
  target_compile_definitions(unit-tests PRIVATE GGML_HEADER="${llama_prefix}/include/ggml.h")
endif()

# The recorder's tests are a program of their own, so that the ThreadSanitizer build need not compile the other tests.
opscope_test_program(recorder-tests SOURCES common/tracefile/recorder_test.cc LIBRARIES opscope-host)

# These two use libopscope through its public headers.
file(GLOB api_sources CONFIGURE_DEPENDS inside/api/*.cc)
list(FILTER api_sources EXCLUDE REGEX "/capture_test\\.cc$")
opscope_test_program(api-tests SOURCES ${api_sources} LIBRARIES opscope-library opscope-headers)
opscope_test_program(capture-tests SOURCES inside/api/capture_test.cc LIBRARIES opscope-library OpenCL::OpenCL)

# Only `make test-long` runs the C++ tests on AArch64, so the cross build compiles them only when it is asked to.
if(CMAKE_CROSSCOMPILING)
  set_target_properties(unit-tests recorder-tests api-tests capture-tests PROPERTIES EXCLUDE_FROM_ALL ON)
  add_subdirectory(arm)
  return()
endif()

add_subdirectory(programs)

add_executable(dump-builtin support/dump_builtin.cc)
target_link_libraries(dump-builtin PRIVATE inside_runtimes_xnnpack_runner nlohmann_json::nlohmann_json)
opscope_lower_optimization(dump-builtin -O0)

# The fuzzer needs Clang. scripts/fuzz.sh builds it.
if(OPSCOPE_SANITIZE MATCHES "fuzzer")
  add_executable(fuzz-readers fuzz/main.cc fuzz/readers.cc)
  target_include_directories(fuzz-readers PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(fuzz-readers PRIVATE opscope-host inside_runner)
  target_link_options(fuzz-readers PRIVATE -fsanitize=fuzzer)
endif()
