add_splitk_library(SplitKPipelines
  Oracle.cpp
  Pipelines.cpp
  Registration.cpp
  UpstreamModels.cpp

  LINK_LIBS
  SplitKBinary
  SplitKDialect
  SplitKFromLinalg
  SplitKHostToLLVM
  SplitKInterfaces
  SplitKLinalgToGPU
  SplitKKernelsToNVVM
  SplitKPlanning
  SplitKToLoops
  SplitKToNVGPU
  MLIRMemRefTransforms
  MLIRNVVMToLLVM
  SplitKTransformOps
  MLIRAffineToStandard
  MLIRArithValueBoundsOpInterfaceImpl
  MLIRControlFlowTransforms
  MLIRFuncInlinerExtension
  MLIRMathToFuncs
  MLIRReconcileUnrealizedCasts
  MLIRSCFToControlFlow
  MLIRTensorInferTypeOpInterfaceImpl
  SplitKExpandMath
  MLIRAffineDialect
  MLIRControlFlowDialect
  MLIRFuncDialect
  MLIRGPUDialect
  MLIRLinalgDialect
  MLIRNVGPUDialect
  MLIRNVVMDialect
  MLIRPass
  MLIRSCFDialect
  MLIRVectorDialect)

# Apart, since it adds much to a program and only parsers need it.
add_splitk_library(SplitKUpstreamDialects UpstreamDialects.cpp
  LINK_LIBS MLIRRegisterAllExtensions)
