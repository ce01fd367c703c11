//===- Pins.h - The fields of a plan that are fixed -----------------------===//

#ifndef SPLITK_LIB_PLANNING_PINS_H
#define SPLITK_LIB_PLANNING_PINS_H

#include "splitk/IR/Dialect.h"

namespace mlir::splitk {

/// The fields of `first`, and those of `second` that it leaves open. Either may
/// be null.
PlanAttr mergePins(MLIRContext *context, PlanAttr first, PlanAttr second);

} // namespace mlir::splitk

#endif // SPLITK_LIB_PLANNING_PINS_H
