//===- CostModel.h - How long a plan should take --------------------------===//

#ifndef SPLITK_LIB_PLANNING_COSTMODEL_H
#define SPLITK_LIB_PLANNING_COSTMODEL_H

#include "splitk/IR/Plan.h"
#include "splitk/IR/Problem.h"
#include "splitk/Planning/Planner.h"

namespace mlir::splitk {

/// In microseconds, for operands that are not in the cache.
struct Cost {
  double launch = 0;
  /// The main loop is about as slow as the slowest of these.
  double memory = 0, cache = 0, latency = 0, math = 0;
  double mainLoop = 0;
  double combine = 0;

  int64_t blocks = 0;
  int64_t waves = 0;

  double getTotal() const { return launch + mainLoop + combine; }
};

/// The tiles of `rows` that M makes in each batch, if groups are drawn evenly.
double getLikelyRowTiles(const Problem &problem, int64_t rows);

/// Prices plans on one GPU.
struct CostModel {
  /// The GPU and the constants of `options`, or else the table's usual GPU for
  /// `chip` and the built-in constants.
  explicit CostModel(const Chip &chip, const PlannerOptions &options = {});

  /// `problem` has static sizes, and `plan` is legal for it.
  Cost estimate(const Problem &problem, const Plan &plan) const;

  /// The time that a reduction of `slices` partial sums takes after they exist.
  double estimateReduction(const Problem &problem, int64_t slices) const;

  /// How many clusters of `size` blocks run at once if each multiprocessor
  /// takes `depth` blocks.
  int64_t getClusterCapacity(int64_t size, int64_t depth = 1) const;

  double getClockMHz() const;
  double getMemoryBytesPerMicrosecond() const;

  const Chip *chip;
  const CostConstants *constants;
  int64_t multiprocessors;
  /// Never more than the chip's, by which plans are verified.
  int64_t sharedBytes;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_PLANNING_COSTMODEL_H
