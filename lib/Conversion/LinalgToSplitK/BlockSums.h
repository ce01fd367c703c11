//===- BlockSums.h - A sum of scaled products as a fold -------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_BLOCKSUMS_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_BLOCKSUMS_H

#include "Contraction.h"
#include "Decode.h"

namespace mlir::splitk {

/// A contraction whose batch counts blocks of a longer K: elementwise ops
/// follow it, and then one that adds the blocks up.
struct BlockSums {
  /// `output` is the indexing of the contraction's result.
  static std::optional<BlockSums> match(LoopSpace &space,
                                        const Dimensions &dims,
                                        const Contraction &contraction,
                                        const Indexing &output);

  /// Builds the fold, for these dimensions or for a grouping of them.
  std::optional<RegionParts> createFold(ImplicitLocOpBuilder &b,
                                        const Dimensions &final,
                                        const Neighbourhood &neighbourhood,
                                        const Contraction &contraction) const;

  /// With the blocks in K.
  Dimensions dims;
  int64_t period;
  /// The contraction's result, and each value on the way to `reduction`.
  SmallVector<View> steps;
  linalg::LinalgOp reduction;
  Indexing loops, output;
  /// What the body of `reduction` adds, and the type of the total.
  Value term;
  Type accumulator;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_BLOCKSUMS_H
