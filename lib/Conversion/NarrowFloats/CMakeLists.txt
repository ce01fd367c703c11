add_splitk_library(SplitKNarrowFloats
  NarrowFloats.cpp

  LINK_LIBS
  MLIRArithDialect
  MLIRMathDialect)
