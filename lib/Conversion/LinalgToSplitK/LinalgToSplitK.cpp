//===- LinalgToSplitK.cpp - The pass --------------------------------------===//

#include "Contraction.h"
#include "Conversion.h"
#include "Groups.h"
#include "Prologues.h"

#include "splitk/Conversion/LinalgToSplitK/Passes.h"
#include "splitk/Planning/Planner.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_CONVERTLINALGTOSPLITKPASS
#include "splitk/Conversion/LinalgToSplitK/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

llvm::Expected<GemmOp> splitk::convertToGemm(RewriterBase &rewriter,
                                             linalg::LinalgOp op) {
  Neighbourhood neighbourhood(op->getParentOp());
  llvm::Expected<GemmOp> gemm =
      convertContraction(rewriter, op, neighbourhood, {});
  if (gemm)
    fusePrologues(rewriter, *gemm, neighbourhood, isWorthFusing);
  return gemm;
}

namespace {
struct ConvertLinalgToSplitK
    : splitk::impl::ConvertLinalgToSplitKPassBase<ConvertLinalgToSplitK> {
  using Base::Base;

  void runOnOperation() override {
    const Chip *chip = lookupChip(profitableOn);
    if (!chip && !profitableOn.empty()) {
      emitError(getOperation()->getLoc()) << describeUnknownChip(profitableOn);
      return signalPassFailure();
    }
    if (chip && batchInvariant) {
      emitError(getOperation()->getLoc(),
                "profitable-on goes by sizes, so it cannot be batch-invariant");
      return signalPassFailure();
    }
    if (prologues == PrologueFusion::Always && batchInvariant) {
      emitError(getOperation()->getLoc(),
                "a prologue changes the order of addition, so prologues=always "
                "cannot be batch-invariant");
      return signalPassFailure();
    }
    auto accept = [&](GemmOp gemm) -> llvm::Error {
      if (chip && !isWorthSplitting(gemm, *chip))
        return refuse("splitting K is not expected to speed it up on ",
                      chip->name);
      return llvm::Error::success();
    };

    SmallVector<linalg::LinalgOp> products;
    getOperation()->walk([&](linalg::LinalgOp op) {
      if (looksLikeProduct(op))
        products.push_back(op);
    });
    Neighbourhood neighbourhood(getOperation());
    IRRewriter rewriter(&getContext());
    SmallVector<GemmOp> converted;
    // Last first, so that a widening cast between two products folds into the
    // loads of the second, and does not widen the stores of the first.
    for (linalg::LinalgOp op : llvm::reverse(products)) {
      // A later product may have taken it as a sum.
      if (!neighbourhood.getPosition(op))
        continue;
      llvm::Expected<GemmOp> gemm =
          convertContraction(rewriter, op, neighbourhood,
                             {batchInvariant, /*mayHaveTwoSums=*/true, accept});
      if (gemm) {
        converted.push_back(*gemm);
        continue;
      }
      // Integers add up to the same in any order.
      if (batchInvariant && gemm.errorIsA<SizeRefusal>() &&
          isa<FloatType>(getElementTypeOrSelf(op.getDpsInits().front()))) {
        emitError(op.getLoc())
            << "cannot be batch-invariant, since other sizes may make this "
               "a splitk.gemm and these do not: "
            << toString(gemm.takeError());
        return signalPassFailure();
      }
      emitRemark(op.getLoc())
          << "not converted to splitk.gemm: " << toString(gemm.takeError());
    }
    std::reverse(converted.begin(), converted.end());
    shareIndices(rewriter, converted);
    // A `decode_a` changes the order of addition, and sizes decide on it.
    if (prologues != PrologueFusion::Never && !batchInvariant)
      fusePrologues(rewriter, converted, neighbourhood,
                    [&](const Prologue &prologue) {
                      return prologues == PrologueFusion::Always ||
                             isWorthFusing(prologue);
                    });
  }
};
} // namespace
