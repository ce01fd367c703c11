add_splitk_library(SplitKTransformOps
  TransformOps.cpp

  LINK_LIBS
  SplitKFromLinalg
  SplitKPlanning
  MLIRTransformDialect)
