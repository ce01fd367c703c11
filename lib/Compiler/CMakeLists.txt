# Apart, since the lowering of host code packs constants too.
add_splitk_library(SplitKElements Elements.cpp LINK_LIBS SplitKRuntime MLIRIR)

add_splitk_library(SplitKCompiler
  ArgumentUses.cpp
  CFunction.cpp
  CHeader.cpp
  Compiler.cpp
  HostArithmetic.cpp
  HostLoops.cpp
  HostOverlaps.cpp
  HostReader.cpp
  HostViews.cpp
  Ptxas.cpp
  Source.cpp
  Workspace.cpp

  LINK_LIBS
  SplitKBinary
  SplitKElements
  SplitKParsing
  SplitKPipelines
  SplitKRuntime
  SplitKUpstreamDialects)

# Generated headers hold the runtime's own test of overlap, under their prefix.
set(footprint ${PROJECT_SOURCE_DIR}/lib/Runtime/Footprint.inc)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${footprint})
file(READ ${footprint} text)
string(REPLACE "splitk_" "$_" text "${text}")
file(CONFIGURE OUTPUT FootprintText.inc CONTENT "R\"c(@text@)c\"\n" @ONLY)
set_source_files_properties(CHeader.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
