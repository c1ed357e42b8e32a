# What `cmake --install` installs, with the package that gives other projects opscope::opscope.

include(CMakePackageConfigHelpers)

add_library(opscope-headers INTERFACE)
target_include_directories(opscope-headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(opscope-headers INTERFACE ${CMAKE_DL_LIBS})
set_target_properties(opscope-headers PROPERTIES EXPORT_NAME headers)

# The folder is always lib/, and never lib64/, because the command looks for its library and workers there.
install(TARGETS opscope-library opscope-headers EXPORT opscope LIBRARY DESTINATION lib)
install(DIRECTORY include/opscope DESTINATION include)
install(EXPORT opscope NAMESPACE opscope:: FILE opscope-config.cmake DESTINATION lib/cmake/opscope)
write_basic_package_version_file(opscope-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/opscope-config-version.cmake DESTINATION lib/cmake/opscope)
install(DIRECTORY ${OPSCOPE_LIB_DIR} DESTINATION lib USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
if(NOT OPSCOPE_LIBRARY_ONLY)
  install(TARGETS opscope RUNTIME DESTINATION bin)
endif()
