//===- Launch.cpp - Moves one host op into a gpu.launch -------------------===//

#include "Launch.h"

#include "splitk/Preparation/Utils.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::splitk;

static constexpr int64_t kThreads = 128;

static Value createIndex(ImplicitLocOpBuilder &b, int64_t number) {
  return arith::ConstantIndexOp::create(b, number);
}

/// Leaves `b` in the launch's body.
static gpu::LaunchOp createLaunch(ImplicitLocOpBuilder &b, Value blocks,
                                  int64_t threads) {
  Value one = createIndex(b, 1);
  auto launch = gpu::LaunchOp::create(b, blocks, one, one,
                                      createIndex(b, threads), one, one);
  b.setInsertionPointToEnd(&launch.getBody().front());
  b.setInsertionPoint(gpu::TerminatorOp::create(b));
  return launch;
}

static gpu::LaunchOp launchSerial(RewriterBase &rewriter, Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  gpu::LaunchOp launch = createLaunch(b, createIndex(b, 1), 1);
  rewriter.moveOpBefore(op, launch.getBody().front().getTerminator());
  return launch;
}

/// Threads are numbered along x alone, the one dimension of a grid that is not
/// limited to 65,535 blocks.
static gpu::LaunchOp launchParallel(RewriterBase &rewriter,
                                    scf::ParallelOp loop) {
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  Value zero = createIndex(b, 0), one = createIndex(b, 1),
        threads = createIndex(b, kThreads);
  SmallVector<Value> counts;
  Value total = one;
  for (auto [begin, end, step] :
       llvm::zip(loop.getLowerBound(), loop.getUpperBound(), loop.getStep())) {
    Value span = b.createOrFold<arith::MaxSIOp>(
        b.createOrFold<arith::SubIOp>(end, begin), zero);
    counts.push_back(b.createOrFold<arith::CeilDivUIOp>(span, step));
    total = b.createOrFold<arith::MulIOp>(total, counts.back());
  }
  Value blocks = b.createOrFold<arith::MaxUIOp>(
      b.createOrFold<arith::CeilDivUIOp>(total, threads), one);
  gpu::LaunchOp launch = createLaunch(b, blocks, kThreads);

  Value first = arith::MulIOp::create(b, launch.getBlockIds().x, threads);
  Value rest = arith::AddIOp::create(b, first, launch.getThreadIds().x);
  auto guard = scf::IfOp::create(
      b, arith::CmpIOp::create(b, arith::CmpIPredicate::ult, rest, total));
  b.setInsertionPointToStart(guard.thenBlock());
  SmallVector<Value> indices(counts.size());
  for (size_t dim : llvm::reverse(llvm::seq(counts.size()))) {
    Value digit =
        dim ? b.createOrFold<arith::RemUIOp>(rest, counts[dim]) : rest;
    rest = b.createOrFold<arith::DivUIOp>(rest, counts[dim]);
    indices[dim] = b.createOrFold<arith::AddIOp>(
        b.createOrFold<arith::MulIOp>(digit, loop.getStep()[dim]),
        loop.getLowerBound()[dim]);
  }
  rewriter.eraseOp(loop.getBody()->getTerminator());
  rewriter.inlineBlockBefore(loop.getBody(), guard.thenYield(), indices);
  rewriter.eraseOp(loop);
  return launch;
}

/// The verifier has compared only the static sizes.
static void assertSizesAgree(linalg::LinalgOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Value> sizes(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands()) {
    for (auto [axis, expr] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
      auto loop = dyn_cast<AffineDimExpr>(expr);
      if (!loop)
        continue;
      Value extent = linalg::createOrFoldDimOp(b, b.getLoc(), operand.get(),
                                               static_cast<int64_t>(axis));
      Value &size = sizes[loop.getPosition()];
      if (!size)
        size = extent;
      else if (!isEqualConstantIntOrValue(size, extent))
        cf::AssertOp::create(
            b, arith::CmpIOp::create(b, arith::CmpIPredicate::eq, size, extent),
            llvm::formatv(
                "axis {0} of operand {1} of {2} must be as long as the "
                "other operands make its loop",
                axis, operand.getOperandNumber(), op->getName())
                .str());
    }
  }
}

static gpu::LaunchOp launchStructured(RewriterBase &rewriter,
                                      linalg::LinalgOp op) {
  assertSizesAgree(op);
  SmallVector<unsigned> order;
  op.getParallelDims(order);
  if (order.empty())
    return launchSerial(rewriter, op);
  op.getReductionDims(order);
  op = *linalg::interchangeGenericOp(rewriter, generalize(rewriter, op), order);
  rewriter.setInsertionPoint(op);
  linalg::LinalgLoops loops = *linalg::linalgOpToParallelLoops(rewriter, op);
  rewriter.eraseOp(op);
  return launchParallel(rewriter, cast<scf::ParallelOp>(loops.front()));
}

gpu::LaunchOp splitk::moveToLaunch(RewriterBase &rewriter, Operation *op) {
  gpu::LaunchOp launch;
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    launch = launchStructured(rewriter, structured);
  else if (auto loop = dyn_cast<scf::ParallelOp>(op))
    launch = launchParallel(rewriter, loop);
  else
    launch = launchSerial(rewriter, op);
  launch.walk([&](linalg::LinalgOp inner) {
    rewriter.setInsertionPoint(inner);
    if (succeeded(linalg::linalgOpToLoops(rewriter, inner)))
      rewriter.eraseOp(inner);
  });
  return launch;
}
