//===- RowPoints.h - Which points of a row program a thread has -----------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOGPU_ROWPOINTS_H
#define SPLITK_LIB_CONVERSION_LINALGTOGPU_ROWPOINTS_H

#include "RowSchedule.h"

#include "splitk/Builder/KernelBuilder.h"

namespace mlir::splitk {

/// The sizes that the host computes.
struct RowSizes {
  RowSizes(ImplicitLocOpBuilder &b, const RowProgram &program);

  DenseMap<const RowProgram::Step *, Values> loops;
  Value rows, columns;
};

/// Neighbouring points of one thread, from this one on.
struct RowRun {
  Int row, column, isInside;
};

/// Some runs of rows or of elements, and what is known at each of their points.
struct RowTile {
  RowTile(Level level, int64_t runLength)
      : level(level), runLength(runLength) {}

  Level level;
  int64_t runLength;
  SmallVector<RowRun> runs;
  DenseMap<const RowProgram::Use *, Values> loaded, computed;
};

class RowPoints {
public:
  RowPoints(KernelBuilder &b, const RowProgram &program,
            const RowSchedule &schedule, const RowSizes &sizes);

  /// `value` in the narrowest type that counts all the points.
  Int toCoordinate(Value value) const;
  /// The elements of `row` that `lane` holds in one `turn` over it.
  RowTile getElements(const RowRun &row, Int lane, Int turn) const;
  /// The index in each loop of `step`.
  SmallVector<Int> getPoint(const RowProgram::Step &step, const RowRun &run,
                            int64_t element) const;

  const RowProgram &program;
  const RowSchedule &schedule;
  const RowSizes &sizes;

private:
  KernelBuilder &b;
  bool isSmall;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOGPU_ROWPOINTS_H
