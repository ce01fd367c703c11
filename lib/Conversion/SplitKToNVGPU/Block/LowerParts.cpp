//===- LowerParts.cpp - The splitk-lower-parts pass -----------------------===//

#include "Block/BlockLowering.h"
#include "splitk/Conversion/SplitKToNVGPU/Passes.h"
#include "splitk/IR/FoldGuards.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_SPLITKLOWERPARTS
#include "splitk/Conversion/SplitKToNVGPU/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

template <typename OpTy>
static LogicalResult lowerAll(Operation *root) {
  SmallVector<OpTy> ops;
  root->walk<WalkOrder::PreOrder>([&](OpTy op) { ops.push_back(op); });
  for (OpTy op : ops) {
    for (Value operand : op->getOperands())
      if (isa<WorkItemType>(operand.getType()) &&
          !operand.getDefiningOp<WorkItemOp>())
        return op.emitOpError() << "must take its work item straight from a "
                                   "schedule or a splitk.work_item";
    KernelBuilder b(op);
    op->replaceAllUsesWith(lower(b, op));
    op->erase();
  }
  return success();
}

namespace {
struct LowerPartsPass : splitk::impl::SplitKLowerPartsBase<LowerPartsPass> {
  void runOnOperation() override {
    guardAgainstFolds(getOperation());
    for (auto lowerKind :
         {lowerAll<ScheduleOp>, lowerAll<SerialOp>, lowerAll<MainLoopOp>,
          lowerAll<SumPartialsOp>, lowerAll<ExchangeOp>,
          lowerAll<LastArriverOp>, lowerAll<ShuffleOp>, lowerAll<EpilogueOp>})
      if (failed(lowerKind(getOperation())))
        return signalPassFailure();
    getOperation()->walk([](WorkItemOp item) {
      if (item->use_empty())
        item.erase();
    });
  }
};
} // namespace
