//===- OptMain.cpp - splitk-opt -------------------------------------------===//

#include "FatalErrors.h"
#include "UpstreamPasses.h"

#include "splitk/Parsing/Parsing.h"
#include "splitk/Pipelines/Pipelines.h"
#include "splitk/Pipelines/UpstreamDialects.h"
#include "splitk/Tools/Tools.h"

#include "mlir/Support/FileUtilities.h"
#include "mlir/Support/ToolUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/ToolOutputFile.h"

using namespace mlir;
using namespace mlir::splitk;

/// Upstream's driver calls the parser itself, so each part of `input` is tried
/// first. Ordinary errors are left for the driver to report.
static LogicalResult checkHarmless(const llvm::MemoryBuffer &input,
                                   const DialectRegistry &registry,
                                   const MlirOptMainConfig &config) {
  auto tryPart = [&](std::unique_ptr<llvm::MemoryBuffer> part, raw_ostream &) {
    MLIRContext context(registry, MLIRContext::Threading::DISABLED);
    context.allowUnregisteredDialects(config.shouldAllowUnregisteredDialects());
    llvm::SourceMgr manager;
    manager.AddNewSourceBuffer(std::move(part), SMLoc());
    std::string diagnostics;
    llvm::raw_string_ostream stream(diagnostics);
    SourceMgrDiagnosticHandler handler(manager, &context, stream);
    bool isHarmful = false;
    (void)parseModuleSafely(manager, &context, &isHarmful);
    if (isHarmful)
      llvm::errs() << diagnostics;
    return failure(isHarmful);
  };
  return splitAndProcessBuffer(
      llvm::MemoryBuffer::getMemBuffer(input.getMemBufferRef()), tryPart,
      llvm::nulls(), config.inputSplitMarker());
}

static LogicalResult optimize(StringRef inputName, StringRef outputName,
                              DialectRegistry &registry,
                              const MlirOptMainConfig &config) {
  std::string error;
  std::unique_ptr<llvm::MemoryBuffer> input = openInputFile(inputName, &error);
  if (input && failed(checkHarmless(*input, registry, config)))
    return failure();
  std::unique_ptr<llvm::ToolOutputFile> output =
      input ? openOutputFile(outputName, &error) : nullptr;
  if (!output) {
    llvm::errs() << error << "\n";
    return failure();
  }
  if (failed(MlirOptMain(output->os(), std::move(input), registry, config)))
    return failure();
  output->keep();
  return success();
}

int mlir::splitk::optMain(int argc, char **argv) {
  exitOnFatalErrors();
  DialectRegistry registry;
  registerDialects(registry);
  registerUpstreamDialects(registry);
  registerPasses();
  registerUpstreamPasses();
  auto [input, output] = registerAndParseCLIOptions(
      argc, argv, "splitk optimizer driver\n", registry);
  auto config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return asMainReturnCode(MlirOptMain(argc, argv, input, output, registry));
  llvm::InitLLVM init(argc, argv);
  return asMainReturnCode(optimize(input, output, registry, config));
}
