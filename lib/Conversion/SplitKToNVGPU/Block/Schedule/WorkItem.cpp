//===- WorkItem.cpp - An output tile and a range of K ---------------------===//

#include "Block/BlockLowering.h"

using namespace mlir;
using namespace mlir::splitk;

WorkItem WorkItem::get(KernelBuilder &b, Value item) {
  auto op = item.getDefiningOp<WorkItemOp>();
  return {b.wrap(op.getBatch()),
          b.wrap(op.getM()),
          b.wrap(op.getN()),
          b.wrap(op.getKBegin()),
          b.wrap(op.getKEnd()),
          b.wrap(op.getTile()),
          b.wrap(op.getPart()),
          b.wrap(op.getParts()),
          b.wrap(op.getFirstSlot()),
          op.getRows(),
          op.getIsSpare(),
          op.getOwnM(),
          op.getOwnN()};
}

Value WorkItem::build(KernelBuilder &b) const {
  return WorkItemOp::create(b, b.getType<WorkItemType>(), batch, m, n, kBegin,
                            kEnd, tile, part, parts, firstSlot, rowList,
                            isSpare, ownM, ownN);
}

Values WorkItem::inlineBody(KernelBuilder &b, Region &region) const {
  Block &body = region.front();
  body.getArgument(0).replaceAllUsesWith(build(b));
  Values yielded = body.getTerminator()->getOperands();
  body.getTerminator()->erase();
  b.getInsertionBlock()->getOperations().splice(b.getInsertionPoint(),
                                                body.getOperations());
  return yielded;
}

WorkItem WorkItem::getSlice(Int index, int64_t partitions, int64_t depth,
                            Slicing slicing) const {
  WorkItem item = *this;
  if (partitions == 1)
    return item;
  Int length = kEnd - kBegin;
  if (slicing == Slicing::Cutlass) {
    Int each = length / depth / partitions * depth;
    item.kBegin = kBegin + index * each;
    item.kEnd = index.equals(partitions - 1).select(kEnd, item.kBegin + each);
    return item;
  }
  // This is steps * slice / partitions, in an order that cannot overflow.
  Int steps = length.ceilDiv(depth);
  auto getFirstStep = [&](Int slice) {
    return slice * (steps / partitions) +
           slice * (steps % partitions) / partitions;
  };
  item.kBegin = kBegin + getFirstStep(index) * depth;
  item.kEnd = kEnd.min(kBegin + getFirstStep(index + 1) * depth);
  return item;
}
