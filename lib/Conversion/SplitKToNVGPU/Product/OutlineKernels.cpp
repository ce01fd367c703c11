//===- OutlineKernels.cpp - The splitk-outline-kernels pass ---------------===//

#include "Product/Outlining.h"
#include "splitk/Conversion/KernelsToNVVM/Passes.h"
#include "splitk/Conversion/SplitKToNVGPU/Passes.h"
#include "splitk/IR/Siblings.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_SPLITKOUTLINEKERNELS
#include "splitk/Conversion/SplitKToNVGPU/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

namespace {
/// The kernels of one chip, each of them once.
class KernelModule {
public:
  KernelModule(SymbolTable &parent, const Chip &chip)
      : module(createModule(parent, chip)), symbols(module) {}

  gpu::GPUFuncOp intern(OwningOpRef<gpu::GPUFuncOp> kernel) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    kernel->print(stream,
                  OpPrintingFlags().useLocalScope().printGenericOpForm());
    gpu::GPUFuncOp &known = kernels[text];
    if (!known) {
      known = kernel.release();
      symbols.insert(known);
    }
    return known;
  }

private:
  static gpu::GPUModuleOp createModule(SymbolTable &parent, const Chip &chip) {
    OpBuilder b(parent.getOp()->getContext());
    Attribute target = getTargetAttr(b.getContext(), chip);
    auto module = gpu::GPUModuleOp::create(b, parent.getOp()->getLoc(),
                                           "splitk_kernels", ArrayRef(target));
    parent.insert(module);
    parent.getOp()->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                            b.getUnitAttr());
    return module;
  }

  gpu::GPUModuleOp module;
  SymbolTable symbols;
  llvm::StringMap<gpu::GPUFuncOp> kernels;
};

struct OutlineKernelsPass
    : splitk::impl::SplitKOutlineKernelsBase<OutlineKernelsPass> {
  void runOnOperation() override {
    DenseMap<Operation *, PlannedOp> planned;
    WalkResult result = getOperation().walk([&](Operation *op) -> WalkResult {
      if (!isProduct(op))
        return success();
      if (op->getParentOfType<ModuleOp>() != getOperation() ||
          op->getParentOfType<gpu::GPUModuleOp>())
        return op->emitOpError()
               << "must stand in a host function of the top module";
      FailureOr<PlannedOp> ready = PlannedOp::get(cast<IndexedOpInterface>(op));
      if (succeeded(ready))
        planned.try_emplace(op, std::move(*ready));
      return LogicalResult(ready);
    });
    if (result.wasInterrupted())
      return signalPassFailure();

    auto isAlike = [&](Operation *first, Operation *op) {
      return op->hasAttr(SplitKDialect::SiblingAttrHelper::getNameStr()) &&
             planned.at(first).canShareLaunch(planned.at(op));
    };
    SymbolTable symbols(getOperation());
    DenseMap<const Chip *, KernelModule> modules;
    for (const Siblings &ops : gatherSiblings(getOperation(), isAlike)) {
      auto siblings = llvm::map_to_vector<1>(
          ops, [&](Operation *op) { return planned.at(op); });
      const Chip &chip = siblings.front().getChip();
      KernelModule &module =
          modules.try_emplace(&chip, symbols, chip).first->second;
      if (failed(buildLaunch(siblings, [&](OwningOpRef<gpu::GPUFuncOp> kernel) {
            return module.intern(std::move(kernel));
          })))
        return signalPassFailure();
      for (Operation *op : ops)
        op->erase();
    }
  }
};
} // namespace
