# Chooses the embedded XNNPACK. It is the first of these that exists: a source folder that the user names; the system's
# library, if it is new enough; or the pinned commit, which scripts/xnnpack.sh fetches and builds into the cache.

set(OPSCOPE_XNNPACK_SOURCE "" CACHE PATH "A folder of XNNPACK's source to build and embed")
add_library(xnnpack_headers INTERFACE)
add_library(xnnpack INTERFACE)
target_link_libraries(xnnpack INTERFACE xnnpack_headers)

# cpuinfo comes with XNNPACK. The command calls it only on AArch64, where it names the cores.
add_library(cpuinfo-library INTERFACE)
target_link_libraries(cpuinfo-library INTERFACE xnnpack_headers)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_link_libraries(cpuinfo-library INTERFACE cpuinfo)
  target_link_directories(cpuinfo-library INTERFACE ${OPSCOPE_LIB_DIR})
endif()

if(NOT OPSCOPE_XNNPACK_SOURCE)
  include(CheckCXXSourceCompiles)
  block()
    set(CMAKE_REQUIRED_LIBRARIES XNNPACK pthreadpool)
    check_cxx_source_compiles([[
      #include <cpuinfo.h>
      #include <xnnpack.h>
      int main() { return xnn_define_unary(nullptr, xnn_unary_tanh, nullptr, 0, 0, 0); }
    ]] OPSCOPE_SYSTEM_XNNPACK)
  endblock()
endif()

if(OPSCOPE_SYSTEM_XNNPACK AND NOT OPSCOPE_XNNPACK_SOURCE)
  target_link_libraries(xnnpack INTERFACE XNNPACK pthreadpool)
  set(OPSCOPE_XNNPACK_VERSION "system")
  return()
endif()

if(CMAKE_CROSSCOMPILING)
  set(cross --cross)
endif()
execute_process(
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/xnnpack.sh ${cross} ${OPSCOPE_XNNPACK_SOURCE}
  OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(OPSCOPE_XNNPACK_TREE ${prefix}/source)
set(OPSCOPE_XNNPACK_VERSION "4ea82e5")
if(OPSCOPE_XNNPACK_SOURCE)
  set(OPSCOPE_XNNPACK_VERSION "local")
endif()

# The libraries are copied beside the workers, so that the built command does not need the cache.
file(GLOB libraries ${prefix}/lib/*)
file(COPY ${libraries} DESTINATION ${OPSCOPE_LIB_DIR})
target_include_directories(xnnpack_headers SYSTEM INTERFACE ${prefix}/include)
add_library(xnnpack_static INTERFACE)
target_link_libraries(xnnpack_static INTERFACE xnnpack_headers ${prefix}/static.a -L${OPSCOPE_LIB_DIR} pthreadpool cpuinfo)
target_link_directories(xnnpack INTERFACE ${OPSCOPE_LIB_DIR})
target_link_libraries(xnnpack INTERFACE XNNPACK pthreadpool)
