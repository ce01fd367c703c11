add_splitk_unittest(ExpandMathTests ExpandMathTest.cpp
  LINK_LIBS
  SplitKEmulator
  SplitKExpandMath
  MLIRArithToLLVM
  MLIRBuiltinToLLVMIRTranslation
  MLIRGPUToLLVMIRTranslation
  MLIRLLVMToLLVMIRTranslation
  MLIRNVVMToLLVMIRTranslation
  MLIRParser)
