//===- Fit.h - Fits the cost model to timings -----------------------------===//

#ifndef SPLITK_PLANNING_FIT_H
#define SPLITK_PLANNING_FIT_H

#include "splitk/Planning/CostConstants.h"
#include "splitk/Planning/Planner.h"

#include <vector>

namespace mlir::splitk {

struct Timing {
  /// Complete and legal.
  PlanAttr plan;
  double microseconds;
};

struct TimedProblem {
  /// A `gemm` of static sizes.
  Operation *op;
  /// How much it counts in a fit.
  double weight;
  /// Not empty.
  std::vector<Timing> timings;
};

/// Returns the constants, near the first guesses, with which the model best
/// predicts the times and picks the fastest plans on the GPU of `options`. If
/// `only` names some, the others keep their guesses.
CostConstants fitConstants(ArrayRef<TimedProblem> problems,
                           const PlannerOptions &options, unsigned rounds,
                           ArrayRef<std::string> only = {});

/// How well the model does on one problem.
struct FitQuality {
  /// The mean magnitude of the logarithm of predicted over measured time.
  double error;
  /// The times of the fastest plan, and of the one that is priced lowest.
  double fastest, chosen;
  /// Whether the planner's default is among the timed plans.
  bool isDefaultTimed;
};

FitQuality judgeFit(const TimedProblem &problem, const PlannerOptions &options);

} // namespace mlir::splitk

#endif // SPLITK_PLANNING_FIT_H
