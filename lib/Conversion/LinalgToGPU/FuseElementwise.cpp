//===- FuseElementwise.cpp - Fewer kernels between products ---------------===//

#include "splitk/Conversion/LinalgToGPU/Passes.h"
#include "splitk/IR/Buffers.h"
#include "splitk/IR/FoldGuards.h"
#include "splitk/IR/Limits.h"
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

/// Upstream's patterns give an op an empty destination, with no encoding, if
/// its body does not read the one that it has.
static bool mayReplaceDestination(Operation *op) {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  return !structured ||
         llvm::none_of(structured.getDpsInitsMutable(), [](OpOperand &output) {
           auto type = dyn_cast<RankedTensorType>(output.get().getType());
           return !type || type.getEncoding() || keepsUnreadElements(output);
         });
}

/// The bytes of a kernel's parameters, with each buffer as a descriptor.
static int64_t countParameterBytes(linalg::LinalgOp op) {
  int64_t words = 0;
  for (OpOperand &operand : op->getOpOperands())
    words += countDescriptorWords(op.getRank(&operand));
  return 8 * words;
}

/// Leaves half of the parameters for what the bodies capture.
static bool fitInOneKernel(linalg::LinalgOp x, linalg::LinalgOp y) {
  return countParameterBytes(x) + countParameterBytes(y) <=
             kMaxParameterBytes / 2 &&
         std::ssize(x.getBlock()->getOperations()) +
                 std::ssize(y.getBlock()->getOperations()) <=
             kMaxEpilogueOps;
}

static bool shouldFuse(OpOperand *use) {
  auto producer = use->get().getDefiningOp<linalg::LinalgOp>();
  auto consumer = dyn_cast<linalg::LinalgOp>(use->getOwner());
  return producer && producer->hasOneUse() && consumer &&
         mayReplaceDestination(producer) &&
         (!consumer.getNumReductionLoops() ||
          consumer.getMatchingIndexingMap(use).isPermutation()) &&
         fitInOneKernel(producer, consumer);
}

/// The other ops on tensors are listed too, so that they go when they are dead.
static SmallVector<Operation *> listOps(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (llvm::none_of(op->getResultTypes(), llvm::IsaPred<TensorType>) ||
        !mayReplaceDestination(op))
      return;
    if (isa<linalg::LinalgOp>(op) && !isa<linalg::FillOp>(op))
      op = generalize(rewriter, cast<linalg::LinalgOp>(op));
    ops.push_back(op);
  });
  return ops;
}

namespace {
struct FuseElementwise
    : splitk::impl::FuseElementwisePassBase<FuseElementwise> {
  void runOnOperation() override {
    guardAgainstFolds(getOperation());
    RewritePatternSet set(&getContext());
    linalg::populateElementwiseOpsFusionPatterns(set, shouldFuse);
    FrozenRewritePatternSet patterns(std::move(set));
    GreedyRewriteConfig config;
    config.setScope(&getOperation().getBody())
        .setStrictness(GreedyRewriteStrictness::ExistingAndNewOps)
        .setUseTopDownTraversal();
    // The driver does not return to an op whose producer has lost another user.
    for (bool changed = true; changed;)
      if (failed(applyOpPatternsGreedily(listOps(getOperation()), patterns,
                                         config, &changed)))
        return signalPassFailure();
  }
};
} // namespace
