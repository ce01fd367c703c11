//===- CarriedBuffers.cpp - Loops that carry no buffer --------------------===//

#include "CarriedBuffers.h"

#include "splitk/IR/Buffers.h"
#include "splitk/IR/KernelAccesses.h"
#include "splitk/IR/Limits.h"
#include "splitk/Preparation/Utils.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::splitk;
using arith::CmpIPredicate;

static Value skipCasts(Value buffer) {
  while (auto cast = buffer.getDefiningOp<memref::CastOp>())
    buffer = cast.getSource();
  return buffer;
}

static Value castTo(ImplicitLocOpBuilder &b, Type type, Value buffer) {
  return buffer.getType() == type ? buffer
                                  : memref::CastOp::create(b, type, buffer);
}

/// Whether `buffer` is `other` whichever branches are taken.
static bool isAlways(Value buffer, Value other) {
  buffer = skipCasts(buffer);
  auto branch = buffer.getDefiningOp<scf::IfOp>();
  if (!branch)
    return buffer == other;
  unsigned index = cast<OpResult>(buffer).getResultNumber();
  return isAlways(branch.thenYield().getOperand(index), other) &&
         isAlways(branch.elseYield().getOperand(index), other);
}

/// Upstream takes a loop to write its initial buffer, and so copies an input
/// there. This hands the input to a loop that does not.
static void skipInitialCopy(OpOperand &initial) {
  auto alloc = initial.get().getDefiningOp<memref::AllocOp>();
  if (!alloc || !alloc.getResult().hasNUses(2))
    return;
  for (Operation *user : alloc->getUsers()) {
    auto copy = dyn_cast<linalg::CopyOp>(user);
    Value input = copy ? copy.getInputs()[0] : nullptr;
    if (!input || input.getType() != alloc.getType() ||
        !isReadOnlyInput(input) || getBufferAlignment(input) < kMaxAccessBytes)
      continue;
    initial.set(input);
    copy.erase();
    alloc.erase();
    return;
  }
}

/// Makes an iteration leave in `next` what it yielded as `buffer`.
static void yieldInto(scf::ForOp loop, Value buffer, Value next) {
  ImplicitLocOpBuilder b(loop.getLoc(), loop.getBody()->getTerminator());
  auto alloc = skipCasts(buffer).getDefiningOp<memref::AllocOp>();
  bool isFresh = alloc && alloc->getParentOp() == loop &&
                 alloc.getType() == next.getType();
  if (isFresh)
    b.setInsertionPointAfter(alloc);
  for (auto [size, wanted] : llvm::zip_equal(
           createSizes(b, isFresh ? alloc : buffer), createSizes(b, next)))
    if (size != wanted)
      cf::AssertOp::create(
          b,
          arith::CmpIOp::create(
              b, CmpIPredicate::eq,
              getValueOrCreateConstantIndexOp(b, b.getLoc(), size),
              getValueOrCreateConstantIndexOp(b, b.getLoc(), wanted)),
          "a tensor that a loop carries must keep its sizes");
  if (!isFresh) {
    linalg::CopyOp::create(b, buffer, next);
    return;
  }
  alloc.replaceAllUsesWith(next);
  alloc.erase();
}

/// Gives `argument` two buffers that iterations write in turn, and returns the
/// one that the last writes.
static Value alternate(scf::ForOp loop, BlockArgument argument, Value yielded) {
  OpOperand &initial = *loop.getTiedLoopInit(argument);
  if (!mayBeWritten(argument))
    skipInitialCopy(initial);
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  SmallVector<OpFoldResult> sizes = createSizes(b, initial.get());
  // The type's dynamic sizes stay so even if they are known.
  auto type = cast<MemRefType>(argument.getType());
  SmallVector<Value> dynamicSizes;
  for (auto [axis, size] : llvm::enumerate(sizes))
    if (type.isDynamicDim(axis))
      dynamicSizes.push_back(
          getValueOrCreateConstantIndexOp(b, b.getLoc(), size));
  auto packed = MemRefType::get(type.getShape(), type.getElementType());
  Value last = memref::AllocOp::create(b, packed, dynamicSizes);
  Value other = memref::AllocOp::create(b, packed, dynamicSizes);

  Value isEmpty = b.createOrFold<arith::CmpIOp>(
      loop.getUnsignedCmp() ? CmpIPredicate::uge : CmpIPredicate::sge,
      loop.getLowerBound(), loop.getUpperBound());
  if (!matchPattern(isEmpty, m_Zero())) {
    b.setInsertionPointToStart(scf::IfOp::create(b, isEmpty).thenBlock());
    linalg::CopyOp::create(b, initial.get(), last);
  }

  b.setInsertionPointToStart(loop.getBody());
  Value index = loop.getInductionVar();
  Value one =
      arith::ConstantOp::create(b, b.getIntegerAttr(index.getType(), 1));
  Value distance = arith::SubIOp::create(b, loop.getUpperBound(), index);
  Value later = b.createOrFold<arith::DivUIOp>(
      arith::SubIOp::create(b, distance, one), loop.getStep());
  Value isOdd = arith::CmpIOp::create(
      b, CmpIPredicate::eq, arith::AndIOp::create(b, later, one), one);
  Value next = arith::SelectOp::create(b, isOdd, other, last);
  Value previous =
      castTo(b, type, arith::SelectOp::create(b, isOdd, last, other));
  Value isFirst =
      arith::CmpIOp::create(b, CmpIPredicate::eq, index, loop.getLowerBound());
  Value current = arith::SelectOp::create(b, isFirst, initial.get(), previous);
  yieldInto(loop, yielded, next);
  argument.replaceAllUsesWith(current);
  b.setInsertionPoint(loop);
  return castTo(b, type, last);
}

void splitk::removeCarriedBuffers(scf::ForOp loop) {
  // Ops on whole tensors are too much for one thread.
  bool hasWholeOps =
      loop.walk([](linalg::LinalgOp) { return WalkResult::interrupt(); })
          .wasInterrupted();
  Operation *yield = loop.getBody()->getTerminator();
  SmallVector<Value> results(loop.getNumResults()), keptInits;
  for (auto [index, argument] : llvm::enumerate(loop.getRegionIterArgs())) {
    auto type = dyn_cast<MemRefType>(argument.getType());
    Value yielded = yield->getOperand(index),
          initial = loop.getInitArgs()[index];
    if (type && isAlways(yielded, argument)) {
      argument.replaceAllUsesWith(initial);
      results[index] = initial;
    } else if (type &&
               memref::CastOp::areCastCompatible(
                   MemRefType::get(type.getShape(), type.getElementType()),
                   type)) {
      results[index] = alternate(loop, argument, yielded);
    } else {
      keptInits.push_back(initial);
    }
  }
  if (keptInits.size() == results.size())
    return;

  IRRewriter rewriter(loop);
  auto rest = scf::ForOp::create(rewriter, loop.getLoc(), loop.getLowerBound(),
                                 loop.getUpperBound(), loop.getStep(),
                                 keptInits, nullptr, loop.getUnsignedCmp());
  rest.getRegion().takeBody(loop.getRegion());
  if (hasWholeOps)
    rest->setAttr(kHostLoopAttrName, rewriter.getUnitAttr());
  unsigned kept = 0;
  for (Value &result : results) {
    if (!result) {
      result = rest.getResult(kept++);
      continue;
    }
    yield->eraseOperand(kept);
    rest.getBody()->eraseArgument(rest.getNumInductionVars() + kept);
  }
  rewriter.replaceOp(loop, results);
}
