//===- ThreadCopy.h - A block's threads copy one tile ---------------------===//

#ifndef SPLITK_LIB_CONVERSION_SPLITKTONVGPU_PIPELINE_THREADCOPY_H
#define SPLITK_LIB_CONVERSION_SPLITKTONVGPU_PIPELINE_THREADCOPY_H

#include "Pipeline/Ring.h"
#include "Runs.h"

namespace mlir::splitk {

/// Starts to copy `count` elements from global to shared memory. All but the
/// first `readCount` storage elements become zero, unread.
void startAsyncCopy(KernelBuilder &b, const Memory &shared, Int to,
                    const Memory &global, Int from, int64_t count,
                    Int readCount);

/// One transfer, from when it starts until the tile is in shared memory.
class ThreadCopy {
public:
  /// Starts to copy into `buffer`, if the step `exists`. Either all threads
  /// take part, or one warp.
  ThreadCopy(KernelBuilder &b, const Transfer &transfer, Value buffer,
             Int exists, bool byOneWarp = false);

  /// The entries of the list of `op` that this thread will need, by their
  /// distance from its first. None if they are too many to keep.
  static DenseMap<int64_t, Int> loadRows(KernelBuilder &b, FillOp op,
                                         bool byOneWarp);

  /// Ends a copy through registers. `cp.async` needs nothing more.
  void finish();

private:
  /// A thread's copies come in batches of at most `kMaxHeldCopies`.
  GlobalTile getSource(Int batch) const;
  SwizzledIndex getTarget(Int batch) const;
  Int isInside(const GlobalTile &source, const Run &copy) const;
  /// Whether no earlier thread has the same copies.
  Int isFirst() const { return (thread & threads.getFreeBits()).equals(0); }
  void copyAsync();
  Values load(Int batch, Int condition);
  void store(Int batch, ValueRange values);

  KernelBuilder &b;
  Transfer transfer;
  SharedType tile;
  Access access;
  int64_t width;
  Memory shared;
  Int exists;
  /// Among those that take part.
  Int thread;
  /// To positions, from a thread and from a batch.
  LinearMap threads, batches;
  SmallVector<Run> copies;
  /// What has been loaded, if it is all one batch.
  Values held;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_SPLITKTONVGPU_PIPELINE_THREADCOPY_H
