//===- Image.cpp - From the nvvm dialect to what a device loads -----------===//

#include "splitk/Binary/Image.h"

#include "splitk/Support/Interrupts.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/Target/LLVM/NVVM/Target.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

using namespace mlir;
using namespace mlir::splitk;

namespace {
/// Reports LLVM's errors as MLIR's. LLVM's own handler would end the process.
struct ErrorForwarder : llvm::DiagnosticHandler {
  explicit ErrorForwarder(Location loc) : loc(loc) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo &info) override {
    if (info.getSeverity() == llvm::DS_Error) {
      std::string message;
      llvm::raw_string_ostream os(message);
      llvm::DiagnosticPrinterRawOStream printer(os);
      info.print(printer);
      emitError(loc) << "cannot emit PTX: " << message;
    }
    return true;
  }

  Location loc;
};

/// Some `gpu.module`s as one LLVM module.
struct Translation {
  LogicalResult translate(ArrayRef<gpu::GPUModuleOp> modules);
  bool hasErrors() const { return context.getDiagHandlerPtr()->HasErrors; }

  llvm::LLVMContext context;
  std::unique_ptr<llvm::TargetMachine> machine;
  std::unique_ptr<llvm::Module> module;
};
} // namespace

static std::unique_ptr<llvm::TargetMachine>
createMachine(NVVM::NVVMTargetAttr attribute, Location loc) {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
  llvm::Triple triple("nvptx64-nvidia-cuda");
  std::string unused;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(triple, unused);
  std::unique_ptr<llvm::MCSubtargetInfo> chips(
      target->createMCSubtargetInfo(triple, "", ""));
  if (!chips->isCPUStringValid(attribute.getChip())) {
    emitError(loc) << "LLVM knows no chip '" << attribute.getChip() << "'";
    return nullptr;
  }
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, attribute.getChip(), attribute.getFeatures(), options,
      std::nullopt, std::nullopt, llvm::CodeGenOptLevel::Aggressive));
}

/// Refuses what valid `arith` and `vector` ops lower to but is a fatal error in
/// the NVPTX back end.
static LogicalResult checkSelectable(gpu::GPUModuleOp module) {
  WalkResult result = module.walk([](Operation *op) -> WalkResult {
    bool converts =
        isa<LLVM::SIToFPOp, LLVM::UIToFPOp, LLVM::FPToSIOp, LLVM::FPToUIOp>(op);
    for (Value value :
         llvm::concat<Value>(op->getOperands(), op->getResults())) {
      Type type = value.getType();
      if (auto vector = dyn_cast<VectorType>(type);
          vector && vector.isScalable())
        return op->emitError("a GPU has no scalable vectors such as ") << type;
      auto integer = dyn_cast<IntegerType>(getElementTypeOrSelf(type));
      if (converts && integer && integer.getWidth() > 64)
        return op->emitError("a GPU converts between floats and integers of up "
                             "to 64 bits, not ")
               << integer;
    }
    return success();
  });
  return failure(result.wasInterrupted());
}

LogicalResult Translation::translate(ArrayRef<gpu::GPUModuleOp> modules) {
  gpu::GPUModuleOp first = modules.front();
  FailureOr<NVVM::NVVMTargetAttr> target = getTarget(first);
  if (failed(target))
    return failure();
  machine = createMachine(*target, first.getLoc());
  if (!machine)
    return failure();
  context.setDiagnosticHandler(
      std::make_unique<ErrorForwarder>(first.getLoc()));

  module = std::make_unique<llvm::Module>("splitk", context);
  llvm::Linker linker(*module);
  for (gpu::GPUModuleOp kernels : modules) {
    if (kernels.getTargetsAttr() != first.getTargetsAttr())
      return kernels.emitOpError("must have the same target as the others, ")
             << *target;
    if (failed(checkSelectable(kernels)))
      return failure();
    std::unique_ptr<llvm::Module> part =
        translateModuleToLLVMIR(kernels, context, "splitk",
                                /*disableVerification=*/false);
    if (!part)
      return kernels.emitOpError("cannot be translated to LLVM IR");
    part->setTargetTriple(machine->getTargetTriple());
    part->setDataLayout(machine->createDataLayout());
    // Only kernels need their names, and the linker renames internal symbols.
    for (llvm::Function &function : *part)
      if (!function.isDeclaration() &&
          function.getCallingConv() != llvm::CallingConv::PTX_Kernel)
        function.setLinkage(llvm::GlobalValue::InternalLinkage);
    if (linker.linkInModule(std::move(part)))
      return failure();
  }
  return success();
}

void mlir::splitk::registerImageTranslations(DialectRegistry &registry) {
  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  gpu::registerOffloadingLLVMTranslationInterfaceExternalModels(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  NVVM::registerNVVMTargetInterfaceExternalModels(registry);
}

FailureOr<NVVM::NVVMTargetAttr>
mlir::splitk::getTarget(gpu::GPUModuleOp module) {
  ArrayAttr targets = module.getTargetsAttr();
  if (!targets || targets.size() != 1 || !isa<NVVM::NVVMTargetAttr>(targets[0]))
    return module.emitOpError("must have exactly one target, an #nvvm.target");
  return cast<NVVM::NVVMTargetAttr>(targets[0]);
}

/// The back end adds calls of its own, so only the PTX shows them all.
static LogicalResult checkExternals(StringRef ptx, Location loc) {
  llvm::Regex declaration(R"(^ *(\([^)]*\))? *([^[:space:](;]+))");
  while (!(ptx = ptx.split("\n.extern .func").second).empty()) {
    SmallVector<StringRef> groups;
    // The driver defines these two.
    if (declaration.match(ptx, &groups) &&
        !llvm::is_contained({"vprintf", "__assertfail"}, groups[2]))
      return emitError(loc) << "a kernel calls '" << groups[2]
                            << "', which is not defined; splitk links no "
                               "device library";
  }
  return success();
}

static void optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::PipelineTuningOptions tuning;
  tuning.SLPVectorization = true;
  // LLVM 22's loop vectoriser can drop the last elements of a reduction by
  // `maxnum` or `minnum`.
  tuning.LoopVectorization = tuning.LoopInterleaving = false;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager calls;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine, tuning);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(calls);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, calls, modules);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O3)
      .run(module, modules);
}

FailureOr<std::string>
mlir::splitk::emitPtx(ArrayRef<gpu::GPUModuleOp> modules) {
  Translation translation;
  if (failed(translation.translate(modules)))
    return failure();
  Location loc = gpu::GPUModuleOp(modules.front()).getLoc();
  optimize(*translation.module, *translation.machine);
  if (::splitk::isInterrupted())
    return emitError(loc, "interrupted");

  SmallString<0> ptx;
  {
    llvm::raw_svector_ostream os(ptx);
    llvm::legacy::PassManager passes;
    translation.machine->addPassesToEmitFile(
        passes, os, nullptr, llvm::CodeGenFileType::AssemblyFile);
    passes.run(*translation.module);
  }
  if (translation.hasErrors() || failed(checkExternals(ptx, loc)))
    return failure();
  return std::string(ptx);
}

FailureOr<std::string>
mlir::splitk::emitBitcode(ArrayRef<gpu::GPUModuleOp> modules) {
  Translation translation;
  if (failed(translation.translate(modules)))
    return failure();
  std::string bitcode;
  llvm::raw_string_ostream os(bitcode);
  llvm::WriteBitcodeToFile(*translation.module, os);
  return bitcode;
}
