//===- splitk-plugin.cpp - splitk inside a stock mlir-opt -----------------===//

#include "splitk/Pipelines/Pipelines.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "llvm/Config/llvm-config.h"

using namespace mlir;

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {
      MLIR_PLUGIN_API_VERSION, "splitk", LLVM_VERSION_STRING,
      [](DialectRegistry *registry) { splitk::registerDialects(*registry); }};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "splitk", LLVM_VERSION_STRING,
          splitk::registerPasses};
}
