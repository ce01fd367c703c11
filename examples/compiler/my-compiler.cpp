//===- my-compiler.cpp - From linalg to an executable ---------------------===//
//
//   my-compiler layer.mlir --chip sm_90a -- main.c -lsplitk_host -o layer
//
// What follows the two dashes goes to the C compiler, along with the object.
//
//===----------------------------------------------------------------------===//

#include "splitk/Conversion/HostToLLVM/Passes.h"
#include "splitk/Conversion/LinalgToSplitK/Passes.h"
#include "splitk/Pipelines/Pipelines.h"
#include "splitk/Preparation/Passes.h"

#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/Transforms/RequestCWrappers.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;
namespace cl = llvm::cl;

static cl::opt<std::string> input(cl::Positional, cl::Required,
                                  cl::desc("<linalg>"));
static cl::list<std::string> ccArguments(cl::Positional,
                                         cl::desc("-- <arguments of cc>"));
static cl::opt<std::string> chip("chip", cl::init("sm_80"),
                                 cl::desc("The GPU's chip"));
static cl::opt<std::string> cc("cc", cl::init("cc"),
                               cl::desc("The C compiler"));
static const llvm::ExitOnError check("my-compiler: ");

static void addPasses(PassManager &pm) {
  // First, so that no fold changes a rounding.
  pm.addPass(splitk::createDecomposePass());
  pm.addPass(createInlinerPass());
  pm.addPass(splitk::createConvertLinalgToSplitKPass());
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createCSEPass());

  // With the default layout, no stride is known and every load is narrow.
  bufferization::OneShotBufferizePassOptions buffers;
  buffers.bufferizeFunctionBoundaries = true;
  buffers.functionBoundaryTypeConversion =
      bufferization::LayoutMapOption::IdentityLayoutMap;
  pm.addPass(bufferization::createOneShotBufferizePass(buffers));
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createCSEPass());

  splitk::PipelineOptions kernels;
  kernels.chip = chip.getValue();
  splitk::buildBinaryPipeline(pm, kernels);
  pm.addPass(createCanonicalizerPass());
  pm.addNestedPass<func::FuncOp>(LLVM::createLLVMRequestCWrappersPass());
  pm.addPass(splitk::createHostToLLVMPass());
}

static std::unique_ptr<llvm::MemoryBuffer> emitObject(llvm::Module &module) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::Triple triple(llvm::sys::getProcessTriple());
  auto machine = check(llvm::orc::JITTargetMachineBuilder(triple)
                           .setRelocationModel(llvm::Reloc::PIC_)
                           .setCodeModel(llvm::CodeModel::Small)
                           .createTargetMachine());
  module.setTargetTriple(triple);
  module.setDataLayout(machine->createDataLayout());
  return check(llvm::orc::SimpleCompiler(*machine)(module));
}

static int linkProgram(StringRef object) {
  SmallString<128> path;
  int file = 0;
  check(llvm::errorCodeToError(
      llvm::sys::fs::createTemporaryFile("my-compiler", "o", file, path)));
  llvm::FileRemover remover(path);
  llvm::raw_fd_ostream(file, /*shouldClose=*/true) << object;

  llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName(cc);
  if (!program)
    check(llvm::createFileError(cc, program.getError()));
  SmallVector<StringRef> command = {*program, path};
  llvm::append_range(command, ccArguments);
  return llvm::sys::ExecuteAndWait(*program, command);
}

int main(int argc, char **argv) {
  // For flags such as --mlir-print-ir-before=splitk-emit-binary.
  splitk::registerPasses();
  registerPassManagerCLOptions();
  cl::ParseCommandLineOptions(argc, argv);
  DialectRegistry registry;
  splitk::registerDialects(registry);
  MLIRContext context(registry);
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler handler(sources, &context);

  auto module = parseSourceFile<ModuleOp>(input, sources, &context);
  PassManager pm(&context);
  addPasses(pm);
  if (!module || failed(applyPassManagerCLOptions(pm)) ||
      failed(pm.run(*module)))
    return 1;
  llvm::LLVMContext llvmContext;
  std::unique_ptr<llvm::Module> host =
      translateModuleToLLVMIR(*module, llvmContext);
  return host ? linkProgram(emitObject(*host)->getBuffer()) : 1;
}
