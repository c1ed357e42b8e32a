# The wheel. It holds the package's native module, and the command, library and workers, laid out as they are in build/.

if(CMAKE_CROSSCOMPILING)
  # FindPython would pair this machine's interpreter with this machine's headers, which describe its own processor.
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
  file(GLOB Python_INCLUDE_DIRS ${CMAKE_SYSROOT}/usr/include/python3.*)
  add_library(Python::Module INTERFACE IMPORTED)
  target_include_directories(Python::Module INTERFACE ${Python_INCLUDE_DIRS})
else()
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
endif()
# Python is asked where nanobind is. If CMake searched site-packages, it might also find a runtime's own fmt or zstd.
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
include(${nanobind_folder}/nanobind-config.cmake)

nanobind_add_module(_native NB_SUPPRESS_WARNINGS native.cc)
target_compile_options(nanobind-static PRIVATE -Wno-shadow)
target_link_libraries(_native PRIVATE opscope-library)
target_compile_definitions(_native PRIVATE OPSCOPE_VERSION="${PROJECT_VERSION}")
opscope_hide_libstdcxx(_native)
set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
set_target_properties(opscope PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/opscope")
# A bundled XNNPACK must find its own libraries, so these workers get an RPATH, which dependencies inherit, instead of
# a RUNPATH. That is safe only because they load none of the user's runtimes.
foreach(worker worker-xnnpack worker-bench)
  target_link_options(${worker} PRIVATE -Wl,--disable-new-dtags)
endforeach()

get_property(targets DIRECTORY ../src PROPERTY BUILDSYSTEM_TARGETS)
list(FILTER targets INCLUDE REGEX "^worker-")
install(TARGETS ${targets} DESTINATION lib/opscope)
install(TARGETS _native DESTINATION .)
install(TARGETS opscope DESTINATION bin)
install(TARGETS opscope-library LIBRARY DESTINATION lib NAMELINK_SKIP)
install(DIRECTORY ${OPSCOPE_LIB_DIR} DESTINATION lib FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
# A sysroot's C library comes before the cross compiler's own copy, which gets no updates.
if(CMAKE_SYSROOT)
  set(library_folders ${CMAKE_SYSROOT}/lib/${CMAKE_LIBRARY_ARCHITECTURE} ${CMAKE_SYSROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
endif()
list(APPEND library_folders ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
install(CODE "
  set(programs [[${OPSCOPE_BIN_DIR}/opscope;${OPSCOPE_LIB_DIR}/worker-bench]])
  set(library_folders [[${library_folders}]])
  set(processor [[${CMAKE_SYSTEM_PROCESSOR}]])
  set(strip [[${CMAKE_STRIP}]])")
install(SCRIPT ${PROJECT_SOURCE_DIR}/cmake/Bundle.cmake)
