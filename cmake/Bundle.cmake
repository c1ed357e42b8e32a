# Copies shared libraries into the wheel. python/CMakeLists.txt sets `programs`, `library_folders`, `processor`, `strip`
# and `drop_versions`.
#   lib/opscope/     what the programs need, apart from the libraries of glibc and GCC
#   lib/system.tar   the folder system/, with the libraries of glibc and GCC. `--on` sends them to machines that may
#                    have no C library. They are never loaded where the wheel is installed, and are packed so that they
#                    have no part in its tag.

# A wheel cannot hold symbolic links, so each library is stored under the name that the loader asks for.
function(bundle library folder)
  cmake_path(GET library FILENAME name)
  file(REAL_PATH "${library}" file)
  file(INSTALL "${file}" DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/${folder}" TYPE PROGRAM RENAME "${name}")
  # XNNPACK keeps the names of its microkernels, which --sample shows.
  set(stripping --strip-unneeded)
  if(name MATCHES "^libXNNPACK")
    set(stripping --strip-debug)
  endif()
  execute_process(COMMAND ${strip} ${stripping} "${CMAKE_INSTALL_PREFIX}/lib/${folder}/${name}"
    COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(find_in_library_folders variable name)
  find_file(path ${name} PATHS ${library_folders} NO_DEFAULT_PATH NO_CACHE REQUIRED)
  set(${variable} "${path}" PARENT_SCOPE)
endfunction()

# CMake searches only where this machine's loader would, so the libraries of a cross build come back unresolved.
set(libraries "")
set(unread ${programs})
while(unread)
  file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${unread} RESOLVED_DEPENDENCIES_VAR resolved
    UNRESOLVED_DEPENDENCIES_VAR unresolved PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
  set(unread "")
  foreach(name IN LISTS unresolved)
    find_in_library_folders(library ${name})
    list(APPEND unread "${library}")
  endforeach()
  list(APPEND libraries ${resolved} ${unread})
endwhile()
foreach(library IN LISTS libraries)
  bundle("${library}" opscope)
  if(drop_versions)
    cmake_path(GET library FILENAME name)
    list(APPEND drop_versions "${CMAKE_INSTALL_PREFIX}/lib/opscope/${name}")
  endif()
endforeach()
if(drop_versions)
  execute_process(COMMAND ${drop_versions} COMMAND_ERROR_IS_FATAL ANY)
endif()

set(loader_aarch64 ld-linux-aarch64.so.1)
set(loader_x86_64 ld-linux-x86-64.so.2)
foreach(name ${loader_${processor}} libc.so.6 libm.so.6 libdl.so.2 librt.so.1 libpthread.so.0 libutil.so.1
    libstdc++.so.6 libgcc_s.so.1)
  find_in_library_folders(library ${name})
  bundle("${library}" system)
endforeach()
execute_process(COMMAND ${CMAKE_COMMAND} -E tar cf system.tar --mtime=2000-01-01 system
  WORKING_DIRECTORY "${CMAKE_INSTALL_PREFIX}/lib" COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE "${CMAKE_INSTALL_PREFIX}/lib/system")
