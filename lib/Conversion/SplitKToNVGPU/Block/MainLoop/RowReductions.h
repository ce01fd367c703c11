//===- RowReductions.h - What a block learns of whole rows ----------------===//

#ifndef SPLITK_LIB_CONVERSION_SPLITKTONVGPU_BLOCK_MAINLOOP_ROWREDUCTIONS_H
#define SPLITK_LIB_CONVERSION_SPLITKTONVGPU_BLOCK_MAINLOOP_ROWREDUCTIONS_H

#include "Block/MainLoop/RegionCall.h"

namespace mlir::splitk {

/// The threads that hold sums share out each row, which they read from global
/// memory while the first stages fill. Each warp leaves its part in the main
/// loop's scratch.
class RowReductions {
public:
  explicit RowReductions(const RegionContext &context);

  /// Runs all of the main loop's row reductions.
  void emit();
  /// The result for `row` of the tile. Past the edge, it is the last row's.
  Value getResult(RowReduceOp reduction, Int row);

private:
  Int getRows();
  Memory getScratch(RowReduceOp reduction);
  Int getSlot(RowReduceOp reduction, Int row);
  Values reduceInThread(RowReduceOp reduction, Int firstRow, int64_t rows);
  Value reduceInWarp(RowReduceOp reduction, Value own);

  const RegionContext &context;
  KernelBuilder &b;
  MainLoopOp op;
  const Problem &problem;
  int64_t threads, tileRows;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_SPLITKTONVGPU_BLOCK_MAINLOOP_ROWREDUCTIONS_H
