//===- Launch.cpp - Moves one host op into a gpu.launch -------------------===//

#include "Launch.h"

#include "splitk/Preparation/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::splitk;

static Value createIndex(ImplicitLocOpBuilder &b, int64_t number) {
  return arith::ConstantIndexOp::create(b, number);
}

gpu::LaunchOp splitk::createLaunch(ImplicitLocOpBuilder &b, Value blocks,
                                   int64_t threads, int64_t sharedBytes) {
  Value one = createIndex(b, 1), shared;
  if (sharedBytes)
    shared = arith::ConstantIntOp::create(b, sharedBytes, 32);
  auto launch = gpu::LaunchOp::create(
      b, blocks, one, one, createIndex(b, threads), one, one, shared);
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
        threads = createIndex(b, kPlainThreads);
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
  gpu::LaunchOp launch = createLaunch(b, blocks, kPlainThreads);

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

bool splitk::isSharedAmongThreads(linalg::LinalgOp op, unsigned loop) {
  return op.getIteratorTypesArray()[loop] == utils::IteratorType::parallel &&
         llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &output) {
           return op.getMatchingIndexingMap(&output).isFunctionOfDim(loop);
         });
}

static gpu::LaunchOp launchStructured(RewriterBase &rewriter,
                                      linalg::LinalgOp op) {
  SmallVector<unsigned> order, serial;
  for (unsigned loop : llvm::seq(op.getNumLoops()))
    (isSharedAmongThreads(op, loop) ? order : serial).push_back(loop);
  if (order.empty())
    return launchSerial(rewriter, op);
  auto getIterator = [&](utils::IteratorType type) {
    return rewriter.getAttr<linalg::IteratorTypeAttr>(type);
  };
  SmallVector<Attribute> iterators(order.size(),
                                   getIterator(utils::IteratorType::parallel));
  iterators.append(serial.size(), getIterator(utils::IteratorType::reduction));
  order.append(serial);
  linalg::GenericOp generic =
      *linalg::interchangeGenericOp(rewriter, generalize(rewriter, op), order);
  generic.setIteratorTypesAttr(rewriter.getArrayAttr(iterators));
  rewriter.setInsertionPoint(generic);
  linalg::LinalgLoops loops =
      *linalg::linalgOpToParallelLoops(rewriter, generic);
  rewriter.eraseOp(generic);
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
    if (inner.hasPureBufferSemantics() &&
        succeeded(linalg::linalgOpToLoops(rewriter, inner)))
      rewriter.eraseOp(inner);
  });
  return launch;
}
