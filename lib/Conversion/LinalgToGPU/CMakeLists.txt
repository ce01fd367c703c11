add_splitk_library(SplitKLinalgToGPU
  FuseElementwise.cpp
  Launch.cpp
  LaunchGeneric.cpp

  LINK_LIBS
  SplitKDialect
  SplitKPreparation
  MLIRAffineToStandard
  MLIRControlFlowDialect
  MLIRGPUTransforms
  MLIRTransforms)
