add_splitk_library(SplitKHost NO_MLIR Host.cpp Pool.cpp LINK_LIBS SplitKRuntime)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_library(splitk_host SHARED $<TARGET_OBJECTS:SplitKHost>)
target_link_libraries(splitk_host PRIVATE SplitKHost)
target_include_directories(splitk_host INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(splitk_host PRIVATE ${SPLITK_STATIC_LINK_OPTIONS}
  LINKER:--version-script=${exports} ${SPLITK_NO_UNDEFINED})
set_target_properties(splitk_host PROPERTIES
  LINK_DEPENDS ${exports} SOVERSION ${PROJECT_VERSION_MAJOR})
install(TARGETS splitk_host EXPORT SplitKTargets)
