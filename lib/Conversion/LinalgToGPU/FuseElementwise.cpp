//===- FuseElementwise.cpp - Fewer kernels between products ---------------===//

#include "splitk/Conversion/LinalgToGPU/Passes.h"
#include "splitk/Preparation/Utils.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_FUSEELEMENTWISEPASS
#include "splitk/Conversion/LinalgToGPU/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

static bool shouldFuse(OpOperand *use) {
  Operation *producer = use->get().getDefiningOp();
  auto consumer = dyn_cast<linalg::LinalgOp>(use->getOwner());
  return producer && producer->hasOneUse() && consumer &&
         (!consumer.getNumReductionLoops() ||
          consumer.getMatchingIndexingMap(use).isPermutation());
}

namespace {
struct FuseElementwise
    : splitk::impl::FuseElementwisePassBase<FuseElementwise> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    SmallVector<Operation *> ops;
    getOperation().walk([&](linalg::LinalgOp op) {
      if (op.hasPureTensorSemantics() && !isa<linalg::FillOp>(op))
        ops.push_back(generalize(rewriter, op));
    });
    RewritePatternSet patterns(&getContext());
    linalg::populateElementwiseOpsFusionPatterns(patterns, shouldFuse);
    GreedyRewriteConfig config;
    config.setScope(&getOperation().getBody()).setUseTopDownTraversal();
    if (failed(applyOpPatternsGreedily(ops, std::move(patterns), config)))
      signalPassFailure();
  }
};
} // namespace
