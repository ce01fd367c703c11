//===- StagedOperand.h - One factor's way to the registers ----------------===//

#ifndef SPLITK_LIB_CONVERSION_SPLITKTONVGPU_STAGEDOPERAND_H
#define SPLITK_LIB_CONVERSION_SPLITKTONVGPU_STAGEDOPERAND_H

#include "BlockLowering.h"

namespace mlir::splitk {

/// Copies one factor's tiles into swizzled shared memory, and loads fragments
/// of them. Positions have M or N as the row, and K as the column.
class StagedOperand {
public:
  StagedOperand(KernelBuilder &b, const MainLoopContext &loop, Value buffer,
                bool isColumnSide);

  const Side &getSide() const { return side; }

  /// Starts to copy the K tile that begins at `k` into `stage`, with zeros from
  /// `kLimit` on. Returns the values for `finishCopy`, which are none if the
  /// copy is asynchronous.
  Values startCopy(Int k, Int kLimit, Int stage) const;
  void finishCopy(ValueRange loaded, Int stage) const;
  /// Stands in for the result of a `startCopy` that did not happen.
  Values getIdleCopy() const;

  /// Loads `depth` elements of this warp's K, from `first` on.
  Value loadFragments(Int stage, int64_t first, int64_t depth) const;

private:
  TileLayout getFragmentLayout(int64_t depth) const;
  LinearMap getStoredPositions() const;
  LinearMap getMemoryOrder() const;
  LinearMap getSharedOffsets() const;
  TileLayout getCopyLayout() const;
  Int getStageOffset(Int stage) const;

  KernelBuilder &b;
  const MainLoopContext &loop;
  bool isColumnSide;
  Side side;
  const Access &access;
  Memory shared;
  /// From a position as it is stored to its offset in a stage.
  LinearMap offsets;
  TileLayout copyLayout;
  SmallVector<Run> copies;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_SPLITKTONVGPU_STAGEDOPERAND_H
