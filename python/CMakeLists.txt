# The wheel. It holds the package's native module, and the command, library and workers, laid out as they are in build/.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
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
install(CODE "set(programs [[${OPSCOPE_BIN_DIR}/opscope;${OPSCOPE_LIB_DIR}/worker-bench]])")
install(SCRIPT ${PROJECT_SOURCE_DIR}/cmake/Bundle.cmake)
