//===- Families.h - The families, and what they share ---------------------===//

#ifndef SPLITK_LIB_MMA_FAMILIES_H
#define SPLITK_LIB_MMA_FAMILIES_H

#include "splitk/Builder/KernelBuilder.h"
#include "splitk/Mma/Family.h"

namespace mlir::splitk {

const MmaFamily &getSimtFamily();
const MmaFamily &getMmaSyncFamily();
const MmaFamily &getWgmmaFamily();
const MmaFamily &getWgmmaRsFamily();

/// The layout in which a multiply by `instruction` needs the factor that gives
/// `sum` its rows, for `depth` elements of K in each warp. Warps that hold the
/// same sums take successive stretches of K. For the factor that gives the
/// columns, set `isB`.
TileLayout getFactorLayout(const TileLayout &sum, const TileShape &instruction,
                           bool isB, int64_t depth, unsigned elementBits);

/// `wgmma` and `mma.sync` keep different bits of an fp8 sum, so a
/// batch-invariant product must stay with one. This says whether that is
/// `wgmma`, which is far faster, and goes by nothing that changes with A.
bool keepsFp8OnWgmma(const Problem &problem, const Chip &chip);

/// The types of `multiply`'s instructions, after any swap.
Arithmetic getArithmetic(const Multiply &multiply);

/// The clocks in which shared memory gives a block's warps one K tile.
double getSharedReadClocks(const Tiling &tiling);
/// The clocks that one K tile takes at the tensor cores' peak rate.
double getTensorCoreClocks(const Tiling &tiling);

/// PTX's names for a sum, and for A and B.
std::string getPtxName(Type type, bool isUnsigned = false);
std::array<std::string, 2> getPtxNames(const Arithmetic &arithmetic);

/// A family whose warps each load both factors and use `splitk.warp_mma`.
class RegisterFamily : public MmaFamily {
public:
  Violation checkOperands(const Tiling &tiling) const override;
  Violation checkTiles(const Tiling &tiling) const override;
  TileLayout getFragmentLayout(const MmaPlan &plan, const TileLayout &sums,
                               unsigned index, int64_t depth,
                               unsigned bits) const override;
  SmallVector<TileShape> cutBlock(const Tiling &tiling, PlanAttr pins,
                                  int64_t mostAlongK) const override;
  Value build(KernelBuilder &b, const Multiply &multiply) const override;

protected:
  /// The smallest `warp` tile that is worth trying, and the most bytes of sums
  /// in one of its threads.
  virtual TileShape getLeastWarp(const TileShape &instruction) const = 0;
  virtual int64_t getMostSumBytes() const = 0;
  /// How much of K to load at once: enough for the widest loads, but not so
  /// much that the fragments crowd out the sums.
  virtual int64_t getFragmentDepth(const Tiling &tiling) const = 0;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_MMA_FAMILIES_H
