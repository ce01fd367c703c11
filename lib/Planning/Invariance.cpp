//===- Invariance.cpp - An order of addition that ignores M ---------------===//

#include "Search.h"

#include "splitk/IR/Limits.h"
#include "splitk/Planning/AnyExtent.h"
#include "splitk/Planning/Planner.h"

using namespace mlir;
using namespace mlir::splitk;

/// The slices that suit a few rows on an H100, since that is where speed is at
/// stake. Other chips and GPUs take the same.
static int64_t getInvariantPartitions(const Problem &problem, int64_t depth) {
  // To decode takes twice the warps, and they cannot share out K.
  int64_t columnsPerBlock = problem.decodeB ? 128 : 64;
  CostModel h100(*lookupChip("sm_90a"));
  int64_t steps = llvm::divideCeilSigned(problem.k, depth);
  // Even a few rows have several groups.
  constexpr int64_t kUsualGroups = 4;
  int64_t tiles =
      llvm::divideCeilSigned(std::max<int64_t>(problem.n, 1), columnsPerBlock) *
      std::min(problem.groups, kUsualGroups);
  // More than a cluster can add must be long enough to pay for a second kernel.
  int64_t many = std::min(h100.multiprocessors / tiles, steps / 8);
  if (many >= 2 * kMaxClusterSize)
    return many;
  int64_t partitions = std::clamp<int64_t>(steps / 2, 1, kMaxClusterSize);
  // Decoding is bound by the busiest multiprocessor, not by memory.
  if (problem.decodeB) {
    constexpr int64_t kStartingSteps = 2;
    auto getSteps = [&](int64_t count) {
      return llvm::divideCeil(tiles * count, h100.multiprocessors) *
             (llvm::divideCeil(steps, count) + kStartingSteps);
    };
    int64_t best = 1;
    for (int64_t count = 2; count <= partitions; ++count)
      if (getSteps(count) < getSteps(best))
        best = count;
    return best;
  }
  while (partitions > 1 && h100.getClusterCapacity(partitions) < tiles)
    --partitions;
  return partitions;
}

LogicalResult splitk::makeInvariant(Operation *op, Request &request) {
  constexpr int64_t kTileDepthBits = 2048;
  constexpr int64_t kUsualColumns = 1024;
  request.problem.hasFixedB = !op->hasAttr(kAnyExtentAttrName);
  Problem problem = request.problem;
  if (!problem.hasFixedB)
    problem.n = kUsualColumns;
  if (ShapedType::isDynamic(problem.n) || ShapedType::isDynamic(problem.k))
    return op->emitOpError() << "needs a static N and K to be batch-invariant";
  if (problem.decodeA && problem.decodeA->reductions)
    return op->emitOpError()
           << "cannot be batch-invariant with a splitk.row_reduce, whose order "
              "depends on M; reduce the rows in an op of their own";
  PlanAttr pins = request.pins;
  int64_t depth = kTileDepthBits / problem.arithmetic.getFactorBits();
  // Packed codes take twice as many to fill a cache line.
  if (problem.b.getBitsPerElement() <= 4 &&
      problem.arithmetic.getFactorBits() == 16)
    depth *= 2;
  if (problem.fold)
    depth = std::max(depth, problem.fold->period);
  if (pins.getBlock())
    depth = pins.getBlock()->k;
  if ((pins.getWarp() && pins.getWarp()->k != depth) || pinsStreamK(pins) ||
      (pins.getClusterSize() > 1 && pins.getCombine() != Combine::Cluster))
    return op->emitOpError() << "cannot be batch-invariant with K cut among "
                                "warps, with stream-K, "
                                "or with clusters ahead of another combine";

  int64_t partitions = getInvariantPartitions(problem, depth);
  if (pins.getCombine() == Combine::Cluster)
    partitions = pins.getClusterSize().value_or(
        std::min(partitions, kPortableClusterSize));
  if (problem.kind == Problem::Kind::Gemm && !pins.getPartitions())
    request.pins = pins.withPartitions(partitions);
  request.invariantDepth = depth;
  return success();
}
