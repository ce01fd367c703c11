//===- Ring.cpp - Lowering a ring and its pipeline ------------------------===//

#include "Pipeline/Ring.h"

#include "Pipeline/ThreadCopy.h"
#include "splitk/IR/WarpOps.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::splitk;

RingLowering::RingLowering(KernelBuilder &b, RingOp ring, PipelineOp op)
    : b(b), ring(ring), op(op), type(ring.getType()), layout(type.getLayout()),
      steps(b.wrap(op.getSteps())) {
  op.getConsumer().walk([&](Operation *inner) {
    hasLoads |= isa<LoadSharedOp>(inner);
    hasAsyncReads |= isa<AsyncMmaOp>(inner);
  });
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
  // Unrolled, the first load would wait for the addresses of all the others.
  b.loop(end - begin, {}, [&](Int index, ValueRange) {
    b.keepLoopRolled();
    produce(begin + index, share);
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
  b.getInsertionBlock()->getOperations().splice(
      b.getInsertionPoint(), body.getOperations(), body.begin(),
      std::prev(body.end()));

  OpBuilder::InsertionGuard guard(b);
  for (Operation *handover : handovers) {
    b.setInsertionPoint(handover);
    Int step = b.wrap(handover->getOperand(1));
    if (isa<ReleaseOp>(handover)) {
      release(step);
    } else {
      Int stage = acquire(step);
      for (OpResult tile : handover->getResults())
        tile.replaceAllUsesWith(SharedTileOp::create(
            b, tile.getType(), getBuffer(stage, tile.getResultNumber())));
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
