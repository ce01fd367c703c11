//===- Plan.h - A plan with nothing left open -----------------------------===//
//
// `PlanAttr` documents the fields.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_IR_PLAN_H
#define SPLITK_IR_PLAN_H

#include "splitk/IR/Access.h"
#include "splitk/IR/Dialect.h"
#include "splitk/Layout/SharedLayout.h"
#include "splitk/Target/Chip.h"

namespace mlir::splitk {

struct ReducePlan {
  /// Fails if `attr` is null or leaves a field open that has no default.
  static std::optional<ReducePlan> get(PlanAttr attr);
  PlanAttr getAttr(MLIRContext *context) const;

  const Chip *chip = nullptr;
  Overlap overlap = Overlap::None;
  int64_t rows = 1, columns = 1, width = 1, partitionsPerStage = 1;

  /// The columns lie along `outputDim`.
  TileShape getTile(Dim outputDim) const {
    return outputDim == Dim::M ? TileShape{columns, rows, 1}
                               : TileShape{rows, columns, 1};
  }
  /// Whole warps, although the tile may not fill one.
  int64_t getThreads() const {
    return std::max(kLanes, rows * columns / width);
  }
};

/// Which block takes which part of the product.
struct SchedulePlan {
  Slicing slicing = Slicing::Balanced;
  int64_t partitions = 1;
  /// If set, each takes work items until there are no more.
  std::optional<int64_t> blocks;
  /// The neighbouring tiles that a cluster has.
  int64_t multicastM = 1, multicastN = 1;
  BlockOrder order = BlockOrder::NFirst;
  int64_t swizzle = 1;

  int64_t getClusterTiles() const { return multicastM * multicastN; }
};

/// How the factors reach shared memory.
struct PipelinePlan {
  Fill fill = Fill::Threads;
  int64_t stages = 2;
  int64_t alignmentA = 1, alignmentB = 1;
  bool constantB = false, evictsB = false;

  bool isTma() const { return fill == Fill::Tma; }
};

/// How a stage is multiplied.
struct MmaPlan {
  const MmaFamily *family = nullptr;
  TileShape warp, instruction;
  /// The elements of K between two folds, if the plan promotes.
  std::optional<int64_t> period;
  int64_t nPartitions = 1;
  bool rowMajorAccumulators = false;

  bool folds() const { return period.has_value(); }
};

/// How the slices' sums meet.
struct CombinePlan {
  Combine kind = Combine::Parallel;
  int64_t clusterSize = 1;
  /// For the second kernel of a `gemm`, if it has one.
  std::optional<ReducePlan> reduce;
};

struct Plan {
  /// Fails if `attr` is null or leaves a field open that has no default.
  static std::optional<Plan> get(PlanAttr attr);
  /// Leaves out the fields that have their default.
  PlanAttr getAttr(MLIRContext *context) const;

  /// What all parts of the kernel agree on.
  const Chip *chip = nullptr;
  bool swap = false;
  TileShape block;
  Overlap overlap = Overlap::None;

  SchedulePlan schedule;
  PipelinePlan pipeline;
  MmaPlan mma;
  CombinePlan combine;
  /// The epilogue's only field.
  int64_t alignmentD = 1;

  /// The block's tile with M and N as the product has them.
  TileShape getTile() const {
    return swap ? TileShape{block.n, block.m, block.k} : block;
  }
  int64_t getWarpsAlongK() const { return block.k / mma.warp.k; }

  bool isStreamK() const { return schedule.slicing == Slicing::StreamK; }
  bool isSerial() const {
    return combine.kind == Combine::Serial && schedule.partitions > 1;
  }
  /// This and the next do not apply to stream-K.
  int64_t getBlocksPerTile() const {
    return isSerial() ? 1 : schedule.partitions;
  }
  /// The partial sums of a tile that pass through global memory, or one if
  /// there are none.
  int64_t getParts() const { return getBlocksPerTile() / combine.clusterSize; }
  bool hasSecondKernel() const {
    return combine.kind == Combine::Parallel && getParts() > 1;
  }
  bool hasLastArriver() const {
    return combine.kind == Combine::LastArriver &&
           (isStreamK() || getParts() > 1);
  }
  /// The shared memory that the combine needs for itself.
  int64_t getCombineBytes() const { return hasLastArriver() ? 8 : 0; }
  /// Whether a block may run its main loop more than once.
  bool repeatsMainLoop() const { return schedule.blocks || isSerial(); }
  int64_t getClusterBlocks() const {
    return combine.clusterSize * schedule.getClusterTiles();
  }
  /// The sums that a block's registers have room for, in one tile.
  int64_t getPaddedElements() const {
    return block.m * getPaddedExtent(block.n);
  }
};

} // namespace mlir::splitk

#endif // SPLITK_IR_PLAN_H
