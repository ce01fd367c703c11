# These loops visit every element, so they are optimised in every build.
add_splitk_library(SplitKHostBuffer NO_MLIR Comparison.cpp HostBuffer.cpp
  LINK_LIBS SplitKRuntime)
target_compile_options(SplitKHostBuffer PRIVATE -O2)

add_splitk_library(SplitKHarness
  Bounds.cpp
  Lookahead.cpp
  Meanings.cpp
  Numerics.cpp
  Oracle.cpp
  Refit.cpp
  Rig.cpp
  Survey.cpp
  SurveySource.cpp
  Tuner.cpp
  Workload.cpp

  LINK_LIBS
  SplitKCompiler
  SplitKEmulator
  SplitKHostBuffer
  SplitKPlanning
  MLIRExecutionEngine)
