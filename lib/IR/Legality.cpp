//===- Legality.cpp - Whether a plan can run a problem --------------------===//

#include "splitk/IR/Legality.h"

#include "splitk/IR/GemmOps.h"
#include "splitk/IR/Limits.h"
#include "splitk/IR/Tiling.h"
#include "splitk/Mma/Family.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::splitk;
using llvm::formatv;

/// This bounds the time that a thread takes to fill a stage.
static constexpr int64_t kMaxCopiesPerStep = 256;
/// And this the time to compile a K tile.
static constexpr int64_t kMaxRegionOpsPerStep = 32768;

static Violation checkAlignment(const Problem &problem, StringRef field,
                                int64_t alignment, const Storage &storage) {
  if (problem.grouping && storage.isStaged && storage.elementBits == 4 &&
      storage.contiguous == Dim::M)
    return "with a grouping, i4 must not be contiguous along M, since the two "
           "rows of a byte may belong to different groups";
  if (alignment > storage.possibleAlignment)
    return formatv("{0} = {1} must divide the operand's address, strides and "
                   "contiguous extent, and span at most 16 bytes; the nearest "
                   "is {2}",
                   field, alignment, storage.possibleAlignment);
  if (storage.isStaged && alignment * storage.elementBits < 8)
    return formatv("{0} must be at least 2 for i4, which needs a contiguous "
                   "dimension and even extents and strides",
                   field);
  return std::nullopt;
}

static Violation checkOverlap(const Chip &chip, Overlap overlap) {
  if (overlap != Overlap::None && !chip.hasDependentLaunch())
    return formatv(
        "{0} cannot overlap launches, which takes sm_90; the nearest "
        "is overlap = none",
        chip.name);
  return std::nullopt;
}

Violation splitk::checkFill(const Problem &problem, const Plan &plan) {
  if (!plan.pipeline.isTma())
    return std::nullopt;
  Tiling tiling(problem, plan);
  const Chip &chip = *plan.chip;
  if (!chip.hasTma())
    return formatv("{0} has no TMA, which takes sm_90; the nearest is fill = "
                   "threads",
                   chip.name);
  for (const OperandTile &operand : tiling.getOperands()) {
    const Storage &storage = *operand.storage;
    if (problem.grouping && operand.dim == Dim::M)
      continue;
    if (operand.alignment * storage.elementBits != 128 ||
        !storage.hasPlainStrides || storage.elementBits < 8)
      return formatv("TMA needs {0} aligned to 16 bytes, with one stride for "
                     "each dimension and elements of whole bytes; the nearest "
                     "is fill = threads",
                     operand.dim == Dim::M ? "A" : "B");
  }
  return std::nullopt;
}

using Check = Violation (*)(const Problem &, const Plan &);

static Violation checkInTurn(const Problem &problem, const Plan &plan,
                             ArrayRef<Check> checks) {
  for (Check check : checks)
    if (Violation violation = check(problem, plan))
      return violation;
  return std::nullopt;
}

static Violation checkFactors(const Problem &problem, const Plan &plan) {
  if (!problem.hasAlikeBs)
    return "two sums need Bs that lie in memory alike";
  Tiling tiling(problem, plan);
  for (const OperandTile &operand : tiling.getOperands()) {
    const Storage &storage = *operand.storage;
    if (Violation violation = checkAlignment(
            problem, operand.operand ? "alignment_b" : "alignment_a",
            operand.alignment, storage))
      return violation;
    if (!operand.isDecoded && storage.elementBits == 4 &&
        storage.contiguous != Dim::K)
      return "factors of i4 must be contiguous along K, plainly or interleaved";
    if (operand.isDecoded && plan.mma.family->readsSharedMemory(operand.index))
      return formatv(
          "main_loop = {0} takes {1} straight from shared memory, so "
          "it cannot be decoded; the nearest is main_loop = mma",
          plan.mma.family->getName(), operand.operand ? "B" : "A");
  }
  if (problem.fold && plan.mma.period != problem.fold->period)
    return formatv("the op's fold needs period = {0}", problem.fold->period);
  return plan.mma.family->checkOperands(tiling);
}

Violation splitk::checkOperands(const Problem &problem, const Plan &plan) {
  if (Violation violation = checkOverlap(*plan.chip, plan.overlap))
    return violation;
  return checkInTurn(problem, plan, {checkFactors, checkFill});
}

static Violation checkDivides(StringRef innerName, TileShape inner,
                              StringRef outerName, TileShape outer) {
  TileShape nearest = {std::max(inner.m, outer.m), std::max(inner.n, outer.n),
                       std::max(inner.k, outer.k)};
  if (nearest != outer)
    return formatv("{0} = {1} must divide {2} = {3}; the nearest {2} is {4}",
                   innerName, inner, outerName, outer, nearest);
  return std::nullopt;
}

static Violation checkStageTile(const Tiling &tiling,
                                const OperandTile &operand) {
  const Plan &plan = tiling.getPlan();
  Boxes boxes = operand.getBoxes();
  if (operand.isBoxed && !boxes.exist())
    return formatv("a swizzled tile needs 8 lines of 32 bytes or more, but "
                   "block = {0} has {1} lines of {2}; use a larger block, or "
                   "fill = threads with main_loop = mma",
                   plan.block, boxes.getLines(), boxes.getSwizzleBytes());
  if (operand.isMapped) {
    if (boxes.getLines() > kMaxBoxExtent)
      return formatv("TMA copies at most {0} lines, which block = {1} exceeds; "
                     "use a smaller block, or fill = threads",
                     kMaxBoxExtent, plan.block);
    if (boxes.getLines() % (8 * operand.sharers))
      return formatv(
          "{0} blocks cannot each multicast a multiple of 8 of the {1} "
          "lines of block = {2}",
          operand.sharers, boxes.getLines(), plan.block);
    return std::nullopt;
  }
  if (operand.getCopyWidth() * operand.storage->elementBits < 8)
    return formatv(
        "block = {0} takes half a byte of a line of i4; use a larger "
        "block",
        plan.block);
  int64_t copies = tiling.getCopies(operand);
  if (copies > kMaxCopiesPerStep)
    return formatv("block = {0} takes {1} copies in each thread, above the "
                   "limit of {2}; use more warps or a smaller tile",
                   plan.block, copies, kMaxCopiesPerStep);
  return std::nullopt;
}

/// Each thread runs the regions on all its elements of a K tile, unrolled.
static Violation checkRegions(const Tiling &tiling) {
  const Problem &problem = tiling.getProblem();
  const TileShape &warp = tiling.getPlan().mma.warp;
  int64_t ops = 0;
  if (problem.fold)
    ops = problem.fold->cost.ops * tiling.getSumsPerThread() * warp.k /
          problem.fold->period;
  for (const OperandTile &operand : tiling.getOperands()) {
    if (operand.warpExtent * tiling.getDepthOrder().getSize() >
        kMaxTileElements * kLanes)
      ops += kMaxRegionOpsPerStep + 1;
    if (!operand.isDecoded)
      continue;
    // Each lane of a scalar instruction needs a quarter of the rows, or more.
    int64_t holders = tiling.getPlan().mma.instruction == kScalarInstruction
                          ? 4
                          : kLanes * tiling.getPlan().mma.family->getWarps();
    ops += (operand.operand ? problem.sums * problem.decodeB->ops
                            : problem.decodeA->ops) *
           operand.warpExtent * warp.k / holders;
  }
  if (ops > kMaxRegionOpsPerStep)
    return formatv("warp = {0} repeats the factors' regions too often in each "
                   "thread; use a smaller one",
                   warp);
  return std::nullopt;
}

static Violation checkPeriod(const MmaPlan &mma) {
  int64_t period = mma.period.value_or(mma.warp.k);
  int64_t nearest = std::clamp(period, mma.instruction.k, mma.warp.k);
  if (period != nearest)
    return formatv("period = {0} must lie between the depths of instruction = "
                   "{1} and warp = {2}; the nearest is {3}",
                   period, mma.instruction, mma.warp, nearest);
  return std::nullopt;
}

/// Only a tensor map and a matrix descriptor take any multiple of 8 rows.
static Violation checkExtents(const Problem &problem, const Plan &plan) {
  auto round = [](TileShape shape) {
    return TileShape{getPaddedExtent(shape.m), getPaddedExtent(shape.n),
                     shape.k};
  };
  const TileShape &block = plan.block, &warp = plan.mma.warp;
  if (round(block) == block && round(warp) == warp &&
      round(plan.mma.instruction) == plan.mma.instruction)
    return std::nullopt;
  OperandTile columns = Tiling(problem, plan).getColumnOperand();
  if (isUnevenExtent(block.m) || isUnevenExtent(warp.m) || block.n != warp.n ||
      block.k != warp.k || !columns.isMapped || problem.fold ||
      !plan.mma.family->readsSharedMemory(columns.index))
    return formatv(
        "only N may be no power of two, with wgmma, TMA, no fold, and "
        "one warp along N and K; for block = {0} and warp = {1} the "
        "nearest are {2} and {3}",
        block, warp, round(block), round(warp));
  return std::nullopt;
}

Violation splitk::checkTiles(const Problem &problem, const Plan &plan) {
  if (Violation violation = checkExtents(problem, plan))
    return violation;
  if (Violation violation = checkDivides("instruction", plan.mma.instruction,
                                         "warp", plan.mma.warp))
    return violation;
  if (Violation violation =
          checkDivides("warp", plan.mma.warp, "block", plan.block))
    return violation;
  Tiling tiling(problem, plan);
  if (tiling.getThreads() > kMaxThreads)
    return formatv("block = {0} with warp = {1} takes {2} threads, above the "
                   "limit of {3}",
                   plan.block, plan.mma.warp, tiling.getThreads(), kMaxThreads);
  if (tiling.getSumsPerThread() > kMaxSums)
    return formatv(
        "warp = {0} takes {1} sums in each thread, above the limit of "
        "{2}",
        plan.mma.warp, tiling.getSumsPerThread(), kMaxSums);
  if (problem.arithmetic.has(GemmFlags::ShuffledB)) {
    int64_t group = getColumnShuffle(problem.b.elementBits).getSize();
    if (plan.getTile().n < group)
      return formatv(
          "a shuffled B needs a tile of at least {0} along N, got {1}", group,
          plan.getTile().n);
  }
  if (Violation violation = plan.mma.family->checkTiles(tiling))
    return violation;
  for (const OperandTile &operand : tiling.getStagedTiles())
    if (Violation violation = checkStageTile(tiling, operand))
      return violation;
  if (Violation violation = checkPeriod(plan.mma))
    return violation;
  return problem.hasRegions() ? checkRegions(tiling) : std::nullopt;
}

static Violation checkCluster(const Plan &plan) {
  if (plan.combine.kind == Combine::Cluster &&
      plan.combine.clusterSize != plan.schedule.partitions)
    return formatv("combine = cluster adds all {0} partitions in one cluster, "
                   "not {1}; the nearest is combine = last_arriver",
                   plan.schedule.partitions, plan.combine.clusterSize);
  if ((plan.combine.clusterSize > 1 || plan.combine.kind == Combine::Cluster) &&
      !plan.chip->hasClusters())
    return formatv("clusters are for sm_90 and sm_90a, not {0}; the nearest is "
                   "combine = last_arriver",
                   plan.chip->name);
  if (plan.combine.clusterSize > kMaxClusterSize)
    return formatv("a cluster has at most {0} blocks, not {1}; the nearest is "
                   "combine = last_arriver with a cluster_size",
                   kMaxClusterSize, plan.combine.clusterSize);
  if (plan.schedule.partitions % plan.combine.clusterSize)
    return formatv(
        "cluster_size = {0} must divide partitions = {1}; the nearest "
        "is partitions = {2}",
        plan.combine.clusterSize, plan.schedule.partitions,
        llvm::alignTo(plan.schedule.partitions, plan.combine.clusterSize));
  if (plan.combine.clusterSize > 1 && plan.combine.kind == Combine::Serial)
    return "combine = serial stays in one block; the nearest is cluster_size = "
           "1";
  return std::nullopt;
}

static Violation checkMulticast(const Problem &problem, const Plan &plan) {
  if (plan.schedule.getClusterTiles() == 1)
    return std::nullopt;
  if (!plan.pipeline.isTma() || !plan.chip->hasClusters() || plan.isStreamK() ||
      problem.grouping)
    return "a multicast needs TMA and clusters, and neither stream-K nor "
           "groups; the nearest is multicast_m = 1, multicast_n = 1";
  if (plan.getClusterBlocks() > kMaxMulticast)
    return formatv("a cluster that multicasts has at most {0} blocks, not {1} "
                   "tiles of {2} slices",
                   kMaxMulticast, plan.schedule.getClusterTiles(),
                   plan.combine.clusterSize);
  return std::nullopt;
}

static Violation checkBlocks(const Problem &problem, const Plan &plan) {
  if (!plan.schedule.blocks || plan.isStreamK())
    return std::nullopt;
  if (plan.combine.clusterSize > 1 || problem.grouping)
    return "blocks that take slices in turn can have neither a cluster_size "
           "nor groups; the nearest is slicing = stream_k";
  if (int64_t tiles = plan.schedule.getClusterTiles();
      *plan.schedule.blocks % tiles)
    return formatv("blocks = {0} must be whole clusters of {1}",
                   *plan.schedule.blocks, tiles);
  return std::nullopt;
}

Violation splitk::checkSplit(const Problem &problem, const Plan &plan) {
  if (Violation violation = checkCluster(plan))
    return violation;
  if (Violation violation =
          checkInTurn(problem, plan, {checkMulticast, checkBlocks}))
    return violation;
  if (plan.schedule.partitions > kMaxPartitions)
    return formatv("K would have {0} slices, above the limit of {1}",
                   plan.schedule.partitions, kMaxPartitions);
  if (plan.isStreamK() && (plan.schedule.partitions != 1 ||
                           plan.combine.kind != Combine::LastArriver))
    return "slicing = stream_k cuts K by its blocks; the nearest is partitions "
           "= 1 with combine = last_arriver";
  if (plan.schedule.slicing == Slicing::Cutlass && plan.pipeline.isTma())
    return "TMA cannot load the short first tile of slicing = cutlass; the "
           "nearest is slicing = balanced";
  if (plan.schedule.slicing == Slicing::Cutlass && problem.hasRegions())
    return "the short first tile of slicing = cutlass would cut through the "
           "factors' words and groups; the nearest is slicing = balanced";
  if (problem.sums > 1 && plan.hasSecondKernel())
    return "a second kernel takes only one sum; the nearest is combine = "
           "last_arriver";
  if (problem.kind != Problem::Kind::PartialGemm)
    return std::nullopt;
  if (ShapedType::isDynamic(problem.slices))
    return "the number of slices must be static";
  if (plan.combine.kind != Combine::Parallel ||
      plan.getParts() != problem.slices)
    return formatv(
        "a partial_gemm into {0} slices needs combine = parallel and "
        "partitions = {1}",
        problem.slices, problem.slices * plan.combine.clusterSize);
  return std::nullopt;
}

static Violation checkStages(const Problem &problem, const Plan &plan) {
  Tiling tiling(problem, plan);
  if (plan.pipeline.stages < 2 &&
      (!tiling.fitsInStages() || plan.repeatsMainLoop()))
    return "one stage is only enough for slices of one K tile; the nearest is "
           "stages = 2";
  if (int64_t reserved = plan.mma.family->getReservedRegisters(plan.mma);
      reserved &&
      tiling.getSumRegisters() + reserved > tiling.getRegisterLimit())
    return formatv("block = {0} keeps sums in {1} of a thread's {2} registers, "
                   "which leaves too few; halve the tile",
                   plan.block, tiling.getSumRegisters(),
                   tiling.getRegisterLimit());
  return std::nullopt;
}

static Violation checkGrid(const Problem &problem, const TileShape &tile,
                           int64_t blocksPerTile) {
  double blocks = blocksPerTile;
  for (auto [size, extent] :
       {std::pair(problem.batch, int64_t{1}), std::pair(problem.m, tile.m),
        std::pair(problem.n, tile.n)})
    if (ShapedType::isStatic(size))
      blocks *= llvm::divideCeilSigned(size, extent);
  if (blocks > kMaxBlocks)
    return formatv("the grid would have {0:F0} blocks, above the limit of {1}; "
                   "use larger tiles or fewer partitions",
                   blocks, kMaxBlocks);
  return std::nullopt;
}

Violation splitk::checkResources(const Problem &problem, const Plan &plan) {
  if (Violation violation = checkStages(problem, plan))
    return violation;
  if (Violation violation =
          checkAlignment(problem, "alignment_d", plan.alignmentD, problem.d))
    return violation;
  Tiling tiling(problem, plan);
  if (problem.d.elementBits == 4 && !plan.hasSecondKernel() &&
      tiling.getStoreWidth() < 2)
    return "an output of i4 needs a tile of at least 2 along its memory";
  int64_t bytes = tiling.getSharedMemory().totalBytes;
  if (int64_t excess = bytes - plan.chip->sharedBytes; excess > 0) {
    // A stage is empty if every operand is read in place.
    int64_t stageBytes = tiling.getRingLayout().stageBytes;
    int64_t stages = stageBytes ? plan.pipeline.stages -
                                      llvm::divideCeilSigned(excess, stageBytes)
                                : 0;
    return formatv("block = {0} with stages = {1} takes {2} bytes of shared "
                   "memory, and {3} has {4}; the nearest is {5}",
                   plan.block, plan.pipeline.stages, bytes, plan.chip->name,
                   plan.chip->sharedBytes,
                   stages > 1 ? "stages = " + std::to_string(stages)
                              : "a smaller block");
  }
  return checkGrid(problem, plan.getTile(), plan.getBlocksPerTile());
}

Violation splitk::checkMainLoop(const Problem &problem, const Plan &plan) {
  return checkInTurn(problem, plan,
                     {checkOperands, checkTiles, checkSplit, checkStages});
}

Violation splitk::checkPlan(const Problem &problem, const Plan &plan) {
  if (Violation violation =
          checkInTurn(problem, plan,
                      {checkOperands, checkTiles, checkSplit, checkResources}))
    return violation;
  return plan.combine.reduce ? checkPlan(problem, *plan.combine.reduce)
                             : std::nullopt;
}

Violation splitk::checkPlan(const Problem &problem, const ReducePlan &plan) {
  if (Violation violation = checkOverlap(*plan.chip, plan.overlap))
    return violation;
  if (Violation violation =
          checkAlignment(problem, "reduce_width", plan.width, problem.d))
    return violation;
  if (plan.width > plan.columns)
    return formatv("reduce_width = {0} must divide reduce_columns = {1}; the "
                   "nearest is reduce_columns = {0}",
                   plan.width, plan.columns);
  if (plan.getThreads() > kMaxThreads)
    return formatv(
        "a reduction's tile of {0}x{1} with reduce_width = {2} takes "
        "{3} threads, above the limit of {4}",
        plan.rows, plan.columns, plan.width, plan.getThreads(), kMaxThreads);
  TileShape tile = plan.getTile(problem.getOutputDim());
  if (problem.grouping &&
      RoutingLayout(problem.groups, tile.m, plan.getThreads()).totalBytes >
          plan.chip->sharedBytes)
    return formatv("a grouped reduction has no room to list {0} rows for each "
                   "warp; use a smaller tile",
                   tile.m);
  return checkGrid(problem, tile, 1);
}

Violation splitk::checkPlan(const Problem &problem, PlanAttr attr) {
  auto check = [&](auto plan) {
    return plan ? checkPlan(problem, *plan) : std::nullopt;
  };
  return problem.kind == Problem::Kind::Reduce ? check(ReducePlan::get(attr))
                                               : check(Plan::get(attr));
}

bool splitk::isComplete(const Problem &problem, PlanAttr attr) {
  if (problem.kind == Problem::Kind::Reduce)
    return ReducePlan::get(attr).has_value();
  std::optional<Plan> plan = Plan::get(attr);
  return plan && (plan->combine.reduce || !plan->hasSecondKernel() ||
                  problem.kind == Problem::Kind::PartialGemm);
}

bool splitk::canSplitGroups(Operation *op) {
  if (!isa<GemmOp>(op) || getGrouping(op) != Grouping::Indices)
    return true;
  SmallVector<Access> accesses = cast<IndexedOpInterface>(op).getAccesses();
  auto countsAll = [&](ArrayRef<Access> some) {
    return getStaticSize(some, Dim::Batch) ==
           getStaticSize(accesses, Dim::Batch);
  };
  size_t factors = getFirstEpilogueInput(op);
  ArrayRef<Access> rest = ArrayRef(accesses).drop_front(factors);
  return countsAll(ArrayRef(accesses).take_front(factors)) &&
         (countsAll(rest) || llvm::none_of(rest, [](const Access &access) {
            return access.uses(Dim::Batch);
          }));
}
