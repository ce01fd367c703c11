//===- LaneReduction.h - Combines the values of a row's lanes -------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOGPU_LANEREDUCTION_H
#define SPLITK_LIB_CONVERSION_LINALGTOGPU_LANEREDUCTION_H

#include "RowSchedule.h"

#include "splitk/Builder/KernelBuilder.h"

namespace mlir::splitk {

/// Combines neighbouring lanes, then neighbouring pairs, and so on: by shuffles
/// within a warp, and through shared memory between warps. The order is the
/// same wherever the schedule puts the lanes.
class LaneReduction {
public:
  LaneReduction(KernelBuilder &b, const RowSchedule &schedule);

  static int64_t getSharedBytes(const RowSchedule &schedule);

  Int getLane() const { return lane; }
  /// Which of the block's threads with that lane this is.
  Int getRowThread() const { return rowThread; }

  /// Takes a value for each row of a run, and gives every lane the totals. All
  /// threads must call it. Afterwards, the other lanes' loads have finished.
  Values reduce(const Combiner &combiner, Values values);

private:
  void combineInWarp(const Combiner &combiner, Values &values, int64_t lanes);

  KernelBuilder &b;
  const RowSchedule &schedule;
  Int lane, rowThread;
  int64_t exchanges = 0;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOGPU_LANEREDUCTION_H
