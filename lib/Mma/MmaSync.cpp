//===- MmaSync.cpp - A warp's tensor core instructions --------------------===//

#include "Families.h"

using namespace mlir;
using namespace mlir::splitk;

/// From sm_90 on, only other instructions reach the peak rate, and ptxas widens
/// each fragment of fp8 to f16.
static constexpr FittedConstant kConstants[] = {{"share_of_peak", 0.65},
                                                {"fp8_widening", 1}};

namespace {
struct MmaSync final : RegisterFamily {
  StringRef getName() const override { return "mma"; }

  TileLayout getAccumulatorLayout(const Tiling &tiling) const override {
    return getMmaSumLayout(tiling.getPlan().mma.instruction);
  }

  int64_t getLongestRun(const Tiling &,
                        const OperandTile &operand) const override {
    if (operand.index == 0)
      return 1;
    // `ldmatrix` takes each line from any address, so the columns can be dealt
    // to the instructions in whatever order suits the stores. The hardware's
    // swizzle keeps only neighbouring lines out of each other's banks.
    return operand.isAlongK() && !operand.isBoxed ? operand.warpExtent / 4 : 2;
  }

  LinearMap dealColumns(int64_t run) const override {
    if (run <= 2)
      return {};
    LinearMap runs = getColumnsForRun(run);
    return runs.invert().slice(0, runs.getNumBits());
  }

  bool takesAnyOrder() const override { return true; }

  bool isWorthTrying(const Problem &problem, const Arithmetic &arithmetic,
                     const Chip &chip, bool batchInvariant) const override {
    return !arithmetic.getInstructions(&chip).empty() &&
           !(batchInvariant && keepsFp8OnWgmma(problem, chip));
  }
  bool hasShape(const TileShape &instruction) const override {
    return instruction != kScalarInstruction && instruction.m != 64;
  }

  /// The fastest that there is room for.
  TileShape getInstruction(const Arithmetic &arithmetic, const Chip &chip,
                           std::optional<TileShape> room) const override {
    auto rows = arithmetic.getInstructions(&chip);
    while (room && rows.size() > 1 &&
           (rows.back()->shape.m > room->m || rows.back()->shape.k > room->k))
      rows.pop_back();
    return rows.empty() ? TileShape{16, 8, 16} : rows.back()->shape;
  }
  TileShape getLeastWarp(const TileShape &instruction) const override {
    return instruction;
  }
  int64_t getMostSumBytes() const override { return 512; }

  ArrayRef<FittedConstant> getConstants() const override { return kConstants; }
  double getStepClocks(const Tiling &tiling, double copyClocks,
                       ArrayRef<double> constants) const override {
    double multiplies = getTensorCoreClocks(tiling);
    double reads = getSharedReadClocks(tiling);
    if (tiling.getPlan().chip->version >= 90) {
      multiplies /= constants[0];
      if (tiling.getProblem().arithmetic.isFp8())
        multiplies = 2 * multiplies + constants[1] * reads;
    }
    return std::max(multiplies, reads + copyClocks);
  }

  int64_t getFragmentDepth(const Tiling &tiling) const override {
    const MmaPlan &plan = tiling.getPlan().mma;
    return plan.instruction.k * (plan.warp.n == plan.instruction.n ? 2 : 1);
  }
};
} // namespace

const MmaFamily &splitk::getMmaSyncFamily() {
  static const MmaSync family;
  return family;
}
