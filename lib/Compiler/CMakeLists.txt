add_splitk_library(SplitKCompiler
  ArgumentUses.cpp
  CFunction.cpp
  CHeader.cpp
  Compiler.cpp
  Elements.cpp
  HostArithmetic.cpp
  HostReader.cpp
  HostViews.cpp
  Ptxas.cpp
  Source.cpp
  Workspace.cpp

  LINK_LIBS
  SplitKBinary
  SplitKPipelines
  SplitKRuntime
  MLIRParser)
