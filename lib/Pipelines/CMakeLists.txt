add_splitk_library(SplitKPipelines
  Pipelines.cpp
  Registration.cpp

  LINK_LIBS
  SplitKDialect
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
