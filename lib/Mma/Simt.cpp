//===- Simt.cpp - Each thread's own multiply-add --------------------------===//

#include "Families.h"

using namespace mlir;
using namespace mlir::splitk;

static constexpr FittedConstant kConstants[] = {{"load_share", 0.12}};

/// The lanes of a warp that lie along the rows of `operand`.
static int64_t getLanes(const Tiling &tiling, const OperandTile &operand) {
  const TileShape &warp = tiling.getPlan().mma.warp;
  int64_t alongM = std::min(
      warp.m, std::max<int64_t>(warp.m > warp.n ? 8 : 4,
                                llvm::divideCeilSigned(kLanes, warp.n)));
  return operand.index ? kLanes / alongM : alongM;
}

namespace {
struct Simt final : RegisterFamily {
  StringRef getName() const override { return "simt"; }

  TileLayout getAccumulatorLayout(const Tiling &tiling) const override {
    TileLayout layout;
    for (const OperandTile &operand :
         {tiling.getColumnOperand(), tiling.getRowOperand()}) {
      uint32_t unit = operand.index ? kColumn : kRow;
      int64_t run = getLongestRun(tiling, operand);
      layout.registers += LinearMap::strided(run, unit);
      layout.lanes += LinearMap::strided(getLanes(tiling, operand), run * unit);
    }
    return layout;
  }

  int64_t getLongestRun(const Tiling &tiling,
                        const OperandTile &operand) const override {
    if (operand.isAlongK())
      return 1;
    return std::min(operand.warpExtent / getLanes(tiling, operand),
                    kMaxAccessBytes * 8 / operand.storage->elementBits);
  }

  bool isWorthTrying(const Problem &problem, const Arithmetic &arithmetic,
                     const Chip &chip, bool) const override {
    return llvm::none_of(arithmetic.getInstructions(&chip), [&](auto *row) {
      return !problem.fold || row->shape.k <= problem.fold->period;
    });
  }
  bool hasShape(const TileShape &instruction) const override {
    return instruction == kScalarInstruction;
  }
  TileShape getInstruction(const Arithmetic &, const Chip &,
                           std::optional<TileShape>) const override {
    return kScalarInstruction;
  }
  TileShape getLeastBlock(const TileShape &) const override {
    return {4, 8, 1};
  }
  int64_t getMostDepth(unsigned) const override { return 128; }
  TileShape getLeastWarp(const TileShape &) const override { return {4, 8, 4}; }
  int64_t getMostSumBytes() const override { return 256; }

  ArrayRef<FittedConstant> getConstants() const override { return kConstants; }
  double getStepClocks(const Tiling &tiling, double,
                       ArrayRef<double> constants) const override {
    double loadShare = constants[0];
    const Plan &plan = tiling.getPlan();
    double rate = tiling.getProblem().getSumBytes() == 8
                      ? plan.chip->f64OpsPerClock
                      : plan.chip->f32OpsPerClock;
    return 1.0 * plan.block.m * plan.block.n * plan.block.k *
           (1 / rate +
            loadShare * (0.125 / plan.mma.warp.m + 0.25 / plan.mma.warp.n));
  }

  int64_t getFragmentDepth(const Tiling &tiling) const override {
    return std::min<int64_t>(
        4, 128 / tiling.getProblem().arithmetic.a.getIntOrFloatBitWidth());
  }
};
} // namespace

const MmaFamily &splitk::getSimtFamily() {
  static const Simt family;
  return family;
}
