# Installs the tools, the headers, and the package for find_package(SplitK).

include(CMakePackageConfigHelpers)

install(TARGETS splitk-compile splitk-lsp-server splitk-opt splitk-run)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ ${PROJECT_BINARY_DIR}/include/
  TYPE INCLUDE FILES_MATCHING
  PATTERN *.h PATTERN *.inc PATTERN *.td PATTERN CMakeFiles EXCLUDE)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/SplitK)
configure_package_config_file(cmake/SplitKConfig.cmake.in SplitKConfig.cmake
  INSTALL_DESTINATION ${package} NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(SplitKConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(EXPORT SplitKTargets DESTINATION ${package})
install(FILES
  ${PROJECT_BINARY_DIR}/SplitKConfig.cmake
  ${PROJECT_BINARY_DIR}/SplitKConfigVersion.cmake
  cmake/StaticMLIR.cmake
  DESTINATION ${package})
