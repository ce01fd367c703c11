//===- RegisterFamily.cpp - Warps that load both factors ------------------===//

#include "Families.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::splitk;
using llvm::formatv;

/// This bounds the code that a K tile unrolls to.
static constexpr int64_t kMaxInstructionsPerStep = 4096;

Violation RegisterFamily::checkOperands(const Tiling &tiling) const {
  const Plan &plan = tiling.getPlan();
  if (Violation violation = tiling.getMmaArithmetic().checkInstruction(
          plan.mma.instruction, plan.chip))
    return violation;
  if (!hasShape(plan.mma.instruction))
    return formatv("main_loop = simt goes with instruction = 1x1x1, and only "
                   "with that; got {0} and {1}",
                   getName(), plan.mma.instruction);
  return std::nullopt;
}

Violation RegisterFamily::checkTiles(const Tiling &tiling) const {
  const MmaPlan &plan = tiling.getPlan().mma;
  const TileShape &warp = plan.warp, &instruction = plan.instruction;
  if (warp.m * warp.n < kLanes)
    return formatv("warp = {0} has fewer sums than a warp has threads; the "
                   "nearest is {1}",
                   warp, TileShape{warp.m, kLanes / warp.m, warp.k});
  bool isScalar = instruction == kScalarInstruction;
  int64_t columns = warp.n / instruction.n;
  if (plan.nPartitions > 1 && (isScalar || columns % plan.nPartitions))
    return formatv("n_partitions = {0} must divide a warp's {1} columns of mma "
                   "instructions",
                   plan.nPartitions, columns);

  int64_t instructions = warp.m / instruction.m * columns *
                         (warp.k / instruction.k) / (isScalar ? kLanes : 1);
  if (instructions > kMaxInstructionsPerStep)
    return formatv("warp = {0} takes {1} instructions for each K tile, above "
                   "the limit of {2}",
                   warp, instructions, kMaxInstructionsPerStep);
  return std::nullopt;
}

TileLayout RegisterFamily::getFragmentLayout(const MmaPlan &plan,
                                             const TileLayout &sums,
                                             unsigned index, int64_t depth,
                                             unsigned bits) const {
  return getFactorLayout(sums, plan.instruction, /*isB=*/index == 1, depth,
                         bits);
}

/// Cuts `block` among `warps` into the squarest tiles, which read the least.
/// Warps that share rows would each decode them, so those are cut first.
static std::optional<TileShape> cutAmong(TileShape block, int64_t warps,
                                         TileShape least, bool decodesRows) {
  for (; warps > 1; warps /= 2) {
    if (block.m > least.m &&
        (decodesRows || block.m >= block.n || block.n == least.n))
      block.m /= 2;
    else if (block.n > least.n)
      block.n /= 2;
    else
      return std::nullopt;
  }
  return block;
}

SmallVector<TileShape> RegisterFamily::cutBlock(const Tiling &tiling, PlanAttr,
                                                int64_t mostAlongK) const {
  const Plan &plan = tiling.getPlan();
  TileShape block = plan.block, least = getLeastWarp(plan.mma.instruction);
  least.n *= plan.mma.nPartitions;
  bool decodesRows = tiling.getRowOperand().isDecoded;
  const Problem &problem = tiling.getProblem();
  // A lane's run of packed codes is four instructions deep.
  if (problem.decodeA || problem.decodeB)
    least.k = std::min(block.k, 4 * least.k);
  if (problem.fold)
    least.k = std::max(least.k, problem.fold->period);
  mostAlongK = std::min(mostAlongK, block.k / least.k);
  SmallVector<TileShape> tiles;
  // Fewer or more warps are only for blocks that leave no other choice.
  for (int64_t warps : {4, 8, 16, 2, 1}) {
    if (warps != 8 && !(warps == 16 && decodesRows) && !tiles.empty())
      break;
    for (int64_t alongK = 1; alongK <= std::min(warps, mostAlongK);
         alongK *= 2) {
      std::optional<TileShape> tile =
          cutAmong({block.m, block.n, block.k / alongK}, warps / alongK, least,
                   decodesRows);
      if (tile && problem.sums * tile->m * tile->n * problem.getSumBytes() <=
                      getMostSumBytes() * kLanes)
        tiles.push_back(*tile);
    }
  }
  if (tiles.empty())
    tiles.push_back(cutAmong(block, 8, least, decodesRows).value_or(block));
  return tiles;
}

Value RegisterFamily::build(KernelBuilder &b, const Multiply &multiply) const {
  const Tiling &tiling = multiply.tiling;
  const MmaPlan &plan = tiling.getPlan().mma;
  Value sum = multiply.sum ? multiply.sum : b.zero(multiply.type);
  int64_t depth = std::clamp(getFragmentDepth(tiling),
                             tiling.getDepthOrder().getSize(), multiply.depth);
  for (int64_t k = multiply.first; k < multiply.first + multiply.depth;
       k += depth) {
    Value rows = multiply.load(tiling.getRowOperand(), k, depth);
    Value columns = multiply.load(tiling.getColumnOperand(), k, depth);
    for (int64_t part = 0; part < plan.nPartitions; ++part)
      sum = WarpMmaOp::create(b, plan.instruction, rows, columns, sum,
                              getArithmetic(multiply).flags, plan.nPartitions,
                              part);
  }
  return sum;
}
