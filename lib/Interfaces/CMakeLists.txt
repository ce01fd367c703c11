add_splitk_library(SplitKInterfaces
  Bufferization.cpp
  Inlining.cpp

  LINK_LIBS
  SplitKDialect
  MLIRBufferizationDialect
  MLIRTransformUtils)
