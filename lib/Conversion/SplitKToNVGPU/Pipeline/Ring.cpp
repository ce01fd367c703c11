//===- Ring.cpp - Lowering a ring and its pipeline ------------------------===//

#include "Pipeline/Ring.h"

#include "Pipeline/ThreadCopy.h"
#include "splitk/IR/WarpOps.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::splitk;

namespace {
/// A slot in variables of each thread.
class Cursor {
public:
  Cursor(KernelBuilder &b, Slot slot)
      : b(b), stage(b.variable(0)), phase(b.variable(0)) {
    set(slot);
  }
  Slot get() const {
    return {b.wrap(memref::LoadOp::create(b, stage)),
            b.wrap(memref::LoadOp::create(b, phase))};
  }
  void set(Slot slot) const {
    memref::StoreOp::create(b, slot.stage, stage);
    memref::StoreOp::create(b, slot.phase, phase);
  }

private:
  KernelBuilder &b;
  Value stage, phase;
};
} // namespace

RingLowering::RingLowering(KernelBuilder &b, RingOp ring, PipelineOp op,
                           bool refills)
    : b(b), ring(ring), op(op), type(ring.getType()), layout(type.getLayout()),
      steps(b.wrap(op.getSteps())), refills(refills), first(b.i32(0)) {
  op.getConsumer().walk([&](Operation *inner) {
    hasLoads |= isa<LoadSharedOp>(inner);
    hasAsyncReads |= isa<AsyncMmaOp>(inner);
  });
}

Slot RingLowering::getSlot(Int step) const {
  if (!refills)
    return {step, b.i32(0)};
  return {(first + step) % type.getStages(),
          (first + step) / type.getStages() & 1};
}

Slot RingLowering::getNext(Slot slot) const {
  if (!refills)
    return {slot.stage + 1, slot.phase};
  Int isLast = slot.stage.equals(type.getStages() - 1);
  return {isLast.select(b.i32(0), slot.stage + 1),
          isLast.select(slot.phase ^ 1, slot.phase)};
}

Int RingLowering::getOffset(Int stage, unsigned index) const {
  return stage * layout.stageBytes + layout.tileOffsets[index];
}

Value RingLowering::getBuffer(Int stage, unsigned index) {
  return viewBytes(b, ring.getBuffer(), type.getTiles()[index].getBufferType(),
                   getOffset(stage, index));
}

void RingLowering::loadRows(bool byOneWarp) {
  knownRows.resize(type.getTiles().size());
  for (FillOp fill : op.getProducer().getOps<FillOp>())
    knownRows[fill.getTileIndex()] = ThreadCopy::loadRows(b, fill, byOneWarp);
}

SmallVector<Transfer> RingLowering::getTransfers(Int step, Share share) {
  IRMapping mapping;
  mapping.map(op.getProducer().getArgument(0), step);
  auto get = [&](Value value) {
    return b.wrap(mapping.lookupOrDefault(value));
  };
  SmallVector<Transfer> transfers;
  for (Operation &inner : op.getProducer().front().without_terminator()) {
    auto fill = dyn_cast<FillOp>(inner);
    if (!fill) {
      b.clone(inner, mapping);
    } else if (share == Share::All ||
               fill.getConstant() == (share == Share::Constant)) {
      const auto &rows = knownRows[fill.getTileIndex()];
      transfers.push_back({fill,
                           {{get(fill.getBatch()),
                             get(fill.getRow()),
                             {},
                             get(fill.getK()),
                             {}},
                            mapping.lookupOrDefault(fill.getRows()),
                            rows.empty() ? nullptr : &rows},
                           fill.getLimit() ? std::optional(get(fill.getLimit()))
                                           : std::nullopt});
    }
  }
  return transfers;
}

void RingLowering::produce(Int begin, Int end, Share share) {
  if (begin.getConstant() && begin.getConstant() == end.getConstant())
    return;
  Cursor cursor(b, getSlot(begin));
  // Unrolled, the first load would wait for the addresses of all the others.
  b.loop(end - begin, {}, [&](Int index, ValueRange) {
    b.keepLoopRolled();
    Slot slot = cursor.get();
    cursor.set(getNext(slot));
    produce(begin + index, slot, share);
    return Values();
  });
}

void RingLowering::start(Int count) {
  bool hasConstants = op.hasConstantFills();
  if (hasConstants)
    produce(b.i32(0), count, Share::Constant);
  b.waitForPreviousKernel();
  produce(b.i32(0), count, hasConstants ? Share::Rest : Share::All);
}

Value RingLowering::consume() {
  Block &body = op.getConsumer().front();
  SmallVector<Operation *> handovers;
  body.walk([&](Operation *inner) {
    if (isa<AcquireOp, ReleaseOp>(inner))
      handovers.push_back(inner);
  });
  Cursor acquired(b, getSlot(b.i32(0))), released(b, getSlot(b.i32(0)));
  b.getInsertionBlock()->getOperations().splice(
      b.getInsertionPoint(), body.getOperations(), body.begin(),
      std::prev(body.end()));

  OpBuilder::InsertionGuard guard(b);
  for (Operation *handover : handovers) {
    b.setInsertionPoint(handover);
    Int step = b.wrap(handover->getOperand(1));
    if (isa<ReleaseOp>(handover)) {
      Slot slot = released.get();
      b.when(step < steps, [&] { released.set(getNext(slot)); });
      release(step, slot);
    } else {
      Slot slot = acquired.get();
      acquired.set(getNext(slot));
      acquire(step, slot);
      for (OpResult tile : handover->getResults())
        tile.replaceAllUsesWith(SharedTileOp::create(
            b, tile.getType(), getBuffer(slot.stage, tile.getResultNumber())));
    }
    handover->erase();
  }
  return body.getTerminator()->getOperand(0);
}

void splitk::fenceAsyncProxy(KernelBuilder &b) {
  NVVM::FenceProxyOp::create(
      b, NVVM::ProxyKind::async_shared,
      b.getAttr<NVVM::SharedSpaceAttr>(NVVM::SharedSpace::shared_cta));
}
