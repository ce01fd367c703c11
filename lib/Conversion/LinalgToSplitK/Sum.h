//===- Sum.h - What a product needs to compute one contraction ------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_SUM_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_SUM_H

#include "BlockSums.h"
#include "Factors.h"
#include "Fusion.h"

namespace mlir::splitk {

/// A contraction as one of the sums of a `splitk.gemm`: its dimensions, and
/// where its factors come from.
class Sum {
public:
  Sum(const Contraction &contraction, LoopSpace &space, const Indexing &loops,
      const Neighbourhood &neighbourhood, bool batchInvariant)
      : contraction(contraction), space(&space), loops(loops),
        neighbourhood(&neighbourhood), batchInvariant(batchInvariant) {}

  /// Finds the factors and the dimensions.
  llvm::Error match(ImplicitLocOpBuilder &b, bool mayHaveRegions);
  /// Starts `parts` with the factors that can be read as they are stored.
  SmallVector<Operand> createStoredFactors(ImplicitLocOpBuilder &b);
  /// Completes `parts`, for a product that writes `result`.
  llvm::Error createRegions(ImplicitLocOpBuilder &b, const Operand &result);
  /// Why this needs regions that it cannot have.
  llvm::Error refuseRegions() const;

  /// Whether the first factor should be B, in a product whose output has the
  /// indexing `stored`.
  bool shouldTranspose(const Indexing &stored) const;

  Dimensions &getDimensions() { return *dims; }
  Type getAccumulator() const {
    return blockSums ? blockSums->accumulator : contraction.accumulator;
  }

  Contraction contraction;
  std::array<FactorSource, 2> factors;
  std::optional<BlockSums> blockSums;
  /// If so, the second factor is the gathered one.
  bool isGrouped = false;
  /// The group of each row, and the number of groups.
  Operand groupIndices;
  int64_t groups = 0;
  /// For each factor, and the fold.
  std::array<RegionParts, kFactorRegions.size()> parts;
  /// The op that finishes the sum.
  Output output;

private:
  llvm::Expected<Dimensions> chooseFactors();
  void regroup();
  LogicalResult fillParts(ImplicitLocOpBuilder &b, const Operand &result);
  bool hasDynamicLoop() const;
  bool missesRegion(ImplicitLocOpBuilder &b) const;

  LoopSpace *space;
  Indexing loops;
  const Neighbourhood *neighbourhood;
  bool batchInvariant;
  std::optional<Dimensions> dims;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_SUM_H
