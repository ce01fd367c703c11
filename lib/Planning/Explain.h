//===- Explain.h - A plan and its reasons, in words -----------------------===//

#ifndef SPLITK_LIB_PLANNING_EXPLAIN_H
#define SPLITK_LIB_PLANNING_EXPLAIN_H

#include "Search.h"
#include "splitk/Planning/Planner.h"

namespace mlir::splitk {

/// What the planner would be asked for `op`. Reports a pin that `options`
/// contradict.
FailureOr<Request> getRequest(Operation *op, const PlannerOptions &options);

/// Describes `chosen`, where it came from, and the plans that came next.
std::string explainPlan(const Request &request, PlanAttr chosen,
                        StringRef source);

} // namespace mlir::splitk

#endif // SPLITK_LIB_PLANNING_EXPLAIN_H
