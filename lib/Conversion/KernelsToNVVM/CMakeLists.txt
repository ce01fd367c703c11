add_splitk_library(SplitKKernelsToNVVM
  AttachTarget.cpp
  ConvertToNVVM.cpp

  LINK_LIBS
  SplitKDialect
  MLIRArithToLLVM
  MLIRControlFlowToLLVM
  MLIRGPUToNVVMTransforms
  MLIRIndexToLLVM
  MLIRMathToLLVM
  MLIRMemRefToLLVM
  MLIRNVGPUToNVVM
  MLIRUBToLLVM
  MLIRVectorToLLVM
  MLIRVectorTransforms)
