//===- DropForeign.cpp - What a module holds for other tools --------------===//

#include "splitk/Preparation/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_DROPFOREIGNPASS
#include "splitk/Preparation/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

static bool isForeign(NamedAttribute attribute) {
  auto [dialect, rest] = attribute.getName().strref().split('.');
  return !rest.empty() &&
         !llvm::is_contained({"bufferization", "gpu", "linalg", "llvm", "nvgpu",
                              "nvvm", "splitk"},
                             dialect);
}

static void dropForeignAttributes(Operation *op) {
  for (NamedAttribute attribute : llvm::to_vector(op->getDiscardableAttrs()))
    if (isForeign(attribute))
      op->removeDiscardableAttr(attribute.getName());
  auto function = dyn_cast<FunctionOpInterface>(op);
  if (!function)
    return;
  for (unsigned index : llvm::seq(function.getNumArguments()))
    for (NamedAttribute attribute : function.getArgAttrs(index))
      if (isForeign(attribute))
        function.removeArgAttr(index, attribute.getName());
  for (unsigned index : llvm::seq(function.getNumResults()))
    for (NamedAttribute attribute : function.getResultAttrs(index))
      if (isForeign(attribute))
        function.removeResultAttr(index, attribute.getName());
}

static void keepOnlySymbols(Block &body) {
  for (Operation &op : llvm::make_early_inc_range(body)) {
    bool usesValues =
        op.getNumOperands() ||
        (op.getNumRegions() && !op.hasTrait<OpTrait::IsIsolatedFromAbove>());
    if (isa<SymbolOpInterface>(op) && !usesValues)
      continue;
    op.dropAllDefinedValueUses();
    op.erase();
  }
}

namespace {
struct DropForeign : splitk::impl::DropForeignPassBase<DropForeign> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    // Only code that never runs may hold a value that depends on itself, which
    // later passes would follow for ever.
    IRRewriter rewriter(&getContext());
    (void)eraseUnreachableBlocks(rewriter, module->getRegions());
    module.walk([](Operation *op) {
      if (isa<ModuleOp, gpu::GPUModuleOp>(op))
        keepOnlySymbols(op->getRegion(0).front());
    });
    for (auto symbol : module.getOps<SymbolOpInterface>())
      if (!isa<func::FuncOp, gpu::BinaryOp, gpu::GPUModuleOp>(symbol))
        symbol.setPrivate();
    module.walk(dropForeignAttributes);
    OpPassManager unused(ModuleOp::getOperationName());
    unused.addPass(createSymbolDCEPass());
    if (failed(runPipeline(unused, module)))
      signalPassFailure();
  }
};
} // namespace
