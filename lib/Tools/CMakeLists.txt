# A library for each tool, so that building one does not build the others.
add_splitk_library(SplitKCommandLine CommandLine.cpp LINK_LIBS SplitKCompiler)
add_splitk_library(SplitKCompileMain CompileMain.cpp
  LINK_LIBS SplitKCommandLine SplitKSupport)
add_splitk_library(SplitKRunMain RunCase.cpp RunMain.cpp TunePrinter.cpp
  LINK_LIBS SplitKCommandLine SplitKEmulator SplitKHarness)
add_splitk_library(SplitKOptMain OptMain.cpp UpstreamPasses.cpp
  LINK_LIBS SplitKParsing SplitKPipelines SplitKUpstreamDialects MLIROptLib
    MLIRBufferizationPipelines MLIRBufferizationToMemRef MLIRConvertToLLVMPass
    MLIRLLVMIRTransforms MLIRSCFToGPU MLIRTransformDialectTransforms MLIRTransforms)
