//===- ThreadRing.cpp - A ring that all threads fill ----------------------===//
//
// Every thread has both roles, with a block barrier between them. To acquire a
// step also starts the copies of a later one, and to release it finishes those
// that pass through registers. Misaligned lines move into place just before the
// barrier that publishes them.
//
//===----------------------------------------------------------------------===//

#include "Pipeline/RealignedCopy.h"
#include "Pipeline/ThreadCopy.h"

using namespace mlir;
using namespace mlir::splitk;

namespace {
class ThreadRing final : public RingLowering {
public:
  ThreadRing(KernelBuilder &b, RingOp ring, PipelineOp op)
      : RingLowering(b, ring, op, !op.fitsInStages()),
        ahead(refills ? type.getStages() - 1 : *op.getMaxSteps()),
        hasGroups(llvm::any_of(op.getProducer().getOps<FillOp>(),
                               [](FillOp fill) { return fill.getAsync(); })) {}

  Value emit() override;

private:
  void produce(Int step, Slot slot, Share share) override;
  void acquire(Int step, Slot slot) override;
  void release(Int, Slot) override { finishCopies(); }

  void startCopies(Int step, Int stage, Share share, Int exists);
  void finishCopies();
  void realign(Int step, Int stage);
  Value commit();

  /// The steps by which the producer leads.
  int64_t ahead;
  bool hasGroups;
  /// The last group of the first steps.
  Value group;
  std::vector<ThreadCopy> started;
};
} // namespace

void ThreadRing::startCopies(Int step, Int stage, Share share, Int exists) {
  for (Transfer &transfer : getTransfers(step, share)) {
    if (transfer.op.getHeads())
      RealignedCopy(b, transfer, ring, stage).start(exists);
    else
      started.emplace_back(
          b, transfer, getBuffer(stage, transfer.op.getTileIndex()), exists);
  }
}

void ThreadRing::realign(Int step, Int stage) {
  if (llvm::none_of(op.getProducer().getOps<FillOp>(),
                    [](FillOp fill) { return fill.getHeads(); }))
    return;
  b.syncWarp(); // Each lane has only waited for its own copies.
  for (Transfer &transfer : getTransfers(step, Share::All))
    if (transfer.op.getHeads())
      RealignedCopy(b, transfer, ring, stage).realign();
}

void ThreadRing::finishCopies() {
  for (ThreadCopy &copy : started)
    copy.finish();
  started.clear();
}

/// A step past the end commits an empty group, so that the number of groups in
/// flight is always the same.
Value ThreadRing::commit() {
  if (!hasGroups)
    return nullptr;
  auto op = nvgpu::DeviceAsyncCreateGroupOp::create(
      b, b.getType<nvgpu::DeviceAsyncTokenType>(), ValueRange());
  // With neither operands nor attributes, the printed op would not parse back.
  op->setAttr("all_pending", b.getUnitAttr());
  return op;
}

/// Each step ends the group of the one before, so the last is left open.
void ThreadRing::produce(Int step, Slot, Share share) {
  if (share != Share::Constant)
    commit();
  bool allExist = std::cmp_less_equal(ahead, op.getMinSteps());
  startCopies(step, /*stage=*/step, share,
              allExist ? b.boolean(true) : step < steps);
  finishCopies();
}

void ThreadRing::acquire(Int step, Slot slot) {
  if (group)
    nvgpu::DeviceAsyncWaitOp::create(
        b, group, b.getI32IntegerAttr(std::max<int64_t>(ahead - 1, 0)));
  realign(step, slot.stage);
  if (hasAsyncReads)
    fenceAsyncProxy(b);
  b.barrier(); // Publishes this step's stage and frees the previous one.
  if (refills) {
    Int previous = slot.stage.equals(0).select(b.i32(ahead), slot.stage - 1);
    startCopies(step + ahead, previous, Share::All, step + ahead < steps);
  }
  commit();
}

Value ThreadRing::emit() {
  // Slower warps may still be reading the last run's stages.
  if (b.isInLoop())
    b.barrier();
  loadRows(/*byOneWarp=*/false);
  start(b.i32(ahead));
  group = commit();
  return consume();
}

std::unique_ptr<RingLowering>
splitk::createThreadRing(KernelBuilder &b, RingOp ring, PipelineOp op) {
  return std::make_unique<ThreadRing>(b, ring, op);
}
