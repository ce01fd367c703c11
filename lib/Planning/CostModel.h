//===- CostModel.h - How long a plan should take --------------------------===//

#ifndef SPLITK_LIB_PLANNING_COSTMODEL_H
#define SPLITK_LIB_PLANNING_COSTMODEL_H

#include "splitk/IR/Plan.h"
#include "splitk/IR/Problem.h"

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

/// `problem` has static sizes, and `plan` is legal for it.
Cost estimate(const Problem &problem, const Plan &plan);

/// The time that a reduction of `slices` partial sums takes after they exist.
double estimateReduction(const Problem &problem, const Chip &chip,
                         int64_t slices);

/// How many clusters of `size` blocks run at once if each multiprocessor takes
/// `depth` blocks.
int64_t getClusterCapacity(const Chip &chip, int64_t size, int64_t depth = 1);

} // namespace mlir::splitk

#endif // SPLITK_LIB_PLANNING_COSTMODEL_H
