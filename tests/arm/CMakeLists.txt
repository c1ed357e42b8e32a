# AArch64 programs that the tests record under qemu, or run on the guest.

execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/arm.sh
  OUTPUT_VARIABLE root OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
# Debian 13's libraries need a newer libc than the cross compiler has. Under qemu they get it from the unpacked root.
add_link_options(-Wl,--allow-shlib-undefined)

add_executable(acl-host acl_host.cc)
target_include_directories(acl-host SYSTEM PRIVATE ${root}/usr/include/aarch64-linux-gnu ${root}/usr/include)
target_include_directories(acl-host PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(acl-host PRIVATE ${root}/usr/lib/aarch64-linux-gnu/libarm_compute.so)

add_executable(torch-host torch_host.c)
target_link_libraries(torch-host PRIVATE ${CMAKE_DL_LIBS})

add_library(known-loop MODULE known_loop.c)
