add_splitk_library(SplitKExpandMath
  ExpandMath.cpp
  Exponential.cpp
  Real.cpp
  Trigonometric.cpp

  LINK_LIBS
  SplitKNarrowFloats
  MLIRArithTransforms
  MLIRGPUDialect
  MLIRLLVMDialect
  MLIRMathTransforms
  MLIRPass
  MLIRTransformUtils)
