# Makes XNNPACK's own build compile its microkernels as a few unity files. scripts/xnnpack.sh injects this file into
# that build. Parsing the intrinsics' headers again for each of 900 small kernels would take most of the build's time.

function(opscope_join_microkernels)
  get_target_property(sources microkernels-prod SOURCES)
  list(REMOVE_DUPLICATES sources)
  set(new_sources "")
  set(groups "")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE path)
    # A file that defines a macro, a type or a static name could clash with another file, so it is compiled alone.
    # So is one that declares a table as floats, since other files declare the same table as integers.
    set(private_names "")
    if(source MATCHES "\\.c$" AND EXISTS ${path})
      file(STRINGS ${path} private_names
        REGEX "^( *# *(define|undef|pragma GCC)|static|typedef|struct|union|enum|extern .* float xnn_table_exp2minus)")
    endif()
    if(NOT source MATCHES "\\.c$" OR NOT EXISTS ${path} OR private_names OR source MATCHES "/tables/")
      list(APPEND new_sources ${source})
      continue()
    endif()
    # Files are joined if they have the same flags (the instruction set) and the same SIMD wrappers, since each
    # wrapper header defines the same names.
    get_property(flags SOURCE ${source} PROPERTY COMPILE_FLAGS)
    file(STRINGS ${path} wrappers REGEX "#include .*/simd/")
    string(MD5 kind "${flags}${wrappers}")
    # A unity file takes at most 64 sources, so that the largest does not keep one core busy while the others idle.
    math(EXPR count_${kind} "${count_${kind}} + 1")
    math(EXPR batch "(${count_${kind}} - 1) / 64")
    set(group ${kind}_${batch})
    list(APPEND groups ${group})
    set(flags_${group} "${flags}")
    string(APPEND includes_${group} "#include \"${path}\"\n")
  endforeach()

  list(REMOVE_DUPLICATES groups)
  foreach(group IN LISTS groups)
    set(unity_file ${CMAKE_BINARY_DIR}/unity/${group}.c)
    file(WRITE ${unity_file} "${includes_${group}}")
    set_property(SOURCE ${unity_file} PROPERTY COMPILE_FLAGS "${flags_${group}}")
    list(APPEND new_sources ${unity_file})
  endforeach()
  set_property(TARGET microkernels-prod PROPERTY SOURCES ${new_sources})
endfunction()

# The target and its flags exist only at the end of XNNPACK's CMakeLists.txt.
cmake_language(DEFER CALL opscope_join_microkernels)
