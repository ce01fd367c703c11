//===- Operands.h - From a stage to registers -----------------------------===//

#ifndef SPLITK_LIB_CONVERSION_SPLITKTONVGPU_BLOCK_MAINLOOP_OPERANDS_H
#define SPLITK_LIB_CONVERSION_SPLITKTONVGPU_BLOCK_MAINLOOP_OPERANDS_H

#include "Block/MainLoop/RegionCall.h"

namespace mlir::splitk {

/// One step of a main loop, as its consumer sees it.
struct Stage {
  /// By operand. It is null for those that are not staged.
  Values tiles;
  /// Where its K tile starts.
  Int k;
  /// Whether the tile may reach past the item's end.
  bool isRagged;
};

/// Loads a main loop's factors, and runs its regions.
class Operands {
public:
  /// `sums` is the layout as the instructions see it. What is the same in each
  /// step is loaded where the builder stands now.
  Operands(KernelBuilder &b, MainLoopOp op, const Tiling &tiling,
           const TileLayout &sums);

  /// The shared tile of the factor of `sum` whose rows run along `dim`.
  Value getTile(const Stage &stage, Dim dim, unsigned sum);
  /// The fragments for `depth` of each warp's K, from `first` on.
  Value loadFactor(const Stage &stage, const OperandTile &factor, int64_t first,
                   int64_t depth, unsigned sum);
  /// What to add to the total of `sum` for the `period` from `first` on.
  Values fold(const Stage &stage, int64_t first, unsigned sum, Value period);

private:
  Values call(FactorRegion region, const Stage &stage, Spread spread,
              int64_t first, unsigned sum, ValueRange period = {});

  KernelBuilder &b;
  ProductOpInterface op;
  const Tiling &tiling;
  TileLayout sums;
  RegionContext context;
  /// An op ahead of the loop, to insert before.
  Operation *preamble;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_SPLITKTONVGPU_BLOCK_MAINLOOP_OPERANDS_H
