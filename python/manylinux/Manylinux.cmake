# Links the wheel's binaries so that they run on glibc 2.28, with the libstdc++ and libgcc_s of GCC 7. Nothing is
# compiled differently, so ccache still gives the wheel what `make build` has compiled. A newer symbol that is not
# covered here only raises the wheel's tag, which auditwheel takes from the finished binaries.
# python/CMakeLists.txt sets `workers` and `library_folders`.

find_file(libc libc.so.6 PATHS ${library_folders} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE REQUIRED)
execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only ${libc}
  OUTPUT_VARIABLE libc_symbols COMMAND_ERROR_IS_FATAL ANY)

# glibc 2.32 and 2.34 moved the functions of libpthread and libdl into libc. Each got a new version, and kept its old
# one at the same address. A stub that is linked before libc makes the linker record the old library and version.
function(add_stub library soversion pattern)
  set(source "")
  set(versions "")
  string(REGEX MATCHALL "[0-9a-f]+ [TW] (${pattern})@@GLIBC_2\\.3[24]" moved "${libc_symbols}")
  foreach(line IN LISTS moved)
    string(REGEX MATCH "^([0-9a-f]+) . ([^@]+)" ignored ${line})
    set(name ${CMAKE_MATCH_2})
    if(libc_symbols MATCHES "${CMAKE_MATCH_1} . ${name}@(GLIBC_2\\.(1?[0-9]|2[0-8])(\\.[0-9])?)\n")
      string(APPEND source "void ${name}(void) {}\n")
      string(APPEND names_${CMAKE_MATCH_1} " ${name};")
      list(APPEND versions ${CMAKE_MATCH_1})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES versions)
  set(script "")
  foreach(version IN LISTS versions)
    string(APPEND script "${version} {${names_${version}} };\n")
  endforeach()

  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${library})
  file(CONFIGURE OUTPUT ${stem}.c CONTENT "${source}")
  file(CONFIGURE OUTPUT ${stem}.map CONTENT "${script}")
  add_library(stub-${library} SHARED ${stem}.c)
  target_link_options(stub-${library} PRIVATE -nostdlib -Wl,--version-script=${stem}.map)
  set_target_properties(stub-${library} PROPERTIES OUTPUT_NAME ${library} SOVERSION ${soversion})
endfunction()

add_stub(dl 2 "dl[a-z0-9]+")
add_stub(pthread 0 "pthread_[a-z_]+|sem_[a-z]+")

add_library(newer-symbols STATIC manylinux/newer_symbols.cc)
set_target_properties(newer-symbols PROPERTIES CXX_VISIBILITY_PRESET default)

# The static libgcc has the conversions of 16-bit floats, but not the unwinder, which must stay shared. Every module uses
# common/base, so this links it after them all.
target_link_libraries(common_base INTERFACE gcc)

# The stubs are named as files, so that CMake adds no run path for them. A program needs libpthread even if it calls
# none of it, because the bundled libraries do.
foreach(target opscope opscope-library ${workers})
  add_dependencies(${target} stub-dl stub-pthread)
  target_link_libraries(${target} PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,newer-symbols>)
  target_link_options(${target} PRIVATE
    -Wl,--push-state,--no-as-needed,$<TARGET_FILE:stub-pthread>,$<TARGET_FILE:stub-dl>,--pop-state)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL EXECUTABLE)
    target_link_options(${target} PRIVATE -Wl,--wrap=__libc_start_main)
  endif()
  # What shares a process with the user's code must not replace that code's `stat`. The other two programs export
  # these symbols for the bundled libraries.
  if(NOT target MATCHES "^(opscope|worker-bench)$")
    target_link_options(${target} PRIVATE -Wl,--exclude-libs,libnewer-symbols.a)
  endif()
endforeach()
opscope_hide_libstdcxx(opscope)
opscope_hide_libstdcxx(worker-devices)

# worker-bench shares libstdc++'s streams with Google Benchmark, so it gets a private copy of only the newer parts.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a
  OUTPUT_VARIABLE libstdcxx OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(newer_parts fs_path.o floating_from_chars.o memory_resource.o)
add_custom_command(OUTPUT ${newer_parts} DEPENDS ${libstdcxx} COMMAND ${CMAKE_AR} x ${libstdcxx} ${newer_parts})
add_library(newer-libstdcxx STATIC ${newer_parts})
set_target_properties(newer-libstdcxx PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(worker-bench PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,newer-libstdcxx>)
target_link_options(worker-bench PRIVATE -Wl,--exclude-libs,libnewer-libstdcxx.a)
