add_splitk_library(SplitKLinalgToGPU
  FuseElementwise.cpp
  Launch.cpp
  LaunchGeneric.cpp
  PackedAccesses.cpp

  LINK_LIBS
  SplitKDialect
  SplitKPreparation
  MLIRAffineToStandard
  MLIRControlFlowDialect
  MLIRGPUTransforms
  MLIRLLVMDialect
  MLIRTransforms)
