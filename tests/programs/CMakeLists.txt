# Programs for the tests to record. Only a few are linked to opscope, though others include its public headers.

# Their speed does not matter, and some include large headers.
if(NOT OPSCOPE_SANITIZE)
  add_compile_options($<$<CONFIG:Release>:-O1>)
endif()

find_library(BLAS_LIBRARY blas REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)

add_executable(rough-host rough_host.c)
target_link_libraries(rough-host PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_executable(waiting-host waiting_host.c)
target_link_libraries(waiting-host PRIVATE ${CMAKE_DL_LIBS})

add_executable(marked-host marked_host.cc)
target_link_libraries(marked-host PRIVATE opscope-library Threads::Threads)

add_executable(sampled-host sampled_host.c)
target_link_libraries(sampled-host PRIVATE opscope-library)

add_executable(heap-host heap_host.cc)
target_link_libraries(heap-host PRIVATE opscope-library Threads::Threads)

add_executable(own-malloc-host own_malloc_host.c)
target_compile_options(own-malloc-host PRIVATE -fno-builtin)

add_library(fake-driver SHARED fake_driver.c)
set_target_properties(fake-driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY fake-driver)

add_library(slow-clock SHARED slow_clock.c)

add_executable(blas-host blas_host.c)
target_link_libraries(blas-host PRIVATE ${BLAS_LIBRARY} OpenMP::OpenMP_C)
target_link_options(blas-host PRIVATE -Wl,-z,now)

add_executable(xnnpack-host xnnpack_host.cc)
target_link_libraries(xnnpack-host PRIVATE xnnpack opscope-headers)
# The system's XNNPACK comes only as a shared library.
if(TARGET xnnpack_static)
  add_executable(xnnpack-static-host xnnpack_host.cc)
  target_link_libraries(xnnpack-static-host PRIVATE xnnpack_static opscope-headers)
  set_target_properties(xnnpack-static-host PROPERTIES BUILD_RPATH ${OPSCOPE_LIB_DIR})
endif()

if(onnxruntime_prefix)
  add_executable(onnx-host onnx_host.cc)
  target_include_directories(onnx-host SYSTEM PRIVATE ${onnxruntime_prefix}/include/onnxruntime/core/session)
  target_link_libraries(onnx-host PRIVATE ${onnxruntime_prefix}/lib/libonnxruntime.so -Wl,--allow-shlib-undefined)
endif()

opscope_conda_package(onednn onednn_prefix)
if(onednn_prefix)
  add_executable(onednn-host onednn_host.c)
  target_include_directories(onednn-host SYSTEM PRIVATE ${onednn_prefix}/include)
  target_link_libraries(onednn-host PRIVATE ${onednn_prefix}/lib/libdnnl.so -Wl,--allow-shlib-undefined)
endif()

if(llama_prefix)
  add_executable(ggml-host ggml_host.c)
  target_compile_options(ggml-host PRIVATE -Wno-unused-parameter "SHELL:-idirafter \"${llama_prefix}/include\"")
  target_link_libraries(ggml-host PRIVATE ${llama_prefix}/lib/libggml-cpu.so ${llama_prefix}/lib/libggml-base.so
    ${CMAKE_DL_LIBS} -Wl,--allow-shlib-undefined)
endif()

find_package(OpenCL REQUIRED)
add_executable(opencl-host opencl_host.cc)
target_link_libraries(opencl-host PRIVATE OpenCL::OpenCL)
target_include_directories(opencl-host PRIVATE ${PROJECT_SOURCE_DIR}/tests)

add_library(opencl-witness MODULE opencl_witness.c)

# Debian's package of OpenCV's dnn module comes without CMake files.
find_path(OPENCV_INCLUDE_DIR opencv2/dnn.hpp PATH_SUFFIXES opencv4 REQUIRED)
add_executable(opencv-host opencv_host.cc)
target_include_directories(opencv-host SYSTEM PRIVATE ${OPENCV_INCLUDE_DIR})
target_link_libraries(opencv-host PRIVATE opencv_dnn opencv_core)

add_library(opscope::opscope ALIAS opscope-library)
add_subdirectory(${PROJECT_SOURCE_DIR}/examples examples)
