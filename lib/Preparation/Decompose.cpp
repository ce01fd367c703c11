//===- Decompose.cpp - Composite ops to structured ones -------------------===//

#include "splitk/Preparation/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_DECOMPOSEPASS
#include "splitk/Preparation/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

static LogicalResult decomposeSoftmax(linalg::SoftmaxOp op,
                                      PatternRewriter &rewriter) {
  if (!op.hasPureTensorSemantics())
    return failure();
  FailureOr<SmallVector<Value>> results = op.decomposeOperation(rewriter);
  if (succeeded(results))
    rewriter.replaceOp(op, *results);
  return results;
}

static LogicalResult decomposePack(linalg::PackOp op,
                                   PatternRewriter &rewriter) {
  return linalg::lowerPack(rewriter, op);
}

static LogicalResult decomposeUnPack(linalg::UnPackOp op,
                                     PatternRewriter &rewriter) {
  return linalg::lowerUnPack(rewriter, op);
}

static LogicalResult decomposeCopy(memref::CopyOp op,
                                   PatternRewriter &rewriter) {
  if (!llvm::all_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>))
    return failure();
  rewriter.replaceOpWithNewOp<linalg::CopyOp>(op, op.getSource(),
                                              op.getTarget());
  return success();
}

static LogicalResult decomposeReshape(tensor::ReshapeOp op,
                                      PatternRewriter &rewriter) {
  auto from = dyn_cast<RankedTensorType>(op.getSource().getType());
  auto to = dyn_cast<RankedTensorType>(op.getType());
  auto isStatic = [](RankedTensorType type) {
    return type && type.hasStaticShape() && type.getRank() > 0;
  };
  if (!isStatic(from) || !isStatic(to))
    return failure();
  auto allAxes = [](RankedTensorType type) {
    return SmallVector<ReassociationIndices>{
        llvm::to_vector<2>(llvm::seq(type.getRank()))};
  };
  Value flat = rewriter.createOrFold<tensor::CollapseShapeOp>(
      op.getLoc(), op.getSource(), allAxes(from));
  rewriter.replaceOp(op, rewriter.createOrFold<tensor::ExpandShapeOp>(
                             op.getLoc(), to, flat, allAxes(to)));
  return success();
}

/// The body of a named op has no location, which diagnostics would then lack.
static void locateBody(linalg::LinalgOp op) {
  for (Operation &inner : *op.getBlock())
    if (isa<UnknownLoc>(inner.getLoc()))
      inner.setLoc(op.getLoc());
}

namespace {
struct Decompose : splitk::impl::DecomposePassBase<Decompose> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(decomposeSoftmax)
        .add(decomposePack)
        .add(decomposeUnPack)
        .add(decomposeCopy)
        .add(decomposeReshape);
    linalg::populateElementwiseToLinalgConversionPatterns(patterns);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
    getOperation()->walk(locateBody);
  }
};
} // namespace
