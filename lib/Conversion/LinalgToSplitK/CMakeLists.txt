add_splitk_library(SplitKFromLinalg
  Contraction.cpp
  Conversion.cpp
  Dimensions.cpp
  Epilogue.cpp
  Factors.cpp
  Fusion.cpp
  LinalgToSplitK.cpp
  LoopSpace.cpp
  Neighbourhood.cpp
  ZeroPoints.cpp

  LINK_LIBS
  SplitKDialect
  SplitKPlanning
  SplitKPreparation
  MLIRLinalgDialect)
