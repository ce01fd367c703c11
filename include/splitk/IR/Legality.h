//===- Legality.h - Whether a plan can run a problem ----------------------===//
//
// Each check assumes that those above it have passed.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_IR_LEGALITY_H
#define SPLITK_IR_LEGALITY_H

#include "splitk/IR/Plan.h"
#include "splitk/IR/Problem.h"

namespace mlir::splitk {

/// Whether the plan's fill can read the factors.
Violation checkFill(const Problem &problem, const Plan &plan);
/// That, the instruction and the alignments.
Violation checkOperands(const Problem &problem, const Plan &plan);
/// The block and warp tiles.
Violation checkTiles(const Problem &problem, const Plan &plan);
/// The slices and their combine.
Violation checkSplit(const Problem &problem, const Plan &plan);
/// Stages, registers, shared memory and the grid.
Violation checkResources(const Problem &problem, const Plan &plan);

/// All that a main loop needs, whatever the output.
Violation checkMainLoop(const Problem &problem, const Plan &plan);

/// Everything. A plan that passes lowers, assembles and runs.
Violation checkPlan(const Problem &problem, const Plan &plan);
Violation checkPlan(const Problem &problem, const ReducePlan &plan);
/// There is nothing against a plan that still leaves fields open.
Violation checkPlan(const Problem &problem, PlanAttr attr);

/// Whether `attr`, which may be null, leaves nothing for the planner to choose.
bool isComplete(const Problem &problem, PlanAttr attr);

/// Whether a `gemm`, if it were split into a `partial_gemm` and a `reduce`,
/// would leave each of them an operand that tells the number of groups.
bool canSplitGroups(Operation *op);

} // namespace mlir::splitk

#endif // SPLITK_IR_LEGALITY_H
