//===- Planner.h - Chooses how a product runs -----------------------------===//

#ifndef SPLITK_PLANNING_PLANNER_H
#define SPLITK_PLANNING_PLANNER_H

#include "splitk/IR/Dialect.h"
#include "splitk/IR/Siblings.h"
#include "splitk/Planning/Gpu.h"
#include "splitk/Planning/TuningFile.h"
#include "splitk/Target/Chip.h"

#include <string>

namespace mlir::splitk {

class CostConstants;

/// A dynamic M gets a plan for each of these bounds, and one for `kManyRows`
/// that takes whatever is larger.
inline constexpr int64_t kRowBounds[] = {
    8,   16,  32,  48,  64,  80,  96,  112, 128,  160,  192,
    224, 256, 320, 384, 448, 512, 640, 768, 1024, 1280, 1536};
inline constexpr int64_t kManyRows = 2048;

/// The clusters that every Hopper has room for.
inline constexpr int64_t kPortableClusterSize = 8;

/// An `array<i64>` on a product: the batch, M, N and K to plan for where they
/// are dynamic, or 0 for no guess.
inline constexpr StringLiteral kLikelySizesAttrName = "splitk.likely_sizes";

struct PlannerOptions {
  const Chip *chip = nullptr;
  /// Fields to keep, besides those that the op's own plan pins. May be null.
  PlanAttr pins;
  /// Fix the order of addition from N, K and the types alone.
  bool batchInvariant = false;
  /// The M to plan for, if the op's own is dynamic.
  std::optional<int64_t> expectedM;
  /// The N of the other products in its launch, which all take the same plan.
  int64_t siblingColumns = 0;
  /// Assume nothing about dynamic sizes and strides. Otherwise they are taken
  /// to allow the widest accesses, and a launch checks that they do.
  bool provenAlignment = false;
  /// A plan with larger clusters, unless their size is pinned, gives way to one
  /// that adds in the same order.
  int64_t maxClusterSize = kPortableClusterSize;
  Gpu gpu;
  /// Null for the built-in ones.
  const CostConstants *constants = nullptr;
};

struct Candidate {
  /// Complete and legal.
  PlanAttr plan;
  double predictedMicroseconds;
};

/// Deals out the products under `root`, after separating the sums that no plan
/// fits. Those that one plan suits share a launch where they can.
SmallVector<Siblings> chooseLaunches(Operation *root,
                                     const PlannerOptions &options);
/// Returns the options under which the first of `siblings` stands for all.
PlannerOptions getOptionsFor(const Siblings &siblings, PlannerOptions options);
/// Gives each of them `plan`, and marks them for one launch.
void setPlan(const Siblings &siblings, PlanAttr plan);

/// Returns up to `count` plans for a `gemm`, `partial_gemm` or `reduce`, the
/// one that the cost model likes best first. If there is none, reports why.
FailureOr<SmallVector<Candidate>>
rankPlans(Operation *op, const PlannerOptions &options, size_t count);

/// Where a tuning file keeps the cost model's constants for a chip and a GPU.
TuningKey getConstantsKey(const PlannerOptions &options);
/// Returns those of `file`, or else the built-in ones.
llvm::Expected<CostConstants> getConstants(const TuningFile &file,
                                           const PlannerOptions &options);

/// It is the same for two ops exactly when a plan tuned for one serves the
/// other.
TuningKey getTuningKey(Operation *op, const PlannerOptions &options);

/// Whether `gemm` has a legal plan, and sizes that Profitability.h takes.
bool isWorthSplitting(Operation *gemm, const Chip &chip);

/// Parses the fields of a plan, such as "stages = 4, combine = parallel".
/// Reports a fault at `loc` and returns null.
PlanAttr parsePlanFields(StringRef fields, Location loc);

/// The text between a plan's angle brackets.
std::string printPlanFields(PlanAttr plan);

} // namespace mlir::splitk

#endif // SPLITK_PLANNING_PLANNER_H
