add_splitk_library(SplitKPlanning
  CostModel.cpp
  Explain.cpp
  Pins.cpp
  PlanPass.cpp
  Planner.cpp
  Search.cpp
  Tiles.cpp
  TuningFile.cpp

  LINK_LIBS
  SplitKDialect
  MLIRAsmParser
  MLIRPass
  MLIRSCFDialect)
