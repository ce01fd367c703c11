//===- Barriers.h - A group of mbarriers ----------------------------------===//

#ifndef SPLITK_LIB_CONVERSION_SPLITKTONVGPU_BARRIERS_H
#define SPLITK_LIB_CONVERSION_SPLITKTONVGPU_BARRIERS_H

#include "splitk/Builder/KernelBuilder.h"

namespace mlir::splitk {

class Barriers {
public:
  /// The `count` barriers that lie in `bytes` of shared memory from
  /// `firstByte`.
  Barriers(KernelBuilder &b, Value bytes, int64_t firstByte, int64_t count);

  Value getGroup() const { return group; }

  void init(Int index, int64_t arrivals) const;
  void arrive(Int index) const;
  /// Arrives at the barrier of block `rank` of the cluster.
  void arriveIn(Int rank, Int index) const;
  /// Arrives once the thread's `cp.async` have landed, without waiting for
  /// that.
  void arriveAfterCopies(Int index) const;
  /// Arrives, and makes the phase wait for that many bytes too.
  void expectBytes(Int index, int64_t bytes) const;
  void wait(Int index, Int isOddPhase) const;

private:
  Value getAddress(Int index) const;

  KernelBuilder &b;
  Value group;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_SPLITKTONVGPU_BARRIERS_H
