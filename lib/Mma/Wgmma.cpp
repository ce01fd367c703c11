//===- Wgmma.cpp - A warpgroup's tensor core instructions -----------------===//

#include "Wgmma.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::splitk;
using llvm::formatv;

static constexpr FittedConstant kConstants[] = {
    {"least_clocks", 11}, {"share_of_peak", 0.95}, {"fill_share", 0.3}};

bool splitk::hasWgmma(const Arithmetic &arithmetic) {
  auto rows = arithmetic.getInstructions(nullptr);
  return !rows.empty() && rows.back()->sum != MmaSum::F16 &&
         llvm::is_contained({8, 16}, arithmetic.a.getIntOrFloatBitWidth());
}

bool splitk::keepsFp8OnWgmma(const Problem &problem, const Chip &chip) {
  return chip.hasWgmma && problem.arithmetic.isFp8() &&
         hasWgmma(problem.getArithmeticBetweenFolds()) && problem.hasFixedB &&
         problem.b.contiguous == Dim::K && !problem.decodeB;
}

TileLayout splitk::getWgmmaSumLayout() {
  TileLayout layout = getMmaSumLayout({16, 8, 0});
  layout.warps = LinearMap::strided(kWarpgroupWarps, 16 * kRow);
  return layout;
}

namespace {
/// Both factors come from shared memory.
struct Wgmma : MmaFamily {
  StringRef getName() const override { return "wgmma"; }
  Fill getUsualFill() const override { return Fill::Tma; }
  int64_t getWarps() const override { return kWarpgroupWarps; }
  bool readsSharedMemory(unsigned) const override { return true; }

  Violation checkOperands(const Tiling &tiling) const override;
  Violation checkTiles(const Tiling &tiling) const override;
  int64_t getReservedRegisters(const MmaPlan &) const override { return 32; }

  TileLayout getAccumulatorLayout(const Tiling &) const override {
    return getWgmmaSumLayout();
  }
  int64_t getLongestRun(const Tiling &,
                        const OperandTile &operand) const override {
    return operand.index ? 2 : 1;
  }
  TileLayout getFragmentLayout(const MmaPlan &plan, const TileLayout &sums,
                               unsigned index, int64_t depth,
                               unsigned bits) const override {
    assert(!readsSharedMemory(index) && "the operand is never in registers");
    return getFactorLayout(sums, getWarpShape(plan.instruction), /*isB=*/false,
                           depth, bits);
  }

  bool isWorthTrying(const Problem &problem, const Arithmetic &arithmetic,
                     const Chip &chip, bool batchInvariant) const override {
    return chip.hasWgmma && hasWgmma(arithmetic) && !problem.decodeA &&
           !problem.decodeB &&
           (!batchInvariant || !arithmetic.isFp8() ||
            keepsFp8OnWgmma(problem, chip));
  }
  bool hasShape(const TileShape &instruction) const override {
    return instruction.m == 64;
  }
  TileShape getInstruction(const Arithmetic &arithmetic, const Chip &,
                           std::optional<TileShape>) const override {
    return getWgmmaShape(0, arithmetic.a);
  }
  SmallVector<TileShape> cutBlock(const Tiling &tiling, PlanAttr pins,
                                  int64_t) const override {
    const Plan &plan = tiling.getPlan();
    return {{64,
             pins.getInstruction() ? plan.mma.instruction.n
                                   : std::min<int64_t>(plan.block.n, 256),
             plan.block.k}};
  }
  TileShape fitInstruction(const MmaPlan &plan) const override {
    return {64, plan.warp.n, plan.instruction.k};
  }
  int64_t getLongestFp8Sum() const override { return 64; }

  ArrayRef<FittedConstant> getConstants() const override { return kConstants; }
  double getStepClocks(const Tiling &tiling, double copyClocks,
                       ArrayRef<double> constants) const override {
    double leastClocks = constants[0];
    const Plan &plan = tiling.getPlan();
    double fillClocks =
        tiling.getRingLayout().stageBytes / 128.0 / tiling.getProblem().sums;
    // Threads that copy wait for each multiply, so the two do not overlap.
    return std::max({getTensorCoreClocks(tiling) / constants[1],
                     getSharedReadClocks(tiling) + constants[2] * fillClocks,
                     leastClocks * plan.block.k / plan.mma.instruction.k}) +
           copyClocks;
  }

  Value build(KernelBuilder &b, const Multiply &multiply) const override {
    return start(b, multiply, multiply.tiles[0]);
  }
  bool leavesInFlight() const override { return true; }
  const AsyncMmaOps *getAsyncOps() const override { return &getWgmmaOps(); }

protected:
  AsyncMmaOp start(KernelBuilder &b, const Multiply &multiply, Value a) const {
    const MmaPlan &plan = multiply.tiling.getPlan().mma;
    return AsyncMmaOp::create(b, multiply.type,
                              b.getAttr<MmaAttr>(this, plan.instruction), a,
                              multiply.tiles[1], multiply.sum, multiply.first,
                              multiply.depth, getArithmetic(multiply).flags);
  }
};

/// A comes from registers, so it may lie in any layout and change on its way.
struct WgmmaRs final : Wgmma {
  /// The instructions whose fragments a thread holds at once, in four registers
  /// each.
  static constexpr int64_t kGroup = 8;

  StringRef getName() const override { return "wgmma_rs"; }
  bool readsSharedMemory(unsigned index) const override { return index == 1; }
  int64_t getReservedRegisters(const MmaPlan &plan) const override {
    return Wgmma::getReservedRegisters(plan) +
           4 * std::min(kGroup, plan.warp.k / plan.instruction.k);
  }
  /// Factors that need no work on their way gain nothing from the detour. It
  /// takes k in another order than `mma.sync` does for a packed one.
  bool isWorthTrying(const Problem &problem, const Arithmetic &arithmetic,
                     const Chip &chip, bool batchInvariant) const override {
    if (batchInvariant)
      return keepsFp8OnWgmma(problem, chip) &&
             (problem.decodeA || problem.a.contiguous == Dim::M);
    return chip.hasWgmma && hasWgmma(arithmetic) &&
           problem.decodeA.has_value() != problem.decodeB.has_value();
  }

  Value build(KernelBuilder &b, const Multiply &multiply) const override {
    const Tiling &tiling = multiply.tiling;
    Multiply group = multiply;
    group.depth =
        std::min(multiply.depth, kGroup * tiling.getPlan().mma.instruction.k);
    for (; group.first < multiply.first + multiply.depth;
         group.first += group.depth) {
      AsyncMmaOp op = start(
          b, group,
          multiply.load(tiling.getRowOperand(), group.first, group.depth));
      // The next fragments will take the registers that this group reads.
      group.sum = MmaWaitOp::create(b, op.getMma(), op, /*pending=*/0);
    }
    return group.sum;
  }
  bool leavesInFlight() const override { return false; }
};
} // namespace

Violation Wgmma::checkOperands(const Tiling &tiling) const {
  const Plan &plan = tiling.getPlan();
  if (Violation violation = getWgmmaOps().checkChip(*plan.chip))
    return *violation + "; the nearest is main_loop = mma";
  Arithmetic arithmetic = tiling.getMmaArithmetic();
  if (!hasWgmma(arithmetic) || arithmetic.has(GemmFlags::ShuffledB))
    return formatv("wgmma does not take {0}; the nearest is main_loop = {1}",
                   arithmetic.describe(),
                   arithmetic.getInstructions(plan.chip).empty() ? "simt"
                                                                 : "mma");
  if (const TileShape &shape = plan.mma.instruction; !hasShape(shape))
    return formatv("wgmma has no {0} instruction; the nearest is {1}", shape,
                   getWgmmaShape(shape.n, arithmetic.a));
  for (const OperandTile &operand : tiling.getOperands())
    if (readsSharedMemory(operand.index) && !operand.isAlongK() &&
        operand.storage->elementBits != 16)
      return formatv("wgmma needs an 8-bit {0} contiguous along K; the nearest "
                     "is main_loop = mma",
                     operand.dim == Dim::M ? "A" : "B");
  if (plan.mma.nPartitions > 1)
    return "n_partitions is for main_loop = mma; the nearest is 1";
  return std::nullopt;
}

Violation Wgmma::checkTiles(const Tiling &tiling) const {
  const MmaPlan &plan = tiling.getPlan().mma;
  TileShape needed =
      getWgmmaShape(plan.warp.n, tiling.getProblem().arithmetic.a);
  if (plan.warp.m != needed.m || plan.instruction != needed)
    return formatv("a warpgroup's tile is 64 by 8 to 256, as is its "
                   "instruction; for warp = {0} and instruction = {1} the "
                   "nearest are {2} and {3}",
                   plan.warp, plan.instruction,
                   TileShape{needed.m, needed.n, plan.warp.k}, needed);
  for (const OperandTile &operand : tiling.getOperands())
    if (readsSharedMemory(operand.index) && !operand.isAlongK() &&
        getPaddedExtent(operand.warpExtent) <
            std::max<int64_t>(16, operand.getBoxes().getWidth()))
      return formatv("an operand that is contiguous along {0} needs a "
                     "warpgroup's tile of at least 16 along it, and of the "
                     "whole block or at least 64; got warp = {1}",
                     splitk::getName(operand.dim), plan.warp);
  return std::nullopt;
}

const MmaFamily &splitk::getWgmmaFamily() {
  static const Wgmma family;
  return family;
}

const MmaFamily &splitk::getWgmmaRsFamily() {
  static const WgmmaRs family;
  return family;
}
