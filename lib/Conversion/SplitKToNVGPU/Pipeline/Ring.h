//===- Ring.h - Lowering a ring and its pipeline --------------------------===//

#ifndef SPLITK_LIB_CONVERSION_SPLITKTONVGPU_PIPELINE_RING_H
#define SPLITK_LIB_CONVERSION_SPLITKTONVGPU_PIPELINE_RING_H

#include "Memory.h"
#include "splitk/IR/PipelineOps.h"

namespace mlir::splitk {

/// A `splitk.fill` at one step.
struct Transfer {
  FillOp op;
  /// Of the tile's first element, with its rows as M.
  Point origin;
  std::optional<Int> limit;
};

/// Where a step stands in the ring.
struct Slot {
  Int stage;
  /// The turns of the ring so far, modulo two.
  Int phase;
};

/// What the ways to fill a ring share. The builder starts at the pipeline.
class RingLowering {
public:
  RingLowering(KernelBuilder &b, RingOp ring, PipelineOp op, bool refills);
  virtual ~RingLowering() = default;

  /// Emits the producer and the consumer, and returns the consumer's result.
  virtual Value emit() = 0;

protected:
  /// Which of a step's fills to make.
  enum class Share : uint8_t { Constant, Rest, All };

  /// Makes those fills, and whatever must come before the first of a step's.
  virtual void produce(Int step, Slot slot, Share share) = 0;
  virtual void acquire(Int step, Slot slot) = 0;
  virtual void release(Int step, Slot slot) = 0;

  /// Loads what the producer needs of lists of rows, ahead of its loop.
  void loadRows(bool byOneWarp);
  SmallVector<Transfer> getTransfers(Int step, Share share);
  void produce(Int begin, Int end, Share share);
  /// Produces the first `count` steps, which have a stage each. Constant
  /// sources are loaded while the previous kernel still runs.
  void start(Int count);
  /// Moves the consumer to where the builder stands, and returns its result.
  Value consume();

  /// Where tile `index` of `stage` starts, in bytes.
  Int getOffset(Int stage, unsigned index) const;
  Value getBuffer(Int stage, unsigned index);

  KernelBuilder &b;
  RingOp ring;
  PipelineOp op;
  RingType type;
  RingLayout layout;
  Int steps;
  /// Whether any stage is filled twice.
  bool refills;
  /// The steps of earlier runs, modulo two turns of the ring.
  Int first;
  /// By tile.
  SmallVector<DenseMap<int64_t, Int>> knownRows;
  /// Whether the consumer loads tiles into registers, and whether it has
  /// instructions that read them through the asynchronous proxy.
  bool hasLoads = false, hasAsyncReads = false;

private:
  Slot getSlot(Int step) const;
  /// To divide each step by the stages can take longer than its multiplies.
  Slot getNext(Slot slot) const;
};

std::unique_ptr<RingLowering> createThreadRing(KernelBuilder &b, RingOp ring,
                                               PipelineOp op);
std::unique_ptr<RingLowering> createTmaRing(KernelBuilder &b, RingOp ring,
                                            PipelineOp op);

/// Orders a thread's earlier accesses to shared memory before the asynchronous
/// proxy's later ones.
void fenceAsyncProxy(KernelBuilder &b);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_SPLITKTONVGPU_PIPELINE_RING_H
