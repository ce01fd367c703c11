add_splitk_library(SplitKPlanning
  Clusters.cpp
  CostConstants.cpp
  CostModel.cpp
  Explain.cpp
  Fit.cpp
  Gpu.cpp
  Invariance.cpp
  Launches.cpp
  PlanPass.cpp
  PlanText.cpp
  Planner.cpp
  Profitability.cpp
  Reduction.cpp
  Search.cpp
  SeparateSums.cpp
  Tiles.cpp
  TuningFile.cpp

  LINK_LIBS
  SplitKDialect
  SplitKParsing
  SplitKSupport
  MLIRMemRefDialect
  MLIRPass
  MLIRSCFDialect
  MLIRTensorDialect)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS CostConstants.txt)
file(READ CostConstants.txt constants)
file(CONFIGURE OUTPUT CostConstants.inc CONTENT [[R"(@constants@)"]] @ONLY)
set_source_files_properties(CostConstants.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
