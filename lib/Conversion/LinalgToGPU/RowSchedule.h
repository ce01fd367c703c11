//===- RowSchedule.h - How threads share a row program --------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOGPU_ROWSCHEDULE_H
#define SPLITK_LIB_CONVERSION_LINALGTOGPU_ROWSCHEDULE_H

#include "RowProgram.h"

namespace mlir::splitk {

struct RowSchedule {
  /// With `isHopeful`, takes dynamic sizes, strides and offsets to suit wide
  /// accesses, and lists them in `hopes`.
  RowSchedule(const RowProgram &program, bool isHopeful);

  int64_t getThreads() const { return lanes * rowThreads; }
  /// The rows in each of a thread's runs, and the columns.
  int64_t getRunRows() const { return runsAcrossRows ? runLength : 1; }
  int64_t getRunColumns() const { return runsAcrossRows ? 1 : runLength; }
  int64_t getBlockRows() const { return rowThreads * rowRuns * getRunRows(); }
  int64_t getWidth(const RowProgram::Use *use) const {
    return std::max<int64_t>(1, widths.lookup(use));
  }

  /// Builds whether the hopes hold. Returns null if there are none.
  Value createGuard(ImplicitLocOpBuilder &b) const;

  bool runsAcrossRows;
  /// A block has `lanes` threads for each row, and `rowThreads` for each lane.
  int64_t lanes, rowThreads;
  /// Each thread has `rowRuns` runs of rows. A run lies within one loop of each
  /// op, and so is wholly inside the program or wholly outside.
  int64_t runLength, rowRuns = 1;
  /// The chunks of its row that a lane holds at once. Unless that is all of
  /// them, each reduction goes over the row again, and so do the stores.
  int64_t heldChunks;
  bool holdsRow;
  /// The elements in one access, where there are several.
  llvm::SmallMapVector<const RowProgram::Use *, int64_t, 4> widths;

private:
  /// A value that the host can compute is a multiple of `divisor`.
  struct Hope {
    std::function<Value(ImplicitLocOpBuilder &)> createValue;
    int64_t divisor;
  };

  void chooseRunLength(const RowProgram &program, bool isHopeful);
  void chooseWidth(const RowProgram &program, const RowProgram::Use &use,
                   bool isHopeful);
  void chooseHeldChunks(const RowProgram &program);

  SmallVector<Hope, 0> hopes;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOGPU_ROWSCHEDULE_H
