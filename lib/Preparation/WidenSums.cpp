//===- WidenSums.cpp - Float sums in at least f32 -------------------------===//

#include "splitk/Preparation/Passes.h"
#include "splitk/Preparation/Utils.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_WIDENSUMSPASS
#include "splitk/Preparation/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

/// The op in the body of `op` that adds a term to a narrow sum, or null.
static Operation *findNarrowAddition(linalg::LinalgOp op) {
  if (op.getNumDpsInits() != 1 || !op.getNumReductionLoops())
    return nullptr;
  Value sum = op.getBlock()->getArguments().back();
  if (!isa<FloatType>(sum.getType()) ||
      sum.getType().getIntOrFloatBitWidth() >= 32 || !sum.hasOneUse())
    return nullptr;
  Operation *user = *sum.user_begin();
  auto fma = dyn_cast<math::FmaOp>(user);
  bool adds = isa<arith::AddFOp>(user) || (fma && fma.getC() == sum);
  return adds && user->hasOneUse() &&
                 *user->user_begin() == op.getBlock()->getTerminator()
             ? user
             : nullptr;
}

static void widenScalarOp(Operation *op, Type wide) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  for (OpOperand &operand : op->getOpOperands())
    if (operand.get().getType() != wide)
      operand.set(arith::ExtFOp::create(b, wide, operand.get()));
  op->getResult(0).setType(wide);
}

static void widenBody(linalg::GenericOp op, Type wide) {
  Operation *addition = findNarrowAddition(op);
  op.getBlock()->getArguments().back().setType(wide);
  if (isa<arith::AddFOp>(addition))
    for (Value term : addition->getOperands())
      if (auto product = term.getDefiningOp<arith::MulFOp>();
          product && product->hasOneUse() && product->getParentOp() == op)
        widenScalarOp(product, wide);
  widenScalarOp(addition, wide);
}

static void widenSum(IRRewriter &rewriter, linalg::GenericOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Type wide = b.getF32Type();
  Value narrow = op.getOutputs().front();
  Value sums = createTemporary(b, narrow, createSizes(b, narrow), wide);
  sums = getWritten(linalg::CopyOp::create(b, narrow, sums));
  op.getOutputsMutable().assign(sums);
  widenBody(op, wide);

  b.setInsertionPointAfter(op);
  if (op.getNumResults())
    op.getResult(0).setType(sums.getType());
  auto rounded = linalg::CopyOp::create(b, getWritten(op), narrow);
  if (op.getNumResults())
    rewriter.replaceAllUsesExcept(op.getResult(0), rounded.getResult(0),
                                  rounded);
  releaseTemporary(b, sums);
}

namespace {
struct WidenSums : splitk::impl::WidenSumsPassBase<WidenSums> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](linalg::LinalgOp op) {
      if (findNarrowAddition(op))
        widenSum(rewriter, generalize(rewriter, op));
    });
  }
};
} // namespace
