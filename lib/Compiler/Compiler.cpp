//===- Compiler.cpp - From IR to a module that the runtime loads ----------===//

#include "splitk/Compiler/Compiler.h"

#include "HostReader.h"
#include "Ptxas.h"

#include "splitk/Binary/Image.h"
#include "splitk/Compiler/Elements.h"
#include "splitk/Pipelines/Pipelines.h"
#include "splitk/Support/Interrupts.h"
#include "splitk/Target/Chip.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::splitk;

namespace {
struct StopOnInterrupt : PassInstrumentation {
  void runBeforePass(Pass *pass, Operation *op) override {
    if (rt::isInterrupted())
      signalPassFailure(pass);
  }
};
} // namespace

OwningOpRef<ModuleOp>
mlir::splitk::runPasses(ModuleOp source,
                        function_ref<void(OpPassManager &)> build,
                        std::string *remarks) {
  bool sawError = false;
  ScopedDiagnosticHandler handler(source.getContext(), [&](Diagnostic &report) {
    sawError |= report.getSeverity() == DiagnosticSeverity::Error;
    if (report.getSeverity() != DiagnosticSeverity::Remark)
      return failure();
    if (remarks) {
      llvm::raw_string_ostream os(*remarks);
      if (auto loc = report.getLocation()->findInstanceOf<FileLineColLoc>())
        os << loc.getFilename().getValue() << ':' << loc.getLine() << ':'
           << loc.getColumn() << ": ";
      os << StringRef(report.str()).rtrim() << '\n';
      for (Diagnostic &note : report.getNotes())
        os << "  " << note << '\n';
    }
    return success();
  });
  OwningOpRef<ModuleOp> module = source.clone();
  PassManager passes(source.getContext());
  passes.addInstrumentation(std::make_unique<StopOnInterrupt>());
  build(passes);
  if (succeeded(passes.run(*module)) && !sawError)
    return module;
  if (rt::isInterrupted())
    emitError(source.getLoc(), "interrupted");
  return nullptr;
}

std::string mlir::splitk::getNearestChip(StringRef chip) {
  int version = 0;
  StringRef digits = chip.drop_until(llvm::isDigit).take_while(llvm::isDigit);
  if (lookupChip(chip) || digits.getAsInteger(10, version))
    return chip.str();
  const Chip *nearest = nullptr;
  // PTX for a chip whose name ends in a letter runs on that chip alone.
  for (const Chip &other : getChips())
    if (llvm::isDigit(other.name.back()) && other.version <= version &&
        (!nearest || other.version > nearest->version))
      nearest = &other;
  return nearest ? nearest->name.str() : chip.str();
}

static LogicalResult refuseDeviceCode(ModuleOp source) {
  WalkResult result =
      source.walk<WalkOrder::PreOrder>([](Operation *op) -> WalkResult {
        // Only an op that is refused could use it.
        if (isa<LLVM::GlobalOp>(op))
          return WalkResult::skip();
        if (!llvm::is_contained({"gpu", "llvm", "nvgpu", "nvvm"},
                                op->getName().getDialectNamespace()))
          return success();
        return op->emitOpError(
            "is device code, which only the tools and "
            "allowDeviceCode accept; pass linalg or splitk ops");
      });
  return failure(result.wasInterrupted());
}

/// Lowering makes signs and codes signless, but callers go by the source.
static void restoreTypes(auto &infos, TypeRange types) {
  for (auto [info, type] : llvm::zip(infos, types))
    if (const rt::ScalarType *stated =
            getScalarType(getElementTypeOrSelf(type)))
      info.type = stated;
}

static FailureOr<rt::Manifest> readManifest(ModuleOp lowered, ModuleOp source) {
  ModuleState state;
  SymbolTable originals(source);
  for (auto op : lowered.getOps<func::FuncOp>()) {
    if (!op.isPublic() || op.isDeclaration())
      continue;
    auto original = originals.lookup<func::FuncOp>(op.getName());
    FailureOr<rt::FunctionInfo> function = HostReader(state).read(op, original);
    if (failed(function))
      return failure();
    restoreTypes(function->arguments, original.getArgumentTypes());
    restoreTypes(function->results, original.getResultTypes());
    state.manifest.functions.push_back(std::move(*function));
  }
  return std::move(state.manifest);
}

/// Takes the PTX of input that `splitk-emit-binary` has already compiled.
static LogicalResult takeImage(gpu::BinaryOp binary, rt::CompiledModule &out) {
  if (out.imageKind == rt::ImageKind::Emulator)
    return binary.emitOpError("cannot run on the emulator, which needs the "
                              "gpu.module that it came from");
  auto object = cast<gpu::ObjectAttr>(binary.getObjects()[0]);
  auto target = dyn_cast<NVVM::NVVMTargetAttr>(object.getTarget());
  if (!target || object.getFormat() != gpu::CompilationTarget::Assembly ||
      !out.image.empty())
    return binary.emitOpError("must hold the PTX of all the module's kernels");
  out.manifest.chip = target.getChip();
  out.image = object.getObject().str();
  return success();
}

static LogicalResult emitImage(ModuleOp lowered, rt::CompiledModule &out) {
  auto modules = llvm::to_vector(lowered.getOps<gpu::GPUModuleOp>());
  if (!modules.empty()) {
    FailureOr<std::string> image = out.imageKind == rt::ImageKind::Emulator
                                       ? emitBitcode(modules)
                                       : emitPtx(modules);
    if (failed(image))
      return failure();
    out.image = std::move(*image);
    out.manifest.chip = getTarget(modules.front())->getChip();
  }
  for (auto binary : lowered.getOps<gpu::BinaryOp>())
    if (failed(takeImage(binary, out)))
      return failure();
  if (out.imageKind == rt::ImageKind::Cubin && !out.image.empty())
    if (llvm::Error error =
            assemble(out.image, out.manifest.chip).moveInto(out.image))
      return emitError(lowered.getLoc()) << llvm::toString(std::move(error));
  return success();
}

FailureOr<rt::CompiledModule>
mlir::splitk::compile(ModuleOp source, const CompileOptions &options,
                      std::string *explanation) {
  if (!lookupChip(options.chip))
    return source.emitError(describeUnknownChip(options.chip));
  if (!options.allowDeviceCode && failed(refuseDeviceCode(source)))
    return failure();
  PipelineOptions pipeline;
  pipeline.chip = options.chip;
  pipeline.pins = options.pins;
  pipeline.tuningFile = options.tuningFile;
  pipeline.batchInvariant = options.batchInvariant;
  pipeline.maxClusterSize = options.maxClusterSize;
  pipeline.gpu = options.gpu;
  pipeline.explain = explanation != nullptr;
  OwningOpRef<ModuleOp> lowered = runPasses(
      source, [&](OpPassManager &pm) { buildNVVMPipeline(pm, pipeline); },
      explanation);
  if (!lowered)
    return failure();
  legalizeKernelNames(*lowered);

  FailureOr<rt::Manifest> manifest = readManifest(*lowered, source);
  if (failed(manifest))
    return failure();
  manifest->chip = options.chip;
  rt::CompiledModule compiled{std::move(*manifest), options.imageKind, {}};
  if (failed(emitImage(*lowered, compiled)))
    return failure();
  if (compiled.manifest.functions.empty() && compiled.image.empty())
    return source.emitError("there is no public function to compile");
  return compiled;
}
