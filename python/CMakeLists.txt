# The wheel. It holds the command, the library and the workers, laid out as they are in build/.

option(OPSCOPE_MANYLINUX "Link the wheel for glibc 2.28; the building Python needs pyelftools" OFF)

set_target_properties(opscope PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/opscope")
# A bundled XNNPACK must find its own libraries, so these workers get an RPATH, which dependencies inherit, instead of
# a RUNPATH. That is safe only because they load none of the user's runtimes.
foreach(worker worker-xnnpack worker-bench)
  target_link_options(${worker} PRIVATE -Wl,--disable-new-dtags)
endforeach()

get_property(workers DIRECTORY ../src PROPERTY BUILDSYSTEM_TARGETS)
list(FILTER workers INCLUDE REGEX "^worker-")
# A sysroot's C library comes before the cross compiler's own copy, which gets no updates.
if(CMAKE_SYSROOT)
  set(library_folders ${CMAKE_SYSROOT}/lib/${CMAKE_LIBRARY_ARCHITECTURE} ${CMAKE_SYSROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
endif()
list(APPEND library_folders ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})

# A glibc from before 2.34 has its threads in a library of their own, and the wheel is then linked for that glibc.
if(OPSCOPE_MANYLINUX AND CMAKE_HAVE_LIBC_PTHREAD)
  include(manylinux/Manylinux.cmake)
  set(drop_versions ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/manylinux/drop_versions.py)
endif()

install(TARGETS ${workers} DESTINATION lib/opscope)
install(TARGETS opscope DESTINATION bin)
install(TARGETS opscope-library LIBRARY DESTINATION lib NAMELINK_SKIP)
install(DIRECTORY ${OPSCOPE_LIB_DIR} DESTINATION lib FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
install(CODE "
  set(programs [[${OPSCOPE_BIN_DIR}/opscope;${OPSCOPE_LIB_DIR}/worker-bench]])
  set(library_folders [[${library_folders}]])
  set(processor [[${CMAKE_SYSTEM_PROCESSOR}]])
  set(strip [[${CMAKE_STRIP}]])
  set(drop_versions [[${drop_versions}]])")
install(SCRIPT ${PROJECT_SOURCE_DIR}/cmake/Bundle.cmake)
