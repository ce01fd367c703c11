add_splitk_library(SplitKBinary
  EmitBinary.cpp
  Image.cpp
  KernelNames.cpp

  LINK_LIBS
  SplitKSupport
  MLIRBuiltinToLLVMIRTranslation
  MLIRGPUDialect
  MLIRGPUToLLVMIRTranslation
  MLIRLLVMToLLVMIRTranslation
  MLIRNVVMTarget
  MLIRNVVMToLLVMIRTranslation
  MLIRPass
  LLVMPasses)
